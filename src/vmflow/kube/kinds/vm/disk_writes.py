"""The writes to a VM's own disks: replacing them, deleting them with it, or freeing them so that they outlive it."""

from collections.abc import Iterator
from dataclasses import replace

from vmflow.core.errors import PlatformError, TransientError
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.diff.merge import merge_patch, overlaid
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.disk.dry_run import dry_run_replacement
from vmflow.kube.kinds.disk.manifest import api_of, is_data_volume
from vmflow.kube.kinds.guest.owner import GuestOwner
from vmflow.kube.kinds.vm.disks import belongs_to
from vmflow.kube.kinds.vm.plan import VmPlan
from vmflow.kube.kinds.vm.spec import DeleteOptions, KubevirtVmSpec
from vmflow.kube.objects import DATA_VOLUMES, VMS, Object, dig, name_of, uid_of
from vmflow.kube.resource import KubeResource


class DiskWrites:
    def __init__(self, step: KubeResource[KubevirtVmSpec], vm: GuestOwner) -> None:
        self._step = step
        self._vm = vm
        self._options = step.spec.delete_options or DeleteOptions()

    @property
    def orphans(self) -> bool:
        return self._options.propagationPolicy == "Orphan"

    def replacements(self, plan: VmPlan) -> list[Delete]:
        return [replace(each, on_behalf_of=uid_of(self._vm.live)) for each in plan.disk_deletions]

    async def replace(self, plan: VmPlan) -> None:
        """KubeVirt makes a missing disk from its template, so that is stored first."""
        cluster, live = self._step.session, self._vm.live
        for deletion in plan.disk_deletions:
            await dry_run_replacement(cluster, deletion, [])
        if live and plan.desired:
            await cluster.dry_run_patch(VMS, live, merge_patch(live, plan.desired))
        # KubeVirt refuses a template that no volume mounts, so those that come or go wait for the rest.
        edited = {name_of(each): each for each in dig(plan.desired, "spec.dataVolumeTemplates", [])}
        stored = dig(live, "spec.dataVolumeTemplates", [])
        await self._store_templates([edited.get(name_of(each), each) for each in stored] or None)
        for deletion in self.replacements(plan):
            await self._step.delete(api_of(deletion.live), deletion)
        await self.wait_until_gone(plan.must_be_gone)

    def removals(self, plan: VmPlan) -> Iterator[Delete]:
        """The VM, and the disks that an earlier one left behind with no owner to take them along."""
        live = self._vm.live
        if live:
            yield Delete(live, orphans=self.orphans, sparing=frozenset(map(uid_of, plan.kept)))
        for deletion in plan.disk_deletions:
            if not belongs_to(deletion.live, live):
                yield replace(deletion, on_behalf_of=uid_of(live or self._vm.leaving))

    async def remove(self, plan: VmPlan) -> None:
        await self.release(plan.kept)
        for deletion in list(self.removals(plan)):
            if deletion.live is self._vm.live:
                options = self._options.model_dump(exclude={"preconditions"}, exclude_none=True)
                await self._step.delete(VMS, deletion, **options)
                self._vm.was_deleted()
            else:
                await self._step.delete(api_of(deletion.live), deletion)

    async def wait_until_gone(self, disks: list[Object]) -> None:
        for disk in disks:
            await self._step.watch.until_gone(api_of(disk), disk)

    async def release(self, disks: list[Object]) -> None:
        """Take the VM off the owners of these DataVolumes and claims. If one cannot be freed, nothing is changed."""
        step, live = self._step, self._vm.live
        if live is None or not disks:
            return
        released = [(disk, _without_owner(disk, live)) for disk in disks if belongs_to(disk, live)]
        is_frozen = [await _is_frozen(step.session, disk, desired) for disk, desired in released]
        # KubeVirt adopts any ownerless DataVolume that a template names, so the templates go first.
        await self._store_templates(None)
        for (disk, desired), frozen in zip(released, is_frozen, strict=True):
            if frozen:
                await step.delete(DATA_VOLUMES, Delete(disk, orphans=True))
                await step.watch.until_gone(DATA_VOLUMES, disk)
                step.notes.append(
                    f"the disk {name_of(disk)} stays as a bare claim, since CDI takes no edit of its DataVolume"
                )
            else:
                await step.update(api_of(disk), disk, desired)

    async def _store_templates(self, templates: list[Object] | None) -> None:
        if (live := self._vm.live) and dig(live, "spec.dataVolumeTemplates") != templates:
            desired = overlaid(live, {"spec": {"dataVolumeTemplates": templates}})
            self._vm.live = await self._step.update(VMS, live, desired)


def _without_owner(disk: Object, vm: Object) -> Object:
    others = [owner for owner in disk["metadata"]["ownerReferences"] if owner["uid"] != uid_of(vm)]
    return overlaid(disk, {"metadata": {"ownerReferences": others}})


async def _is_frozen(cluster: Cluster, disk: Object, desired: Object) -> bool:
    """CDI refuses every edit of a clone whose source is out of reach, and still lets it go without its claim."""
    try:
        await cluster.dry_run_patch(api_of(disk), disk, merge_patch(disk, desired))
    except TransientError:
        raise
    except PlatformError as error:
        if is_data_volume(disk) and dig(disk, "status.phase") == "Succeeded" and error.status != 403:
            return True
        raise PlatformError(
            f"the disk {name_of(disk)} cannot be freed from the VM, so nothing was changed: {error}", error.status
        ) from None
    return False
