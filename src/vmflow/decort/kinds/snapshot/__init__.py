"""`decort_snapshot`."""
