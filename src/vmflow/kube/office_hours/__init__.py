"""Stopping and starting VMs, replica sets and pools by their labels."""
