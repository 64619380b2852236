"""Waiting until a snapshot can be restored, for whichever step takes it."""

import contextlib
from typing import Any

from vmflow.core.errors import NotReady, VmflowError
from vmflow.core.waiting import Verdict
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.effects.mounts import asks_for_state, state_holder
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.snapshot.status import CONSISTENCY_NOTES, consistency_of, missing_disks, snapshot_verdict
from vmflow.kube.needs import FOLLOW, Needs
from vmflow.kube.objects import (
    CLAIMS,
    SNAPSHOT_CONTENTS,
    SNAPSHOTS,
    Object,
    dig,
    is_terminating,
    name_of,
    namespace_of,
    uid_of,
)
from vmflow.kube.resource import KubeResource


def add_snapshot_needs(namespace: str, needs: Needs) -> None:
    needs.use(SNAPSHOTS, namespace)
    needs.allow("apply", SNAPSHOTS, namespace, "create", "delete")
    needs.allow("explain", SNAPSHOT_CONTENTS, namespace, *FOLLOW)


async def content_of(cluster: Cluster, snapshot: Object | None) -> Object | None:
    """None also if the login may not read it."""
    if snapshot is None or not (name := dig(snapshot, "status.virtualMachineSnapshotContentName")):
        return None
    contents = cluster.store(SNAPSHOT_CONTENTS, namespace_of(snapshot))
    if not await contents.sync_if_allowed(name):
        return None
    return contents.get(name) or await cluster.fresh(SNAPSHOT_CONTENTS, namespace_of(snapshot), name)


async def state_claims(cluster: Cluster, namespace: str, vm: str) -> list[Object]:
    claims = cluster.store(CLAIMS, namespace)
    await claims.sync_if_allowed()
    return [each for each in claims.under(state_holder, vm) if not is_terminating(each)]


async def state_by_preference(cluster: Cluster, vm: Object | None) -> list[Object]:
    """The claims that only the VM's preference can have asked for."""
    is_possible = vm and dig(vm, "spec.preference") and not asks_for_state(vm)
    return await state_claims(cluster, namespace_of(vm), name_of(vm)) if vm and is_possible else []


def notes_on(snapshot: Object, content: Object | None) -> list[str]:
    missing = missing_disks(snapshot, content)
    return [CONSISTENCY_NOTES[consistency_of(snapshot)], *(f"it lacks the disk {name}" for name in missing)]


async def wait_until_restorable(step: KubeResource[Any], taken: Object, *, allow_partial: bool, is_new: bool) -> Object:
    """A new one that gets stuck is deleted again, because it would keep the VM locked until its deadline."""
    cluster, namespace, name = step.session, namespace_of(taken), name_of(taken)
    snapshot: Object | None = taken

    async def check() -> Verdict:
        nonlocal snapshot
        found = await cluster.cached(SNAPSHOTS, namespace, name)
        snapshot = found if uid_of(found) == uid_of(taken) else None
        is_over = dig(snapshot, "status.phase") == "Succeeded"
        content = await content_of(cluster, snapshot) if is_over else None
        return snapshot_verdict(snapshot, content, allow_partial=allow_partial)

    try:
        await step.watch.until(check, [(cluster.store(SNAPSHOTS, namespace), name)])
    except NotReady:
        if is_new and snapshot and dig(snapshot, "status.phase") != "Succeeded":
            with contextlib.suppress(VmflowError):
                await step.take_back(SNAPSHOTS, Delete(snapshot, is_empty=True))
                step.notes.append(f"the unfinished snapshot {name} was deleted, so that it does not lock the VM")
        raise
    return snapshot or taken
