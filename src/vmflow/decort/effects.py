"""What each call to a DECORT controller destroys, detaches or interrupts. No I/O."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from vmflow.core.effects import Effect, User
from vmflow.core.errors import VmflowError
from vmflow.decort.api.records import Compute, Disk, Entity, SnapshotSet

_HARMLESS = re.compile(
    r"(kvmx86|kvmppc|disks|rg)/create|vins/(createInRG|natRule(Add|Del))|disks/(resize2|restore)|rg/(restore|enable)"
    r"|compute/(restore|enable|update|start|resume|resize|snapshotCreate|diskAttach|netAttach|pfw(Add|Del)|tag(Add|Remove)"
    r"|affinityLabel(Set|Remove)|(affinity|antiAffinity)Rule(Add|Remove|sClear))"
)
_DELETIONS = ("compute/delete", "disks/delete", "vins/delete", "rg/delete")
_ON_SNAPSHOTS = ("compute/snapshotDelete", "compute/snapshotRollback")
_INTERRUPTIONS = ("compute/stop", "compute/pause", "compute/reboot")


class Call(NamedTuple):
    name: str
    form: Mapping[str, Any]

    @property
    def is_harmless(self) -> bool:
        return bool(_HARMLESS.fullmatch(self.name))

    @property
    def deletes(self) -> bool:
        return self.name in (*_DELETIONS, *_ON_SNAPSHOTS)


def effects_of(call: Call, entity: Entity, own: Effect, *, is_to_stop: bool) -> list[Effect]:
    """`own` is the deletion of the entity, which names it. `is_to_stop` says that the step asks for a stopped VM."""
    if call.name in _DELETIONS:
        return _of_deletion(call, entity, own)
    if call.name in _INTERRUPTIONS:
        is_asked_for = call.name == "compute/pause" or (call.name == "compute/stop" and is_to_stop)
        return [Effect("interrupts_guest", own.subject, entity.id, consent=None if is_asked_for else "allow_restart")]
    if call.name == "compute/diskDetach":
        return [Effect("detaches_disk", f"disk {call.form['diskId']}", entity.id, manager=own.manager)]
    if isinstance(entity, Compute) and call.name == "compute/netDetach":
        lost = (
            f"{each.net_type} {each.net_id}" for each in entity.interfaces if each.ip_address == call.form["ipAddr"]
        )
        subject = f"{next(lost, 'the network')} at {call.form['ipAddr']} from {own.subject}"
        return [Effect("detaches_network", subject, entity.id, manager=own.manager)]
    if isinstance(entity, Compute) and call.name in _ON_SNAPSHOTS:
        return _of_snapshot_call(call, entity, own)
    raise VmflowError(f"nobody has said what {call.name} destroys, so it is not sent")


def _of_deletion(call: Call, entity: Entity, own: Effect) -> list[Effect]:
    if call.form.get("force") or call.form.get("detach") or call.form.get("detachDisks") is False:
        raise VmflowError(f"{call.name} would take other things along, so it is not sent")
    is_final = call.form["permanently"]
    if isinstance(entity, Disk):
        users = tuple(User(f"the VM {name} (id {vm_id})", None, "active") for vm_id, name in entity.computes.items())
        own = replace(own, users=users)
        return [replace(own, type="destroys_data", consent="allow_data_loss") if is_final else own]
    if not isinstance(entity, Compute):
        return [own]
    effects = [own]
    if is_final:
        detail = "its boot disk" + " and its snapshots" * bool(entity.snap_sets)
        effects.append(replace(own, type="destroys_data", consent="allow_data_loss", detail=detail))
    if entity.live and entity.tech_status != "STOPPED":
        effects.append(Effect("interrupts_guest", own.subject, entity.id))
    return effects + [Effect("detaches_disk", f"disk {disk_id}", entity.id) for disk_id in entity.data_disks]


def _of_snapshot_call(call: Call, vm: Compute, own: Effect) -> list[Effect]:
    """What a rollback does to later snapshots and to disks attached since is not documented, so the worst is told."""
    if (snapshot := vm.snapshot(call.form["label"])) is None:
        return []
    if call.name == "compute/snapshotDelete":
        return [replace(_loss_of(snapshot, vm), ref=own.ref, is_ours=own.is_ours)]
    effects = []
    for disk in vm.disks:
        subject = own.subject if disk.type == "B" else f"disk {disk}"
        detail = f"all that was written since the snapshot {snapshot.label}"
        if disk.id not in snapshot.disks:
            effects.append(Effect("detaches_disk", f"disk {disk.id}", vm.id, detail="the platform may do so"))
            detail = "the snapshot lacks it, and the platform may discard it"
        others = (f"the VM {name} (id {vm_id})" for vm_id, name in disk.computes.items() if vm_id != str(vm.id))
        users = tuple(User(each, None, "active") for each in others)
        effects.append(Effect("destroys_data", subject, disk.id, consent="allow_data_loss", detail=detail, users=users))
    later = (each for each in vm.snap_sets if each.timestamp >= snapshot.timestamp and each != snapshot)
    return effects + [replace(_loss_of(each, vm), detail="the platform may drop later snapshots") for each in later]


def _loss_of(snapshot: SnapshotSet, vm: Compute) -> Effect:
    subject = f"snapshot {snapshot.label} of VM {vm.name}"
    return Effect("destroys_data", subject, (vm.id, snapshot.guid), consent="allow_data_loss")
