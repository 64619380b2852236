"""What storing a VM or a replica set takes away from its guests, and which disks it takes from others."""

import re
from collections.abc import Container
from dataclasses import replace

from vmflow.core.effects import Consent, Effect
from vmflow.core.refs import Ref
from vmflow.kube.diff.merge import by_name
from vmflow.kube.effects.dependents import Dependents
from vmflow.kube.effects.mounts import (
    RESTORE_MARK,
    asks_for_state,
    boot_entry,
    firmware_uuid,
    persistent_disks,
    state_holder,
    writable_disks,
)
from vmflow.kube.effects.restores import template_names
from vmflow.kube.effects.writes import Create, Update, Write
from vmflow.kube.objects import CLAIMS, VMI_SETS, VMS, Object, annotations_of, dig, name_of, namespace_of, uid_of
from vmflow.kube.ownership import ref_for, ref_of

_NAMED_BY_A_RESTORE = re.compile(r"restore-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}-.+")
_GUEST = "spec.template.spec"


async def detachments(live: Object, desired: Object, around: Dependents, expected: Container[Ref]) -> list[Effect]:
    return [
        *await _disks(live, desired, around, expected),
        *_networks(live, desired),
        *await _state(live, desired, around),
    ]


async def _disks(live: Object, desired: Object, around: Dependents, expected: Container[Ref]) -> list[Effect]:
    before, after = persistent_disks(live), persistent_disks(desired)
    staying = by_name(dig(desired, f"{_GUEST}.volumes", [])) or {}
    boots_from = boot_entry(live) if live["kind"] == VMS.kind else None
    effects = []
    for volume in dig(live, f"{_GUEST}.volumes", []):
        entry, name = volume["name"], before.get(volume["name"])
        if name in after.values() if name else entry in staying:
            continue
        detail, lacking = "", None
        if name and entry in after and await _is_restored(name, around):
            detail = f"a restore put it there, and the guest would get {after[entry]} instead"
        elif entry == boots_from and entry not in (after if name else staying):
            detail = "the VM boots from it"
        if (new := after.get(entry)) and new not in template_names(desired):
            is_expected = ref_for(CLAIMS.kind, around.namespace, new) in expected
            lacking = None if is_expected or await around.disk(new) else f"there is no disk {new}"
        subject = f"disk {namespace_of(live)}/{name}" if name else f"disk {entry} of {_name(live)}"
        consent: Consent | None = "allow_data_loss" if detail else None
        effects.append(Effect("detaches_disk", subject, uid_of(live), consent=consent, detail=detail, lacking=lacking))
    return effects


async def _is_restored(name: str, around: Dependents) -> bool:
    parts = await around.disk(name)
    return bool(_NAMED_BY_A_RESTORE.fullmatch(name)) or any(RESTORE_MARK in annotations_of(part) for part in parts)


def _networks(live: Object, desired: Object) -> list[Effect]:
    lost = [each for each in _connections(live) if each not in _connections(desired)]
    return [Effect("detaches_network", f"{each} from {_name(live)}", uid_of(live)) for each in lost]


def _connections(owner: Object) -> list[str]:
    """A guest with no interface is given one on the pod network."""
    guest = dig(owner, _GUEST, {})
    interfaces = dig(guest, "domain.devices.interfaces", [])
    absent = {each.get("name") for each in interfaces if each.get("state") == "absent"}
    networks = [each for each in dig(guest, "networks", []) if each.get("name") not in absent]
    if not interfaces and not networks:
        networks = [{"pod": {}}] * dig(guest, "domain.devices.autoattachPodInterface", True)
    names = (
        "the pod network" if "pod" in each else f"network {dig(each, 'multus.networkName') or each.get('name')}"
        for each in networks
    )
    return list(dict.fromkeys(names))


async def _state(live: Object, desired: Object, around: Dependents) -> list[Effect]:
    """The state is filed under the firmware's UUID, so that a guest with another starts with an empty TPM."""
    is_cut_off = firmware_uuid(desired) != firmware_uuid(live) or asks_for_state(live) > asks_for_state(desired)
    if not is_cut_off or live["kind"] != VMS.kind:
        return []
    detail = "the VM's TPM or EFI state, which the guest would no longer find"
    return [
        Effect("detaches_disk", f"disk {ref_of(claim)}", uid_of(live), consent="allow_data_loss", detail=detail)
        for claim in (await around.store(CLAIMS)).under(state_holder, name_of(live))
    ]


def disks_taken_by(write: Write) -> list[Ref]:
    """Those that a VM or a set newly writes to, or names in a template: KubeVirt makes it the owner of such a one."""
    if not isinstance(write, Create | Update):
        return []
    live, desired = _before_and_after(write)
    if desired["kind"] not in (VMS.kind, VMI_SETS.kind):
        return []
    names = _new_templates(live, desired) | writable_disks(desired) - writable_disks(live)
    return [ref_for(CLAIMS.kind, namespace_of(desired), name) for name in sorted(names)]


async def takings(write: Create | Update, around: Dependents, pipeline: str | None) -> list[Effect]:
    """Only where somebody stands in the way."""
    live, desired = _before_and_after(write)
    effects = []
    for name in (disk.name for disk in disks_taken_by(write)):
        effect = Effect("takes_disk", f"disk {around.namespace}/{name}", None)
        effect = replace(effect, users=tuple(await around.writers_of(name, ref_of(desired))))
        if name in _new_templates(live, desired) and (parts := await around.disk(name)):
            effect = replace(effect, manager=(await around.ownership(parts[0], pipeline, [uid_of(live)])).manager)
        if effect.users or effect.manager:
            effects.append(effect)
    return effects


def _before_and_after(write: Create | Update) -> tuple[Object | None, Object]:
    return (None, write.manifest) if isinstance(write, Create) else (write.live, write.desired)


def _new_templates(live: Object | None, desired: Object) -> set[str]:
    return {*template_names(desired)} - {*template_names(live)}


def _name(owner: Object) -> str:
    return f"{owner['kind']} {ref_of(owner)}"
