"""Ansible playbooks and task lists, as pipelines."""
