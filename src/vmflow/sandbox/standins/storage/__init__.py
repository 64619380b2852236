"""The stand-ins for CDI and for a volume provisioner."""
