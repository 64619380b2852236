"""Which disks a guest or a pod mounts, and what an edit of a template takes away from it. No I/O."""

import math
import re
from collections.abc import Callable, Iterator

from vmflow.core.effects import Effect
from vmflow.kube.objects import VMS, Object, annotations_of, dig, namespace_of, uid_of

RESTORE_MARK = "restore.kubevirt.io/name"
_NAMED_BY_A_RESTORE = re.compile(r"restore-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}-.+")
_PERSISTENT = ("dataVolume.name", "persistentVolumeClaim.claimName")
_ANY_MOUNT = (*_PERSISTENT, "ephemeral.persistentVolumeClaim.claimName", "memoryDump.claimName")
_VOLUMES = ("spec.volumes", "spec.template.spec.volumes", "spec.virtualMachineTemplate.spec.template.spec.volumes")


def claims_mounted_by(obj: Object) -> list[str]:
    """Of a pod, a guest, a VM, or the template of a set or a pool."""
    volumes = (volume for path in _VOLUMES for volume in dig(obj, path, []))
    return [name for volume in volumes for path in _ANY_MOUNT if (name := dig(volume, path))]


def detachments(live: Object, desired: Object, parts_of: Callable[[str], list[Object]]) -> Iterator[Effect]:
    """`parts_of` gives the DataVolume and the claim of a disk, as far as they can be read."""
    before, after = persistent_disks(live), persistent_disks(desired)
    boot_entry = _boot_entry(live) if live["kind"] == VMS.kind else None
    for entry, name in before.items():
        if name in after.values():
            continue
        is_restored = _NAMED_BY_A_RESTORE.fullmatch(name) or any(
            RESTORE_MARK in annotations_of(part) for part in parts_of(name)
        )
        detail = ""
        if is_restored and entry in after:
            detail = f"a restore put it there, and the guest would get {after[entry]} instead"
        elif entry == boot_entry and entry not in after:
            detail = "the VM boots from it"
        subject = f"disk {namespace_of(live)}/{name}"
        yield Effect(
            "detaches_disk", subject, uid_of(live), consent="allow_data_loss" if detail else None, detail=detail
        )


def persistent_disks(owner: Object | None) -> dict[str, str]:
    """For each entry of a template that has one, the name of its claim."""
    volumes = dig(owner, "spec.template.spec.volumes", [])
    return {volume["name"]: name for volume in volumes for path in _PERSISTENT if (name := dig(volume, path))}


def _boot_entry(vm: Object) -> str | None:
    """The lowest boot order, or else the first disk. An installer's CD-ROM and cloud-init's disk do not count."""
    volumes = {volume["name"]: volume for volume in dig(vm, "spec.template.spec.volumes", [])}
    disks = {disk["name"]: disk for disk in dig(vm, "spec.template.spec.domain.devices.disks", [])}
    # KubeVirt adds a disk for each volume that has none.
    candidates = [
        name
        for name in {**disks, **volumes}
        if "cdrom" not in disks.get(name, {})
        and any(dig(volumes.get(name), path) for path in (*_ANY_MOUNT, "containerDisk", "hostDisk"))
    ]
    return min(candidates, key=lambda name: dig(disks.get(name), "bootOrder") or math.inf, default=None)
