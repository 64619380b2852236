"""`k8s_scale`."""
