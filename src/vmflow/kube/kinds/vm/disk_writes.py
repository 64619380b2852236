"""The writes that free a VM's disks from it, so that the garbage collector leaves them when it goes."""

from typing import Any

from vmflow.core.errors import PlatformError, TransientError
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.merge import merge_patch, overlaid
from vmflow.kube.api.objects import DATA_VOLUMES, VMS, Object, dig, name_of, uid_of
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.disk.manifest import api_of, is_data_volume
from vmflow.kube.kinds.guest.resource import GuestOwner
from vmflow.kube.kinds.vm.disks import belongs_to


async def store_templates(vm: GuestOwner[Any], templates: list[Object] | None) -> None:
    if vm.live and dig(vm.live, "spec.dataVolumeTemplates") != templates:
        vm.live = await vm.update(VMS, vm.live, overlaid(vm.live, {"spec": {"dataVolumeTemplates": templates}}))


async def release_disks(vm: GuestOwner[Any], disks: list[Object]) -> None:
    """Take the VM off the owners of these DataVolumes and claims. If one cannot be freed, nothing is changed."""
    if vm.live is None or not disks:
        return
    released = [(disk, _without_owner(disk, vm.live)) for disk in disks if belongs_to(disk, vm.live)]
    is_frozen = [await _is_frozen(vm.session, disk, target) for disk, target in released]
    # KubeVirt adopts any ownerless DataVolume that a template names, so the templates go first.
    await store_templates(vm, None)
    for (disk, target), frozen in zip(released, is_frozen, strict=True):
        if frozen:
            await vm.delete(DATA_VOLUMES, Delete(disk, orphans=True))
            await vm.wait_until_gone(DATA_VOLUMES, disk)
            vm.notes.append(
                f"the disk {name_of(disk)} stays as a bare claim, since CDI takes no edit of its DataVolume"
            )
        else:
            await vm.update(api_of(disk), disk, target)


def _without_owner(disk: Object, vm: Object) -> Object:
    others = [owner for owner in disk["metadata"]["ownerReferences"] if owner["uid"] != uid_of(vm)]
    return overlaid(disk, {"metadata": {"ownerReferences": others}})


async def _is_frozen(cluster: Cluster, disk: Object, target: Object) -> bool:
    """CDI refuses every edit of a clone whose source is out of reach, and still lets it go without its claim."""
    try:
        await cluster.rehearse_patch(api_of(disk), disk, merge_patch(disk, target))
    except TransientError:
        raise
    except PlatformError as error:
        if is_data_volume(disk) and dig(disk, "status.phase") == "Succeeded" and error.status != 403:
            return True
        raise PlatformError(
            f"the disk {name_of(disk)} cannot be freed from the VM, so nothing was changed: {error}", error.status
        ) from None
    return False
