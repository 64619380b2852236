"""Provision virtual machines and their disks on KubeVirt and DECORT, as Prefect tasks and flows.

The public API is `vmflow.flows`, `vmflow.sync`, `vmflow.tasks`, `vmflow.specs`, `vmflow.results`, `vmflow.errors`,
`vmflow.blocks` and `vmflow.sandbox`, each as far as its `__all__` goes. Every other module may change.
"""
