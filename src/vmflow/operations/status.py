"""What exists, whose it is, whether it is ready, its addresses and its age. The JSON only ever gains fields."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from vmflow.core.listing import LiveObject, expires_at
from vmflow.core.result import Destination, Pending
from vmflow.core.secrets import scrub
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.operations.scope import Scope


class Line(BaseModel):
    target: str
    state: str
    step: str | None = None
    exists: bool | None = True
    """None if it could not be told."""
    ready: bool = False
    orphan: bool = False
    pipeline: str | None = None
    manager: str | None = None
    addresses: list[str] = []
    created: datetime | None = None
    expires: datetime | None = None
    pending: list[Pending] = []
    """Only a file can tell what was asked for."""


class Status(BaseModel):
    version: Literal[1] = 1
    ok: bool = True
    connections: dict[str, Destination]
    objects: list[Line]
    warnings: list[str] = []


async def status_of_scope(scope: Scope, sessions: Sessions) -> Status:
    found = [each for objects in (await scope.find(sessions)).values() for each in objects if not each.is_incidental]
    connections = {
        name: await (await sessions.open(each, {})).destination() for name, each in scope.connections.items()
    }
    ends = _ends(found)
    return Status(connections=connections, objects=[_line(each, ends) for each in found])


async def status_of_run(run: Run) -> Status:
    plan = await run.plan()
    seen = {key: each.resource.as_found() if each.resource else None for key, each in run.planned.items()}
    orphans = [each.found for each in run.orphans.found] if run.orphans else []
    ends, lines = _ends([*filter(None, seen.values()), *orphans]), []
    for key, step in plan.steps.items():
        planned, own = run.planned[key], {"step": key, "target": step.target or key}
        if found := seen[key]:
            pending = step.pending if step.status == "unchanged" else []
            lines.append(_line(found, ends).model_copy(update={**own, "pending": pending}))
        elif step.error or (planned.resource is None and not planned.may_move):
            lines.append(Line(step=key, target=step.target or key, state=step.error or "unknown", exists=None))
        elif step.action == "create":
            lines.append(Line(step=key, target=step.target or key, state="missing", exists=False))
    lines += [_line(each, ends).model_copy(update={"orphan": True}) for each in orphans]
    return Status(ok=plan.ok, connections=plan.connections, objects=lines, warnings=plan.warnings)


def _ends(objects: Iterable[LiveObject]) -> dict[str, datetime | None]:
    owned = defaultdict(list)
    for each in objects:
        if each.mark and each.manager is None:
            owned[each.mark.pipeline].append(each)
    return {pipeline: expires_at(each) for pipeline, each in owned.items()}


def _line(found: LiveObject, ends: dict[str, datetime | None]) -> Line:
    pipeline = found.mark.pipeline if found.mark else None
    return Line(
        target=scrub(found.description),
        state=scrub(found.state),
        ready=found.is_ready,
        pipeline=pipeline,
        manager=found.manager,
        addresses=list(found.addresses),
        created=found.created,
        expires=ends.get(pipeline or "") if found.manager is None else None,
    )
