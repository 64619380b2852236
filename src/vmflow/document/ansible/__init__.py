"""Ansible playbooks and task lists, as pipelines."""

from vmflow.document.ansible.playbook import convert

__all__ = ["convert"]
