"""`kubevirt_vm`."""
