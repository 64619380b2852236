"""Ansible playbooks and task lists, as pipelines."""

from vmflow.pipeline.ansible.playbook import convert

__all__ = ["convert"]
