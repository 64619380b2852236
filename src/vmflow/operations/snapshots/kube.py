"""Snapshots that are taken under a policy: the new one of each VM that matches, and those that have expired."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial

from vmflow.core.marks import RETENTION
from vmflow.core.refs import Ref
from vmflow.core.resource import AnyResource
from vmflow.core.retention import NEW_ONE_IS_NOT_GOOD, Retention, Rotation, Taken, snapshot_name
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.kinds.snapshot.plan import SnapshotPlan, under_policy, was_taken_for
from vmflow.kube.kinds.snapshot.resource import Snapshot
from vmflow.kube.kinds.snapshot.spec import KubevirtSnapshotSpec
from vmflow.kube.kinds.snapshot.status import is_usable, missing_disks, unsupported_disks
from vmflow.kube.kinds.snapshot.taking import content_of, state_by_preference
from vmflow.kube.objects import SNAPSHOTS, Object, annotations_of, dig, is_terminating, name_of, namespace_of, uid_of
from vmflow.operations.power.rules import GONE


class _UnderPolicy(KubevirtSnapshotSpec):
    policy: str
    retention: Retention


class ScheduledSnapshot(Snapshot):
    def decide(self) -> SnapshotPlan:
        # As bad input it would keep every other VM from its snapshot.
        if not self.spec.removes and (self.seen.vm is None or is_terminating(self.seen.vm)):
            return SnapshotPlan(notes=[GONE])
        plan = super().decide()
        if plan.create and isinstance(self.spec, _UnderPolicy):
            plan.create = under_policy(plan.create, self.spec.policy, self.spec.retention)
        return plan


async def rotations(
    cluster: Cluster, vms: Iterable[Object], policy: str, retention: Retention, now: datetime, **options: object
) -> list[Rotation]:
    """`options` are for each new snapshot."""
    found = []
    for vm in vms:
        namespace, snapshots = namespace_of(vm), cluster.store(SNAPSHOTS, namespace_of(vm))
        await snapshots.sync()
        older = {
            name_of(each): each
            for each in snapshots.under(_source, name_of(vm))
            if was_taken_for(each, policy, vm) and not is_terminating(each)
        }
        name = snapshot_name(name_of(vm), policy, now)
        is_whole = not (unsupported_disks(vm) or await state_by_preference(cluster, vm))
        expired = retention.expired(
            [await _taken(cluster, each, vm) for each in older.values()], Taken(name, now, is_whole=is_whole)
        )
        new = _UnderPolicy.parse(
            {
                "name": name,
                "namespace": namespace,
                "vm": name_of(vm),
                "policy": policy,
                "retention": retention,
                **options,
            }
        )
        removals = {
            each: KubevirtSnapshotSpec.parse({"name": each, "namespace": namespace, "state": "absent"})
            for each in expired
        }
        veto = partial(_unless_replaced, Snapshot.ref(new), {uid_of(older[each]) for each in expired})
        found.append(Rotation(f"{namespace}/{name_of(vm)}", ScheduledSnapshot, new, removals, veto))
    return found


def _source(snapshot: Object) -> list[str]:
    return [dig(snapshot, "spec.source.name", "")]


async def _taken(cluster: Cluster, snapshot: Object, vm: Object) -> Taken:
    """Before 1.9, KubeVirt does not say that a snapshot is partial, and only what it has excluded tells."""
    content = await content_of(cluster, snapshot) or {"spec": {"source": {"virtualMachine": vm}}}
    lacks_state = await state_by_preference(cluster, dig(content, "spec.source.virtualMachine"))
    return Taken(
        name_of(snapshot),
        datetime.fromisoformat(snapshot["metadata"]["creationTimestamp"]),
        is_usable(snapshot),
        is_whole=not (missing_disks(snapshot, content) or lacks_state),
        has_failed=dig(snapshot, "status.phase") == "Failed",
        rules=Retention.read(annotations_of(snapshot).get(RETENTION)),
    )


def _unless_replaced(new: Ref, expired: set[str | None], removal: AnyResource) -> str | None:
    assert isinstance(removal, Snapshot)
    if removal.seen.snapshot and uid_of(removal.seen.snapshot) not in expired:
        return "kept: it is another snapshot of the same name"
    if users := [user.description for effect in removal.plan.effects for user in effect.users]:
        return f"kept: {users[0]} needs it"
    is_good = new in removal.expected or is_usable(removal.session.store(SNAPSHOTS, new.scope).get(new.name))
    return None if is_good else NEW_ONE_IS_NOT_GOOD
