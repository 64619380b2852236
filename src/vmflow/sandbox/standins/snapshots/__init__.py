"""Snapshots of volumes and of VMs, and restores."""
