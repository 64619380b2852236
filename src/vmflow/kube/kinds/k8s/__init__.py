"""`k8s`: any Kubernetes object."""
