"""The `module_defaults` that a playbook means for a task, and that Ansible does not give it."""

from collections.abc import Callable, Mapping
from typing import Any

from vmflow import kinds
from vmflow.ansible.arguments import PIPELINE
from vmflow.pipeline.playbooks.modules import has_defaults_from


def inherited(module: str, entries: Mapping[str, Any], template: Callable[[Any], Any]) -> dict[str, Any]:
    """A module takes those of the one that it replaces. A pipeline takes the connections of the groups."""

    def for_modules(names: list[str], keys: list[str]) -> dict[str, Any]:
        taken = (key for key in keys if any(has_defaults_from(_as_written(key), name) for name in names))
        return {option: value for key in taken for option, value in (template(entries[key]) or {}).items()}

    groups = sorted((key for key in entries if key.startswith("group/")), key=lambda key: "vmflow.cloud." in key)
    if module != PIPELINE:
        return for_modules([module], [*groups, *(key for key in entries if key not in groups)])
    connections: dict[str, Any] = {}
    for platform in kinds.PLATFORMS:
        options = for_modules([name for name in kinds.KINDS if kinds.platform_of(name) == platform], groups)
        model = kinds.session_type(platform).options_type
        connections[platform] = {key: value for key, value in options.items() if model.option_named(key)} or None
    return connections


def _as_written(key: str) -> str:
    """Ansible has made `group/k8s` into `group/ansible.builtin.k8s`."""
    return key.replace("ansible.builtin.", "").replace("ansible.legacy.", "")
