"""Provision virtual machines and their disks on KubeVirt and DECORT, as Prefect tasks and flows."""
