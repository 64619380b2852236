"""What each call to a DECORT controller destroys, detaches or interrupts. No I/O."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from vmflow.core.effects import Effect, User
from vmflow.core.errors import VmflowError
from vmflow.decort.api.records import Compute, Disk, Entity

_HARMLESS = re.compile(
    r"(kvmx86|kvmppc|disks|rg)/create|vins/(createInRG|natRule(Add|Del))|disks/resize2|rg/(restore|enable)"
    r"|compute/(restore|enable|update|start|resume|resize|diskAttach|net(Attach|Detach)|pfw(Add|Del)|tag(Add|Remove)"
    r"|affinityLabel(Set|Remove)|(affinity|antiAffinity)Rule(Add|Remove|sClear))"
)
_DELETIONS = ("compute/delete", "disks/delete", "vins/delete", "rg/delete")
_INTERRUPTIONS = ("compute/stop", "compute/pause", "compute/reboot")


class Call(NamedTuple):
    name: str
    form: Mapping[str, Any]

    @property
    def is_harmless(self) -> bool:
        return bool(_HARMLESS.fullmatch(self.name))

    @property
    def deletes(self) -> bool:
        return self.name in _DELETIONS


def effects_of(call: Call, entity: Entity, own: Effect, *, is_to_stop: bool) -> list[Effect]:
    """`own` is the deletion of the entity, which names it. `is_to_stop` says that the step asks for a stopped VM."""
    if call.deletes:
        return _of_deletion(call, entity, own)
    if call.name in _INTERRUPTIONS:
        is_asked_for = call.name == "compute/pause" or (call.name == "compute/stop" and is_to_stop)
        return [Effect("interrupts_guest", own.subject, entity.id, consent=None if is_asked_for else "allow_restart")]
    if call.name == "compute/diskDetach":
        return [Effect("detaches_disk", f"disk {call.form['diskId']}", entity.id)]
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
        effects.append(replace(own, type="destroys_data", consent="allow_data_loss", detail="its boot disk"))
    if entity.live and entity.tech_status != "STOPPED":
        effects.append(Effect("interrupts_guest", own.subject, entity.id))
    return effects + [Effect("detaches_disk", f"disk {disk_id}", entity.id) for disk_id in entity.data_disks]
