"""Reads a pipeline file or a playbook into a `Pipeline`. It touches no network."""
