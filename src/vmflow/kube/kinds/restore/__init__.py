"""`kubevirt_restore`."""
