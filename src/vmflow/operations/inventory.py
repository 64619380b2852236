"""The machines of a pipeline as an Ansible inventory, grouped by step."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from vmflow.core.errors import NotReady
from vmflow.core.result import Result, StepResult
from vmflow.guest.options import SSH_PORT
from vmflow.pipeline.model import Pipeline
from vmflow.report.text import some

# Ansible reads a[1:3] as a range, a:22 as a port and braces as a template, and a host's name has no escape for them.
_HOST_SYNTAX = re.compile(r"[\[\]{}:\x00-\x1f\x7f-\x9f]")
_TEMPLATE = re.compile(r"\{[{%#]|^#jinja2:")


class Machine(NamedTuple):
    name: str
    group: str
    variables: dict[str, Any]


def inventory(pipeline: Pipeline, result: Result, *, show_secrets: bool = False) -> dict[str, Any]:
    """In the form of Ansible's YAML inventory, which is also read as JSON."""
    groups: dict[str, dict[str, Any]] = {}
    for name, group, variables in machines_of(pipeline, result, show_secrets=show_secrets):
        groups.setdefault(group, {"hosts": {}})["hosts"][name] = {
            key: _as_text(each) for key, each in variables.items()
        }
    return {"all": {"children": groups}}


def machines_of(pipeline: Pipeline, result: Result, *, show_secrets: bool) -> Iterator[Machine]:
    """A playbook that missed a running guest would be green all the same, so each must have an address."""
    guests = (each for step in result.steps.values() for each in step.outputs.get("instances", {}).items())
    if lacking := [name for name, addresses in guests if not addresses]:
        raise NotReady(f"there is no address yet for {some(lacking)}; wait_for: address makes an apply wait for that")
    owners: dict[str, object] = {}
    for key, step in result.steps.items():
        identity = (pipeline.steps[key].connection, step.outputs.get("uid") or step.outputs.get("id"))
        for guest, variables in _hosts(step, show_secrets):
            name = host_name(guest)
            # Namesakes in two namespaces or resource groups are two hosts.
            host = name if owners.setdefault(name, identity) == identity else f"{name}.{group_name(key)}"
            yield Machine(host, group_name(pipeline.steps[key].group), variables)


def host_name(guest: str) -> str:
    return _HOST_SYNTAX.sub("_", guest)


def _hosts(step: StepResult, show_secrets: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    outputs = step.outputs
    for name, addresses in outputs.get("instances", {}).items():
        yield name, {"ansible_host": addresses[0]}
    addresses = [*outputs.get("public_ips", []), *outputs.get("private_ips", [])]
    if addresses and outputs["state"] not in ("DELETED", "DESTROYED"):
        variables = {"ansible_host": outputs.get("ssh_address") or addresses[0]}
        if outputs.get("ssh_port") not in (None, SSH_PORT):
            variables["ansible_port"] = outputs["ssh_port"]
        if user := outputs.get("ssh_user") or outputs.get("username"):
            variables["ansible_user"] = user
        if show_secrets and outputs.get("password") and user == outputs.get("username"):
            variables["ansible_password"] = outputs["password"].get_secret_value()
        yield outputs["name"], variables


def _as_text(value: str | int) -> str | int | dict[str, str]:
    """Ansible would run a template in a value, on its own machine. This is how JSON spells its `!unsafe`."""
    return {"__ansible_unsafe": value} if isinstance(value, str) and _TEMPLATE.search(value) else value


def group_name(step: str, prefix: str = "step") -> str:
    name = re.sub(r"\W", "_", step).strip("_")
    return f"{prefix}_{name}" if name in ("", "all", "ungrouped") or name[0].isdigit() else name
