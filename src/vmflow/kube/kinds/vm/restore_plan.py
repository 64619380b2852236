"""What it takes to restore a VM in place, exactly once, and to give it its power back. No I/O."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vmflow.core.errors import InvalidInput, MissingDependency, NotReady, Problem
from vmflow.core.marks import MANAGED, RESTORING
from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.kube.abilities import Abilities
from vmflow.kube.diff.merge import by_name, overlaid
from vmflow.kube.effects.mounts import persistent_disks
from vmflow.kube.kinds.snapshot.plan import is_of_an_earlier_vm, vm_reference
from vmflow.kube.kinds.snapshot.status import ALLOW_PARTIAL, missing_disks, snapshot_verdict, state_left_out
from vmflow.kube.kinds.vm.spec import policy_of, strategy_in
from vmflow.kube.kinds.vm.status import ON_REQUEST, SeenVm
from vmflow.kube.objects import (
    RESTORES,
    SNAPSHOTS,
    Object,
    annotations_of,
    condition,
    dig,
    explain,
    has_ended,
    holds,
    is_terminating,
    name_of,
    uid_of,
)
from vmflow.kube.ownership import ref_for

_LAST_RESTORE = "restore.kubevirt.io/lastRestoreUID"
"""On the VM, as `<name>-<uid>`. It outlives the restore."""
_LENGTH_OF_A_UID = 36


class Wish(NamedTuple):
    namespace: str
    vm: str
    snapshot: str
    name: str | None = None
    allow_partial: bool = False


class SeenRestore(NamedTuple):
    machine: SeenVm = SeenVm()
    snapshot: Object | None = None
    content: Object | None = None
    restores: Sequence[Object] = ()
    """All of the namespace."""


class Owed(NamedTuple):
    """What a VM gets back once it has been restored."""

    policy: Object
    runs: bool


@dataclass(kw_only=True)
class RestorePlan(Plan):
    abandoned: list[Object] = field(default_factory=list)
    """Restores of ours that came to nothing. KubeVirt takes no other while they exist."""
    halted: Object | None = None
    """What the VM is to become first."""
    create: Object | None = None


def restore_manifest(wish: Wish, snapshot: Object | None, abilities: Abilities) -> Object:
    spec = {"target": vm_reference(wish.vm), "virtualMachineSnapshotName": wish.snapshot}
    return {
        "apiVersion": RESTORES.version,
        "kind": RESTORES.kind,
        "metadata": {"name": _name(wish, snapshot), "namespace": wish.namespace, "annotations": {MANAGED: "true"}},
        "spec": spec | abilities.restore_policies,
    }


def _name(wish: Wish, snapshot: Object | None) -> str:
    """A new snapshot under an old name gets a restore of its own. With no snapshot, how all their names begin."""
    digest = hashlib.sha256(f"{wish.vm}/{wish.snapshot}".encode()).hexdigest()[:6]
    return wish.name or f"{wish.vm[:40].rstrip('.-')}-{digest}-{(uid_of(snapshot) or '')[:8]}"


def _is_meant(name: str, wish: Wish, snapshot: Object | None) -> bool:
    return name == _name(wish, snapshot) or (not (wish.name or snapshot) and name.startswith(_name(wish, None)))


def own_restore(wish: Wish, seen: SeenRestore) -> Object | None:
    meant = (each for each in seen.restores if _is_meant(name_of(each), wish, seen.snapshot))
    return max(meant, key=lambda each: each["metadata"]["creationTimestamp"], default=None)


def is_restored(wish: Wish, seen: SeenRestore) -> bool:
    if own := own_restore(wish, seen):
        return bool(dig(own, "status.complete"))
    last = annotations_of(seen.machine.vm).get(_LAST_RESTORE, "")[: -_LENGTH_OF_A_UID - 1]
    return _is_meant(last, wish, seen.snapshot)


def has_begun(restore: Object, vm: Object | None) -> bool:
    """From then on the old claims may be gone."""
    return bool(dig(restore, "status.restores") or dig(vm, "status.restoreInProgress") == name_of(restore))


def owed_power(vm: Object | None) -> Owed | None:
    if vm is None or (mark := annotations_of(vm).get(RESTORING)) is None:
        return None
    try:
        match json.loads(mark):
            case {"version": 1, "policy": dict(policy), "runs": bool(runs)}:
                return Owed(policy_of({"spec": policy}), runs)
    except ValueError:
        pass
    raise NotReady(f"the VM {name_of(vm)}: cannot read {RESTORING}={mark}; set its power by hand, and remove that")


def plan_restore(wish: Wish, seen: SeenRestore, *, snapshot_is_expected: bool = False) -> RestorePlan:
    machine, own = seen.machine, own_restore(wish, seen)
    if own and (dig(own, "spec.target.name"), dig(own, "spec.virtualMachineSnapshotName")) != (wish.vm, wish.snapshot):
        raise InvalidInput(Problem(f"{name_of(own)} is a restore of something else; give another", ("name",)))
    if is_restored(wish, seen):
        return _plan_after(machine, dig(own, "status.restoreTime"))
    plan = RestorePlan(action="update" if machine.vm else "create", changes=[change("snapshot", None, wish.snapshot)])
    plan.stages = ["wait_for_restore", "start_vm", "wait_for_vm"]
    if own and not _is_abandoned(own, machine):
        plan.notes.append("an earlier run has begun it")
        return plan
    if seen.snapshot is None and not (snapshot_is_expected and machine.vm):
        ref = ref_for(SNAPSHOTS.kind, wish.namespace, wish.snapshot)
        raise MissingDependency(f"snapshot: there is no snapshot {ref}; check snapshot and namespace", ref)
    plan.stages[:0] = ["stop_vm", "apply"]
    others = [each for each in seen.restores if dig(each, "spec.target.name") == wish.vm]
    unfinished = [each for each in others if not dig(each, "status.complete")]
    plan.abandoned = [each for each in unfinished if _is_abandoned(each, machine)]
    plan.blocked = _in_the_way([each for each in unfinished if each not in plan.abandoned])
    if seen.snapshot:
        plan.blocked = _unusable(wish, seen, seen.snapshot) or plan.blocked
        plan.notes += [f"the disk {name} stays as it is" for name in missing_disks(seen.snapshot, seen.content)]
    plan.create, plan.halted = restore_manifest(wish, seen.snapshot, machine.abilities), _halted(machine, wish.snapshot)
    is_running = machine.has_guest or machine.strategy == "Always"
    plan.needs_restart = machine.vm is not None and is_running
    plan.without_consent = (
        f"a restore replaces the VM's disks{' and restarts it' * plan.needs_restart}; "
        f"consent with allow_data_loss{' and allow_restart' * plan.needs_restart}"
    )
    if not machine.abilities.restores_in_place:
        plan.outcome_notes.append(
            f"KubeVirt {machine.abilities.name} restores the disks under new names; put those into the VM's file"
        )
    if machine.vm is None:
        plan.outcome_notes.append("the VM is gone, so it is made again from the snapshot, and left stopped")
    return plan


def _plan_after(machine: SeenVm, restored_at: str | None) -> RestorePlan:
    if owed_power(machine.vm):
        changes = [change("restore", "unfinished", "finished")]
        return RestorePlan(action="update", changes=changes, stages=["wait_for_restore", "start_vm", "wait_for_vm"])
    when = f"at {restored_at}" if restored_at else "already"
    note = f"it was restored {when}; give this restore another name to do it again"
    is_coming_up = should_run(machine) and not dig(machine.vm, "status.ready")
    return RestorePlan(notes=[note], stages=["wait_for_vm"] * is_coming_up)


def should_run(machine: SeenVm) -> bool:
    is_asked = machine.strategy in ON_REQUEST and machine.start_is_coming
    return machine.vm is not None and (machine.has_guest or machine.strategy == "Always" or is_asked)


def _is_abandoned(restore: Object, machine: SeenVm) -> bool:
    """One that waits for a guest would strike whenever that next stops."""
    is_idle = holds(restore, "Failure") or (machine.vmi is not None and not has_begun(restore, machine.vm))
    return is_terminating(restore) or (MANAGED in annotations_of(restore) and is_idle)


def _in_the_way(unfinished: list[Object]) -> str | None:
    for other in unfinished:
        remedy = "delete it first" if holds(other, "Failure") else "wait for it"
        state = explain(condition(other, "Failure") or condition(other, "Progressing")) or "not begun"
        return f"KubeVirt takes no other restore of this VM while {name_of(other)} is unfinished ({state}); {remedy}"
    return None


def _unusable(wish: Wish, seen: SeenRestore, snapshot: Object) -> str | None:
    if (source := dig(snapshot, "spec.source.name")) != wish.vm:
        raise InvalidInput(Problem(f"{wish.snapshot} is a snapshot of the VM {source}", ("snapshot",)))
    if is_of_an_earlier_vm(snapshot, seen.machine.vm):
        return f"the snapshot is of an earlier VM named {wish.vm}, and KubeVirt restores it only once this one is gone"
    if not (verdict := snapshot_verdict(snapshot, seen.content, allow_partial=wish.allow_partial)).ready:
        return f"the snapshot {wish.snapshot} cannot be restored: {verdict.reason}"
    if not wish.allow_partial and (
        lack := state_left_out(dig(seen.content, "spec.source.virtualMachine"), seen.machine.state)
    ):
        return f"the snapshot {wish.snapshot} cannot be restored whole: {lack}; {ALLOW_PARTIAL}"
    if seen.content is None:
        return f"the {SNAPSHOTS.kind}Content of {wish.snapshot} is gone, or this login may not read it"
    return "the VM is being deleted" if is_terminating(seen.machine.vm) else None


def _halted(machine: SeenVm, snapshot: str) -> Object | None:
    """The mark goes on in the same write, so that no run can die having stopped the VM and not said so."""
    if machine.vm is None:
        return None
    policy, runs = policy_of(machine.vm), should_run(machine)
    halted = {"running": False} if "running" in policy else {"runStrategy": "Halted"}
    has_finished = machine.strategy == "Once" and machine.vmi is not None and has_ended(machine.vmi)
    owed = (None if runs else owed_power(machine.vm)) or Owed(halted if has_finished else policy, runs)
    mark = json.dumps({"version": 1, **owed._asdict(), "snapshot": snapshot})
    # RerunOnFailure starts a guest whenever it is set anew, so a VM that is down stays as it is.
    stays_down = machine.strategy == "RerunOnFailure" and machine.vmi is None and not runs
    return overlaid(machine.vm, {"metadata": {"annotations": {RESTORING: mark}}, "spec": {} if stays_down else halted})


def with_power_back(vm: Object, owed: Owed) -> Object:
    """Unless somebody has set it meanwhile."""
    return overlaid(vm, {"spec": owed.policy}) if policy_of(vm).keys() == owed.policy.keys() and _is_halted(vm) else vm


def _is_halted(vm: Object) -> bool:
    return strategy_in(policy_of(vm)) == "Halted"


def as_restored(vm: Object, content: Object | None, restore: Object) -> Object:
    """What KubeVirt does last, for where it does not get so far. A snapshot's copy of a type is its own."""
    spec = {
        key: value
        for key, value in dig(content, "spec.source.virtualMachine.spec", {}).items()
        if key not in ("running", "runStrategy")
    }
    for key in spec.keys() & {"instancetype", "preference"}:
        is_same = dig(vm, f"spec.{key}.name") == spec[key].get("name")
        spec[key] = (
            vm["spec"][key] if is_same else {part: each for part, each in spec[key].items() if part != "revisionName"}
        )
    done = {"metadata": {"annotations": {_LAST_RESTORE: f"{name_of(restore)}-{uid_of(restore)}"}}}
    return overlaid(vm, done) | {"spec": spec | policy_of(vm)}


def with_volumes_as_they_were(vm: Object, content: Object | None, guest: Object | None) -> Object:
    """Undoes two things that KubeVirt does.

    It turns a mounted DataVolume into a plain claim, which the VM's own pipeline would want to change. And its snapshot
    holds an image or cloud-init that was still waiting for a restart, in place of what the `guest` ran with.
    """
    path = "spec.template.spec.volumes"
    stored, ran_with = by_name(dig(content, f"spec.source.virtualMachine.{path}")), by_name(dig(guest, "spec.volumes"))
    disks = persistent_disks(vm)

    def as_it_was(volume: Object) -> Object:
        name = volume["name"]
        if name in disks:
            was = (stored or {}).get(name)
            return was if was and dig(was, "dataVolume.name") == disks[name] else volume
        was = (ran_with or {}).get(name)
        return was if was and overlaid(was, volume) != was else volume

    volumes = [as_it_was(each) for each in dig(vm, path, [])]
    return overlaid(vm, {"spec": {"template": {"spec": {"volumes": volumes}}}}) if volumes else vm


def restore_verdict(restore: Object | None) -> Verdict:
    """`Progressing` turns False for troubles that pass, and for those that KubeVirt retries without end."""
    if restore is None or is_terminating(restore):
        return failed("somebody deleted the restore")
    if dig(restore, "status.complete"):
        return READY
    if holds(restore, "Failure"):
        return failed(explain(condition(restore, "Failure")))
    progress = condition(restore, "Progressing")
    if progress.get("status") == "False":
        return fault(explain(progress))
    return waiting(explain(progress) or "KubeVirt's controller has not looked at the restore yet")
