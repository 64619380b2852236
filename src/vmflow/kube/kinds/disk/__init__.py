"""`kubevirt_pvc` and `kubevirt_dv`."""
