"""The stand-ins for KubeVirt."""
