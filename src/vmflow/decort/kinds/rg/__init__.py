"""`decort_rg`."""
