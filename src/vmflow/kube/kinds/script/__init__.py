"""`guest_script` on KubeVirt."""
