"""What KubeVirt does to a VM's disks once a VirtualMachineRestore exists, whichever step makes it."""

from collections.abc import Container
from dataclasses import replace

from vmflow.core.effects import Effect
from vmflow.core.refs import Ref
from vmflow.kube.effects.dependents import Dependents
from vmflow.kube.effects.mounts import persistent_disks
from vmflow.kube.effects.prerequisites import lacking_for
from vmflow.kube.effects.writes import Create
from vmflow.kube.objects import (
    CLAIMS,
    DATA_VOLUMES,
    SNAPSHOT_CONTENTS,
    SNAPSHOTS,
    VMS,
    VOLUME_SNAPSHOTS,
    Object,
    dig,
    name_of,
    uid_of,
)
from vmflow.kube.ownership import ref_for


def template_names(vm: Object | None) -> list[str]:
    return [name_of(template) for template in dig(vm, "spec.dataVolumeTemplates", [])]


async def effects_of_restore(write: Create, around: Dependents, expected: Container[Ref]) -> list[Effect]:
    spec = dig(write.manifest, "spec", {})
    name, is_in_place = spec.get("virtualMachineSnapshotName", ""), spec.get("volumeRestorePolicy") == "InPlace"
    vm, snapshot = (
        (await around.store(VMS)).get(dig(spec, "target.name", "")),
        (await around.store(SNAPSHOTS)).get(name),
    )
    content = (await around.store(SNAPSHOT_CONTENTS)).get(dig(snapshot, "status.virtualMachineSnapshotContentName", ""))
    # A snapshot that is yet to be taken, or may not be read, is presumed to be of the VM as it is.
    then = dig(content, "spec.source.virtualMachine", vm)
    backups = {name_of(each["persistentVolumeClaim"]): each for each in dig(content, "spec.volumeBackups", [])}
    restored = list(backups if content else persistent_disks(vm).values())

    # Under another policy the restored disks get new names, and the old ones of templates are deleted.
    replaced = [each for each in restored if is_in_place or each in template_names(vm)]
    dropped = [each for each in template_names(vm) if each not in template_names(then)]
    details = dict.fromkeys(replaced, f"all that was written since the snapshot {name}")
    details |= {} if write.keeps_templates_disks else dict.fromkeys(dropped, f"the snapshot {name} has no such disk")
    effects = []
    for disk, detail in details.items():
        if effect := await _loss_of(disk, vm, around):
            lacking = (
                await lacking_for(_claim_from(backups[disk], around), around, expected) if disk in backups else None
            )
            effects.append(replace(effect, detail=detail, lacking=lacking))
    staying = {*persistent_disks(then).values()} - (set() if is_in_place else {*restored})
    detached = [each for each in persistent_disks(vm).values() if each not in staying and each not in details]
    return effects + [Effect("detaches_disk", f"disk {around.namespace}/{each}", uid_of(vm)) for each in detached]


async def _loss_of(disk: str, vm: Object | None, around: Dependents) -> Effect | None:
    claim, volume = (await around.store(CLAIMS)).get(disk), (await around.store(DATA_VOLUMES)).get(disk)
    if claim is None and (await around.store(CLAIMS)).refusal is None:
        return None
    ref = ref_for(CLAIMS.kind, around.namespace, disk)
    users = await around.users_of(disk, {uid_of(each) for each in (vm, claim, volume) if each})
    return Effect("destroys_data", f"disk {ref}", uid_of(claim), ref=ref, consent="allow_data_loss", users=tuple(users))


def _claim_from(backup: Object, around: Dependents) -> Object:
    source = {"kind": VOLUME_SNAPSHOTS.kind, "name": backup.get("volumeSnapshotName", "")}
    spec = {
        "storageClassName": dig(backup, "persistentVolumeClaim.spec.storageClassName") or None,
        "dataSource": source,
    }
    return {"kind": CLAIMS.kind, "metadata": {"namespace": around.namespace}, "spec": spec}
