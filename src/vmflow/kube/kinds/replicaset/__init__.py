"""`kubevirt_rs`."""
