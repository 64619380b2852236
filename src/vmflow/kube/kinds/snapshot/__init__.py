"""`kubevirt_snapshot`."""
