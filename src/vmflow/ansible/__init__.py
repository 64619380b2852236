"""What the Ansible collection calls. It imports neither Ansible nor Prefect."""
