"""`decort_restore`."""
