"""`decort_vins`."""
