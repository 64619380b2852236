"""The machines for the inventory plugin: those of a pipeline, or those that a selector matches."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from vmflow.ansible.running import verbatim
from vmflow.core.errors import InvalidInput, RunFailed
from vmflow.core.listing import LiveObject
from vmflow.core.secrets import scrub_tree
from vmflow.core.selectors import LabelSelector
from vmflow.core.values import Text
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.kinds import KINDS
from vmflow.operations.inventory import Machine, group_name, host_name, machines_of
from vmflow.operations.scope import Scope
from vmflow.pipeline.load import connection_from, load_pipeline
from vmflow.pipeline.model import Connection
from vmflow.report.text import failure

_MACHINES = {"kubevirt_vm", "kubevirt_rs", "decort_kvmvm"}


class _Selection(Scope):
    selector: Text | None = None
    kubernetes: dict[str, Any] | None = Field(default=None, repr=False)
    decort: dict[str, Any] | None = Field(default=None, repr=False)

    @property
    def connections(self) -> dict[str, Connection]:
        return {
            name: connection_from(each.platform, verbatim(getattr(self, name)))
            for name, each in super().connections.items()
        }


def machines(options: Mapping[str, Any], directory: Path) -> list[Machine]:
    """`directory` is that of the inventory's own file."""
    given = {name: value for name, value in options.items() if value}
    variables, show_secrets = given.pop("vars", None), given.pop("show_secrets", False)
    if "pipeline" not in given:
        return asyncio.run(_selected(_Selection.parse(given)))
    if others := given.keys() - {"pipeline"}:
        raise InvalidInput(f"a pipeline says itself where to look; remove it, or {', '.join(sorted(others))}")
    return asyncio.run(_of_pipeline(directory / Path(given["pipeline"]).expanduser(), variables, show_secrets))


async def _of_pipeline(file: Path, variables: Mapping[str, Any] | None, show_secrets: bool) -> list[Machine]:
    pipeline = replace(load_pipeline(file, verbatim(variables)), is_whole=False)
    async with Run(pipeline) as run:
        plan = await run.plan()
    if not plan.ok:
        raise RunFailed(failure(plan), plan)
    return list(machines_of(pipeline, plan, show_secrets=show_secrets))


async def _selected(selection: _Selection) -> list[Machine]:
    try:
        selector = LabelSelector.parse(selection.selector) if selection.selector else None
    except ValueError as error:
        raise InvalidInput(f"selector: {error}") from None
    async with Sessions() as sessions:
        found = await selection.find(sessions, left_out=KINDS.keys() - _MACHINES)
    guests = [guest for objects in found.values() for each in objects for guest in _guests(each)]
    named = [_machine(each) for each in guests if each.addresses and (not selector or selector.matches(each.labels))]
    namesakes = Counter(each.name for each in named)
    return [each._replace(name=f"{each.name}.{each.group}") if namesakes[each.name] > 1 else each for each in named]


def _guests(found: LiveObject) -> Iterator[LiveObject]:
    if found.members is None:
        yield found
    for member in found.members or ():
        yield replace(member, labels={**found.labels, **member.labels}, mark=found.mark)


def _machine(guest: LiveObject) -> Machine:
    target = guest.refs[0]
    variables = {
        "ansible_host": guest.addresses[0],
        "vmflow_addresses": list(guest.addresses),
        "vmflow_kind": guest.kind,
        "vmflow_labels": dict(guest.labels),
        "vmflow_pipeline": guest.mark.pipeline if guest.mark else None,
    }
    return Machine(host_name(target.name), group_name(target.scope, "in"), scrub_tree(variables))
