"""What `kubevirt_rs` and `k8s_scale` share: the members of a workload, and when they are ready."""
