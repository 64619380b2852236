"""What is deployed, and how."""

WORK_POOL = "vmflow"
SERVED_POOL = "vmflow-served"
"""That of the worker in `vmflow serve`."""
