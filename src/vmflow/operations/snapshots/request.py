"""Turns "snapshot what matches this" into a pipeline: a new snapshot of each VM, and then the old ones that go."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field

from vmflow.core.errors import NotReady
from vmflow.core.retention import Retention, Rotation
from vmflow.core.selectors import LabelSelector
from vmflow.core.spec import Spec
from vmflow.core.values import Boolean, Count
from vmflow.decort import listing as listing
from vmflow.engine.execution import Execution
from vmflow.engine.options import RunOptions
from vmflow.engine.sessions import Sessions
from vmflow.kube.abilities import abilities_of
from vmflow.kube.fields import DnsLabel
from vmflow.kube.matching import matching
from vmflow.kube.objects import VMS
from vmflow.operations.matching import AtLeastOne, Matching, require_few
from vmflow.operations.snapshots import decort, kube
from vmflow.pipeline.model import Binding, Connection, Pipeline, Step

POLICY = "nightly"
MAX_PARALLEL = 3


class SnapshotsRequest(Matching):
    policy: Annotated[DnsLabel, Field(max_length=24)] = POLICY
    keep_last: Count | None = None
    keep_daily: Count | None = None
    keep_weekly: Count | None = None
    allow_partial: Boolean = False
    max_parallel: AtLeastOne = MAX_PARALLEL


def scheduled_snapshots(options: RunOptions, now: datetime | None = None, **request: object) -> Execution:
    """What to remove is decided again under the lock: the run that held it may have taken a snapshot meanwhile."""
    at = now or datetime.now(UTC)
    return Execution(
        lambda sessions: snapshots_pipeline(SnapshotsRequest.parse(request), sessions, at), options, reloads=True
    )


async def snapshots_pipeline(request: SnapshotsRequest, sessions: Sessions, now: datetime) -> Pipeline:
    """It only reads. Each step looks again when its turn comes."""
    connections = request.connections
    rotations = [
        each for connection in connections.values() for each in await _find(request, connection, sessions, now)
    ]
    require_few((each.vm for each in rotations), request.max_targets)
    if not rotations:
        raise NotReady(f"no snapshot was taken, since nothing matches {request.matched}")
    steps = {}
    for rotation in sorted(rotations, key=lambda each: (each.kind.kind, each.vm)):
        new = _step("snapshot", rotation.vm, rotation, rotation.new, request.max_parallel)
        steps[new.key] = new
        for name, removal in rotation.expired.items():
            old = _step("remove", f"{rotation.vm}, {name}", rotation, removal, request.max_parallel)
            steps[old.key] = replace(old, needs=frozenset([new.key]), veto=rotation.veto)
    name = f"snapshots {request.policy} of {request.matched}"
    return request.pipeline(name, f"take {name}", steps)


async def _find(request: SnapshotsRequest, connection: Connection, sessions: Sessions, now: datetime) -> list[Rotation]:
    session: Any = await sessions.open(connection, {})
    retention = Retention(request.keep_last, request.keep_daily, request.keep_weekly)
    options = request.model_dump(include={"allow_partial", "wait_timeout"})
    if connection.platform == "decort":
        tagged = await listing.tagged(session, request.tags, request.account_name or "", request.rg_name)
        return decort.rotations(tagged, request.policy, retention, now, **options)
    (await abilities_of(session)).require_snapshots()
    found = await matching(session, [VMS], LabelSelector.parse(request.selector or ""), request.namespaces)
    return await kube.rotations(session, (vm for _, vm in found), request.policy, retention, now, **options)


def _step(group: str, item: str, rotation: Rotation, spec: Spec, most: int) -> Step:
    kind = rotation.kind
    ref = kind.ref(spec)
    return Step(f"{group}[{item}]", group, kind, kind.platform, lambda *_: Binding(spec), ref=ref, max_parallel=most)
