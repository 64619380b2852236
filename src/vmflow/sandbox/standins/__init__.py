"""Stand-ins for the kubelet, a volume provisioner, CDI and KubeVirt, run as one process against a real API server."""
