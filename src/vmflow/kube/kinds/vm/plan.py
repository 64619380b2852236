"""What to do about a VirtualMachine, given its spec and what was observed. No I/O."""

import copy
import re
from dataclasses import dataclass, field, replace
from typing import Any

from vmflow.core.errors import InvalidInput, MissingDependency, NotReady, Problem
from vmflow.core.gate import Authority
from vmflow.core.marks import FIRMWARE_UUID
from vmflow.core.plan import Plan
from vmflow.core.refs import Ref
from vmflow.core.result import change
from vmflow.core.secrets import HIDDEN
from vmflow.guest.options import LOGIN_LEVELS
from vmflow.kube.diff.merge import differences, merged, overlaid
from vmflow.kube.diff.quantity import in_mebibytes
from vmflow.kube.effects.mounts import firmware_uuid, state_holder
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.disk.manifest import source_of
from vmflow.kube.kinds.disk.mounts import unfilled_claims
from vmflow.kube.kinds.disk.plan import UNFINISHED
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.kinds.guest.manifest import has_memory, option_names
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.snapshot.plan import check_disks
from vmflow.kube.kinds.vm.disks import (
    belongs_to,
    disk_templates,
    own_disks,
    plan_template_disks,
    template_disks_verdict,
)
from vmflow.kube.kinds.vm.live_changes import edits_of_guest, takes_restart
from vmflow.kube.kinds.vm.power import Call, Power, is_plain_switch, plan_power
from vmflow.kube.kinds.vm.restore_plan import owed_power
from vmflow.kube.kinds.vm.spec import SIZE_FIELDS, DeleteOptions, KubevirtVmSpec
from vmflow.kube.kinds.vm.status import Goal, SeenVm, in_effect_verdict, vm_verdict
from vmflow.kube.objects import VMS, Object, annotations_of, dig, has_ended, is_terminating, name_of, put, uid_of
from vmflow.kube.ownership import ownership_of

_OPTIONS = {
    "metadata.labels": "labels",
    "metadata.annotations": "annotations",
    "spec.template.metadata.annotations": "annotations",
    "spec.runStrategy": "run_strategy",
    "spec.running": "running",
    "spec.instancetype": "instancetype",
    "spec.preference": "preference",
    "spec.dataVolumeTemplates": "data_volume_templates",
}
_DEFAULT_GRACE_SECONDS = 30


@dataclass(kw_only=True)
class VmPlan(Plan):
    desired: Object | None = None
    """What the object is to become."""
    goal: Goal = "as it is"
    call: Call | None = None
    disk_updates: list[tuple[Object, Object]] = field(default_factory=list)
    disk_deletions: list[Delete] = field(default_factory=list)
    must_be_gone: list[Object] = field(default_factory=list)
    """The DataVolumes and claims that must be gone."""
    kept: list[Object] = field(default_factory=list)
    """The DataVolumes and claims that must outlive the VM."""
    spares: list[str] = field(default_factory=list)
    """The disks of which an unfinished replacement has left a spare."""


def vm_ref(spec: KubevirtVmSpec) -> Ref:
    return Ref(VMS.kind.lower(), spec.namespace, spec.name)


def can_create(wanted: Object) -> bool:
    return has_memory(wanted) or bool(dig(wanted, "spec.instancetype"))


def plan_vm(spec: KubevirtVmSpec, wanted: Object, seen: SeenVm, *, secret_is_missing: bool = False) -> VmPlan:
    """`seen` has no VM if there is none, or only one that is being deleted."""
    live = seen.vm
    if live is None and not can_create(wanted):
        remedy = "correct the name, or give memory or an instancetype to create it"
        raise MissingDependency(f"the VM {vm_ref(spec)} does not exist; {remedy}", vm_ref(spec))
    power = plan_power(spec, seen)
    desired = merged(live or {}, overlaid(wanted, power.overlay()), GUEST_RULES)
    desired = _with_one_source_of_size(desired, wanted, live)
    if not can_create(desired) and can_create(live or {}):
        raise InvalidInput(Problem("is required without an instancetype; write, for example, 512Mi", ("memory",)))
    if not dig(desired, "metadata.annotations") and dig(live, "metadata.annotations") is None:
        desired["metadata"].pop("annotations", None)

    sees_boot = spec.level in ("agent", "finished", *LOGIN_LEVELS) or dig(desired, "spec.template.spec.readinessProbe")
    if spec.rollback_on_failure and not sees_boot:
        remedy = "give wait_for: agent, ssh or cloud-init, or a readinessProbe under spec"
        raise InvalidInput(Problem(f"this wait cannot see a failed boot; {remedy}", ("rollback_on_failure",)))
    plan = VmPlan(desired=desired, goal=power.goal, call=power.call)
    names = option_names(spec) | _OPTIONS
    shown = differences(without(live, spec.hidden_fields), without(desired, spec.hidden_fields), names, GUEST_RULES)
    # Labels and annotations change in two places at once.
    plan.changes = [entry for index, entry in enumerate(shown) if entry not in shown[:index]]
    if live is None and spec.cpu:
        plan.changes = [entry for entry in plan.changes if not entry.field.endswith(("cpu_cores", "cpu.threads"))]
    if not plan.changes and differences(live, desired, names, GUEST_RULES):
        plan.changes.append(change("hidden_fields", HIDDEN, HIDDEN))
    if secret_is_missing and not plan.changes:
        plan.changes.append(change("cloud_init_nocloud", "its Secret is missing", "Secret written"))
    if plan.changes:
        plan.notes += [
            *filter(None, [spec.memory and in_mebibytes(spec.memory)]),
            *(spec.update_notes() if live else []),
        ]
    _plan_disks(plan, spec, wanted, seen)
    if live is None:
        _plan_firmware(plan, desired, seen)
    writes = bool(plan.changes)
    if writes and spec.state != "present" and _only_switches(plan, seen, power) and not secret_is_missing:
        plan.desired, plan.call, writes = live, "stop" if power.goal == "stopped" else "start", False
    if spec.state == "stopped" and _shortens_stop(spec.grace_period_seconds, seen):
        plan.call = "stop"
    if live and (power.call or (plan.call and not plan.changes)):
        plan.changes.append(
            change(
                "state", "running" if seen.has_guest else "stopping" if plan.call == "stop" else "stopped", spec.state
            )
        )
    checks_restart = _plan_restart(plan, spec, desired, seen)

    boots = plan.goal == "running" and (plan.call or checks_restart or (writes and not seen.has_guest))
    is_half_restored = owed_power(live) is not None
    if is_half_restored:
        plan.changes.append(change("restore", "unfinished", "finished"))
    stages = {
        "finish_restore": is_half_restored,
        "wait_for_disks": boots and unfilled_claims(seen.disks, desired),
        "take_snapshot": _plan_snapshot(plan, spec, seen),
        "apply": writes,
        "start_vm": plan.call == "start",
        "stop_vm": plan.call == "stop",
        "restart_vm": plan.call == "restart" or checks_restart,
    }
    plan.stages = [stage for stage, has_work in stages.items() if has_work]
    plan.action = "none" if not plan.changes else "update" if live else "create"
    _plan_wait(plan, spec, wanted, seen)
    return plan


def _with_one_source_of_size(desired: Object, wanted: Object, live: Object | None) -> Object:
    """KubeVirt refuses an instance type beside CPUs or memory, and one to be inferred beside the old one's revision."""
    dropped: Object = {}
    for matcher in ("instancetype", "preference"):
        if dig(desired, f"spec.{matcher}.inferFromVolume"):
            put(dropped, f"spec.{matcher}", {"revisionName": None})
    paths = [f"spec.template.spec.{path}" for path in SIZE_FIELDS] if dig(desired, "spec.instancetype") else []
    if dig(live, "spec.instancetype") == dig(desired, "spec.instancetype") and any(dig(wanted, path) for path in paths):
        remedy = "write instancetype: {} to give the VM CPUs and memory of its own"
        raise InvalidInput(Problem(f"the VM has one, which sets its CPUs and memory; {remedy}", ("instancetype",)))
    for parent, _, key in (path.rpartition(".") for path in paths if dig(desired, path) and not dig(wanted, path)):
        put(dropped, parent, {**dig(dropped, parent, {}), key: None})
    return dict(merged(desired, dropped, GUEST_RULES)) if dropped else desired


def _shortens_stop(seconds: int | None, seen: SeenVm) -> bool:
    """A guest that is already on its way down can still be given less time."""
    if seconds is None or seen.vmi is None or has_ended(seen.vmi):
        return False
    return seen.has_guest or seconds < dig(seen.vmi, "spec.terminationGracePeriodSeconds", _DEFAULT_GRACE_SECONDS)


def _only_switches(plan: VmPlan, seen: SeenVm, power: Power) -> bool:
    fields = {entry.field for entry in plan.changes}
    return power.call is None and fields <= {"run_strategy", "running"} and is_plain_switch(seen, power)


def _plan_disks(plan: VmPlan, spec: KubevirtVmSpec, wanted: Object, seen: SeenVm) -> None:
    lost = []
    for name, disk_plan in plan_template_disks(spec, wanted, seen).items():
        plan.changes += [change(f"disk {name}: {c.field}", c.before, c.after) for c in disk_plan.changes]
        plan.disk_updates += disk_plan.update
        plan.disk_deletions += disk_plan.delete
        plan.must_be_gone += disk_plan.must_be_gone
        if any(not deletion.is_empty for deletion in disk_plan.delete):
            lost.append(name)
        elif disk_plan.delete:
            plan.outcome_notes.append(f"the disk {name} never held data, so it is made anew")
        elif seen.vm is None:
            plan.notes.append(f"the disk {name} exists already, and is used as it is")
    for name, template in disk_templates(wanted, spec.namespace).items():
        source, disk = source_of(template), seen.disks.get(name, SeenDisk())
        if disk.spare and name not in lost:
            plan.spares.append(name)
            plan.changes.append(change(f"disk {name}: {UNFINISHED.field}", UNFINISHED.before, UNFINISHED.after))
        if source and (disk.source or not disk.main) and (unverified := source.unverified(disk.described_source)):
            plan.outcome_notes.append(f"the disk {name} is {unverified}")
    if lost:
        loss = f"the edited DataVolume template replaces the disk {', '.join(lost)} and loses its data"
        stop = "stop the VM beforehand, in a step without this edit"
        remedy = f"consent with allow_data_loss and {stop}" if seen.vmi else "consent with allow_data_loss"
        only_sources = all(each.field.endswith("cdi_source") for each in plan.changes if each.field.startswith("disk "))
        keep = "set keep_source: true" if only_sources else "restore the old values"
        plan.without_consent = f"{loss}; {remedy}, or else {keep}"
        plan.blocked = f"{loss}; {stop}, or else {keep}" if seen.vmi else None
    if seen.vm and plan.desired:
        dropped = disk_templates(seen.vm, spec.namespace).keys() - disk_templates(plan.desired, spec.namespace).keys()
        plan.outcome_notes += [f"the disk {name} loses its template, and is kept" for name in sorted(dropped)]


def _plan_firmware(plan: VmPlan, desired: Object, seen: SeenVm) -> None:
    """Where an earlier VM of this name has left TPM or EFI state. KubeVirt would give the new one another UUID."""
    for claim in seen.state[:1]:
        kept, given = annotations_of(claim).get(FIRMWARE_UUID), firmware_uuid(desired)
        if kept and not given:
            put(desired, "spec.template.spec.domain.firmware.uuid", kept)
            plan.notes.append(f"it gets the firmware UUID under which the kept TPM or EFI state is filed, {kept}")
        elif given != kept and (kept or not given):
            which = f"the firmware UUID {kept}" if kept else "the firmware UUID of an earlier VM"
            plan.blocked = (
                f"the TPM or EFI state in {name_of(claim)} is filed under {which}, and this VM would not find it; "
                "give that as smbios_uuid, or delete the claim"
            )


def _plan_restart(plan: VmPlan, spec: KubevirtVmSpec, desired: Object, seen: SeenVm) -> bool:
    """Say whether a restart is needed, and return whether the run is to restart the guest if KubeVirt agrees."""
    if plan.goal != "running" or not (seen.has_guest and seen.vm and seen.vmi):
        return False
    edits = edits_of_guest(seen.vm, desired)
    is_foreseen = bool(edits) and takes_restart(seen.vm, desired, seen.vmi, seen.new_type, seen.abilities)
    is_pending = replace(seen, new_type=None).restart_is_required
    plan.needs_restart = is_foreseen or is_pending or plan.call == "restart"
    if plan.call == "restart":
        return False
    if edits and (why := seen.abilities.why_unsupported):
        raise NotReady(why)
    if not spec.allow_restart:
        plan.leaves_restart_pending = plan.needs_restart
        return False
    if is_pending and not edits:
        plan.changes.append(change("guest", "from an earlier template", "restarted"))
    elif not edits and seen.lacks_its_size:
        plan.changes.append(change("guest", "without a stored change", "restarted, unless it takes that live"))
    return plan.needs_restart or bool(edits) or not in_effect_verdict(seen).ready or not seen.edit_is_seen


def _plan_snapshot(plan: VmPlan, spec: KubevirtVmSpec, seen: SeenVm) -> bool:
    """Whether a snapshot comes before the write. For a restart that was not foreseen, it comes after."""
    if not (seen.vm and spec.snapshot_before_change and plan.needs_restart and not plan.leaves_restart_pending):
        return False
    seen.abilities.require_snapshots()
    check_disks(plan, seen.vm, seen.state, allow_partial=spec.allow_partial)
    if spec.rollback_on_failure and not spec.rolls_back:
        plan.notes.append("it will not be rolled back, which takes allow_data_loss")
    plan.changes.append(change("snapshot", None, "taken before the restart"))
    return True


def _plan_wait(plan: VmPlan, spec: KubevirtVmSpec, wanted: Object, seen: SeenVm) -> None:
    names = disk_templates(wanted, spec.namespace)
    verdict = vm_verdict(seen, plan.goal, spec.level, spec.interface)
    disks = [seen.disks[name] for name in names if name in seen.disks]
    settled = template_disks_verdict(seen, names).ready and all(d.is_filled or d.is_deferred for d in disks)
    if spec.wait and (plan.stages or not (verdict.ready and settled)):
        plan.stages.append("wait_for_vm")
    elif verdict.ready:
        plan.verdict = verdict


def check_preconditions(spec: KubevirtVmSpec, live: Object) -> None:
    """The server cannot be left to check them: releasing the disks moves the VM's version on."""
    for key, value in (spec.delete_options and spec.delete_options.preconditions) or ():
        if value not in (None, live["metadata"][key]):
            raise NotReady(f"delete_options.preconditions: the VM's {key} is {live['metadata'][key]}, not {value}")


def plan_vm_removal(spec: KubevirtVmSpec, wanted: Object, seen: SeenVm, authority: Authority) -> VmPlan:
    """`seen` may hold a VM that is being deleted."""
    options = spec.delete_options or DeleteOptions()
    live = None if is_terminating(seen.vm) else seen.vm
    plan = VmPlan(action="delete" if live else "none")
    orphans = options.propagationPolicy == "Orphan"
    templated = [*disk_templates(seen.vm, spec.namespace), *disk_templates(wanted, spec.namespace)]
    for name, disk in own_disks(seen, templated).items():
        parts = [part for part in (disk.volume, disk.claim) if part]
        ownership = ownership_of(parts[0], authority.owner, [uid_of(seen.vm)])
        manager = None if spec.adopt else ownership.manager
        is_known = (
            ownership.is_ours or spec.adopt or any(belongs_to(part, seen.vm) or state_holder(part) for part in parts)
        )
        if any(map(is_terminating, parts)):
            plan.must_be_gone += parts
        elif manager:
            plan.kept += parts
            plan.notes.append(f"the disk {name} is kept: it is managed by {manager}")
        elif not is_known:
            plan.kept += parts
            plan.notes.append(f"the disk {name} is kept: only its name says that it is the VM's; adopt removes it")
        elif spec.allow_data_loss and not orphans:
            plan.action = "delete"
            plan.disk_deletions.append(Delete(parts[0]))
            plan.must_be_gone += parts
            plan.changes.append(change(f"disk {name}", "present", None))
        else:
            plan.kept += parts
            plan.notes.append(f"the disk {name} is kept" + ("" if orphans else "; deleting it takes allow_data_loss"))
    if orphans and live and seen.vmi:
        plan.outcome_notes.append("its guest runs on unowned, as propagationPolicy Orphan asks")
    plan.stages = ["apply"] if plan.action == "delete" else []
    if spec.wait and (seen.vm or plan.must_be_gone):
        plan.stages.append("wait_for_deletion")
    return plan


def without(obj: Object | None, paths: list[str] | None) -> Any:
    """The object without `hidden_fields`, written as `spec.template.spec.volumes[0]` or `metadata.labels[a.io/b]`."""
    trimmed = copy.deepcopy(obj) if paths else obj
    for path in paths or []:
        _drop(trimmed, [bracketed or plain for bracketed, plain in re.findall(r"\[([^\]]*)\]|([^.\[\]]+)", path)])
    return trimmed


def _drop(tree: Any, keys: list[str]) -> None:
    if not keys:
        return
    key: Any = int(keys[0]) if isinstance(tree, list) and keys[0].isdecimal() else keys[0]
    if isinstance(tree, dict | list) and key in (tree if isinstance(tree, dict) else range(len(tree))):
        if keys[1:]:
            _drop(tree[key], keys[1:])
        else:
            del tree[key]
