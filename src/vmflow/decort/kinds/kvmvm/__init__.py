"""`decort_kvmvm`."""
