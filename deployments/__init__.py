"""What is deployed, and how."""

WORK_POOL = "vmflow"
