"""What to do about a VirtualMachineSnapshot. No I/O."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vmflow.core.errors import InvalidInput, MissingDependency, Problem
from vmflow.core.marks import MANAGED, POLICY, RETENTION, TAKEN_FOR
from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.core.retention import Retention
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.mounts import persistent_disks
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.snapshot.spec import KubevirtSnapshotSpec
from vmflow.kube.kinds.snapshot.status import ALLOW_PARTIAL, snapshot_verdict, state_left_out, unsupported_disks
from vmflow.kube.objects import SNAPSHOTS, VMS, Object, annotations_of, dig, is_terminating, name_of, uid_of
from vmflow.kube.ownership import ref_for, ref_of


class SeenSnapshot(NamedTuple):
    snapshot: Object | None = None
    content: Object | None = None
    vm: Object | None = None
    state: Sequence[Object] = ()
    """The claims with the VM's TPM or EFI state."""


@dataclass(kw_only=True)
class SnapshotPlan(Plan):
    delete: Delete | None = None
    create: Object | None = None


def vm_reference(name: str) -> Object:
    return {"apiGroup": VMS.group, "kind": VMS.kind, "name": name}


def snapshot_manifest(namespace: str, name: str, vm: str, seconds: float) -> Object:
    """KubeVirt gives up at the deadline, and until then a snapshot in error keeps the VM locked."""
    return {
        "apiVersion": SNAPSHOTS.version,
        "kind": SNAPSHOTS.kind,
        "metadata": {"name": name, "namespace": namespace, "annotations": {MANAGED: "true"}},
        "spec": {"source": vm_reference(vm), "failureDeadline": f"{math.ceil(seconds)}s"},
    }


def under_policy(manifest: Object, policy: str, retention: Retention) -> Object:
    marks = {
        "labels": {POLICY: policy},
        "annotations": {TAKEN_FOR: _policy_mark(manifest, policy), RETENTION: str(retention)},
    }
    return overlaid(manifest, {"metadata": marks})


def was_taken_for(snapshot: Object, policy: str, vm: Object) -> bool:
    """Of this very VM. Those of an earlier one of its name may be all that is left of it."""
    is_of_it = dig(snapshot, "spec.source.name") == name_of(vm) and dig(snapshot, "status.sourceUID") == uid_of(vm)
    return is_of_it and annotations_of(snapshot).get(TAKEN_FOR) == _policy_mark(snapshot, policy)


def _policy_mark(snapshot: Object, policy: str) -> str:
    return json.dumps({"version": 1, "policy": policy, "object": str(ref_of(snapshot))})


def is_of_an_earlier_vm(snapshot: Object, vm: Object | None) -> bool:
    """KubeVirt restores onto no VM but the very one that it was taken of."""
    return vm is not None and dig(snapshot, "status.sourceUID") not in (None, uid_of(vm))


def plan_snapshot(spec: KubevirtSnapshotSpec, seen: SeenSnapshot, seconds: float) -> SnapshotPlan:
    snapshot = None if is_terminating(seen.snapshot) else seen.snapshot
    if snapshot and spec.vm not in (None, source := dig(snapshot, "spec.source.name")):
        raise InvalidInput(
            Problem(f"{spec.name} is a snapshot of the VM {source}; give this one another name", ("vm",))
        )
    has_failed = dig(snapshot, "status.phase") == "Failed"
    deletion = Delete(snapshot, is_empty=has_failed) if snapshot else None
    if spec.removes:
        stages = ["apply"] * bool(snapshot) + ["wait_for_deletion"] * bool(spec.wait and seen.snapshot)
        return SnapshotPlan(action="delete" if snapshot else "none", stages=stages, delete=deletion)
    if snapshot and not (has_failed and MANAGED in annotations_of(snapshot)):
        return _plan_for_existing(spec, snapshot, seen)
    plan = _plan_creation(spec, seen, seconds)
    if deletion:
        plan.action, plan.delete = "replace", deletion
        plan.notes.append("the last attempt failed, so it is taken anew")
    return plan


def _plan_for_existing(spec: KubevirtSnapshotSpec, snapshot: Object, seen: SeenSnapshot) -> SnapshotPlan:
    if is_of_an_earlier_vm(snapshot, seen.vm):
        why = f"it is of an earlier VM named {spec.vm}, and cannot be restored onto the present one"
        return SnapshotPlan(stages=["wait_for_snapshot"], blocked=f"{why}; give the new snapshot another name")
    if not spec.allow_partial and (lack := state_left_out(dig(seen.content, "spec.source.virtualMachine"), seen.state)):
        return SnapshotPlan(stages=["wait_for_snapshot"], blocked=f"{lack}; {ALLOW_PARTIAL}")
    verdict = snapshot_verdict(snapshot, seen.content, allow_partial=spec.allow_partial)
    must_wait = not verdict.ready and (spec.wait or verdict.state == "failed")
    return SnapshotPlan(stages=["wait_for_snapshot"] * must_wait, verdict=verdict)


def _plan_creation(spec: KubevirtSnapshotSpec, seen: SeenSnapshot, seconds: float) -> SnapshotPlan:
    if (vm := seen.vm) is None or is_terminating(vm):
        ref = ref_for(VMS.kind, spec.namespace, spec.vm or "")
        raise MissingDependency(f"vm: there is no VM {ref} to take a snapshot of; check vm and namespace", ref)
    plan = SnapshotPlan(
        action="create",
        changes=[change("vm", None, spec.vm)],
        stages=["apply", *["wait_for_snapshot"] * spec.wait],
        create=snapshot_manifest(spec.namespace, spec.name, name_of(vm), seconds),
    )
    check_disks(plan, vm, seen.state, allow_partial=spec.allow_partial)
    return plan


def check_disks(plan: Plan, vm: Object, state: Sequence[Object], *, allow_partial: bool) -> None:
    """Amend a plan that takes a snapshot of the VM."""
    if not (unsupported := unsupported_disks(vm) or state_left_out(vm, state)):
        if not persistent_disks(vm):
            plan.notes.append("the VM has no persistent disk, so the snapshot holds only its settings")
    elif allow_partial:
        plan.notes.append(unsupported)
    else:
        plan.blocked = plan.blocked or f"{unsupported}; {ALLOW_PARTIAL}"
