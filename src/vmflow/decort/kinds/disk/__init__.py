"""`decort_disk`."""
