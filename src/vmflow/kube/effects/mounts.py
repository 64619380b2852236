"""Which disks a guest or a pod mounts, and what else the gate reads off a VM. No I/O."""

import json
import math

from vmflow.core.marks import RESTORING
from vmflow.kube.objects import VM_POOLS, VMI_SETS, VMS, Object, annotations_of, dig

RESTORE_MARK = "restore.kubevirt.io/name"
STATE_FOR = "persistent-state-for"
"""The label by which KubeVirt finds the claim with a VM's TPM or EFI state. No spec lists that claim."""
_PERSISTENT = ("dataVolume.name", "persistentVolumeClaim.claimName")
_ANY_MOUNT = (*_PERSISTENT, "ephemeral.persistentVolumeClaim.claimName", "memoryDump.claimName")
_VOLUMES = ("spec.volumes", "spec.template.spec.volumes", "spec.virtualMachineTemplate.spec.template.spec.volumes")


def claims_mounted_by(obj: Object) -> list[str]:
    """Of a pod, a guest, a VM, or the template of a set or a pool."""
    volumes = (volume for path in _VOLUMES for volume in dig(obj, path, []))
    return [name for volume in volumes for path in _ANY_MOUNT if (name := dig(volume, path))]


def persistent_disks(owner: Object | None) -> dict[str, str]:
    """For each entry of a template that has one, the name of its claim."""
    volumes = dig(owner, "spec.template.spec.volumes", [])
    return {volume["name"]: name for volume in volumes for path in _PERSISTENT if (name := dig(volume, path))}


def boot_entry(vm: Object) -> str | None:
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


def writable_disks(obj: Object | None) -> set[str]:
    """The claims that a VM's, a set's or a bare guest writes to, and expects to have to itself."""
    guest = dig(obj, "spec.template.spec") or dig(obj, "spec", {})
    devices = {each.get("name"): each for each in dig(guest, "domain.devices.disks", [])}

    def is_shared(volume: Object) -> bool:
        device = devices.get(volume.get("name"), {})
        flags = ("shareable", "disk.readonly", "lun.readonly")
        return (
            "cdrom" in device
            or any(dig(device, each) for each in flags)
            or dig(volume, "persistentVolumeClaim.readOnly", False)
        )

    volumes = (volume for volume in dig(guest, "volumes", []) if not is_shared(volume))
    return {name for volume in volumes for path in _PERSISTENT if (name := dig(volume, path))}


def state_holder(claim: Object) -> list[str]:
    """The name of the VM whose TPM or EFI state this is, as a key for a store's index."""
    return list(filter(None, [dig(claim, "metadata.labels", {}).get(STATE_FOR)]))


def asks_for_state(vm: Object | None) -> bool:
    """By its own spec. A preference can ask too."""
    domain = dig(vm, "spec.template.spec.domain")
    return bool(dig(domain, "devices.tpm.persistent") or dig(domain, "firmware.bootloader.efi.persistent"))


def firmware_uuid(vm: Object | None) -> str:
    return str(dig(vm, "spec.template.spec.domain.firmware.uuid", ""))


def has_guests(obj: Object) -> bool:
    if obj["kind"] == VMS.kind:
        return (
            bool(dig(obj, "status.created"))
            or dig(obj, "spec.runStrategy") == "Always"
            or dig(obj, "spec.running", False)
        )
    return obj["kind"] in (VMI_SETS.kind, VM_POOLS.kind) and bool(dig(obj, "spec.replicas", 1))


def is_about_to_start(vm: Object) -> bool:
    """These strategies start a new VM once, and then say nothing of whether it runs."""
    is_new = dig(vm, "status.printableStatus") in (None, "Provisioning", "WaitingForVolumeBinding", "Starting")
    return is_new and dig(vm, "spec.runStrategy") in ("RerunOnFailure", "Once")


def snapshot_being_restored(vm: Object | None) -> str | None:
    try:
        name: str | None = dig(json.loads(annotations_of(vm).get(RESTORING, "null")), "snapshot")
    except ValueError:
        return None
    return name
