"""The writes to a VM's own disks: replacing them, deleting them with it, or freeing them so that they outlive it."""

from collections.abc import Iterator
from dataclasses import replace

from vmflow.core.errors import PlatformError, TransientError
from vmflow.core.gate import PlanOutdated
from vmflow.core.marks import FIRMWARE_UUID
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.diff.merge import merge_patch, overlaid
from vmflow.kube.effects.mounts import firmware_uuid, state_holder
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.disk.manifest import api_of, is_data_volume
from vmflow.kube.kinds.disk.resource import spare_of
from vmflow.kube.kinds.guest.manifest import cloud_init_prefix, owned_by
from vmflow.kube.kinds.guest.owner import GuestOwner
from vmflow.kube.kinds.guest.prerequisites import mounted_by
from vmflow.kube.kinds.vm.disks import belongs_to, disk_templates
from vmflow.kube.kinds.vm.plan import VmPlan
from vmflow.kube.kinds.vm.spec import DeleteOptions, KubevirtVmSpec
from vmflow.kube.objects import (
    DATA_VOLUMES,
    SECRETS,
    SNAPSHOT_CONTENTS,
    VMS,
    Object,
    annotations_of,
    dig,
    name_of,
    namespace_of,
    uid_of,
)
from vmflow.kube.ownership import owner_mark, ownership_of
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
        """KubeVirt makes a missing disk from its template, so that is stored first: as a clone of the disk's spare."""
        step, live = self._step, self._vm.live
        if live and plan.desired:
            await step.session.dry_run_patch(VMS, live, merge_patch(live, plan.desired))
        edited = {name_of(each): each for each in dig(plan.desired, "spec.dataVolumeTemplates", [])}
        for deletion in plan.disk_deletions:
            if (name := name_of(deletion.live)) in edited and deletion.replacement and not deletion.is_empty:
                made = await spare_of(step, name).fill(deletion.replacement)
                notes = {"annotations": annotations_of(made)} if annotations_of(made) else {}
                edited[name] = {**edited[name], "metadata": edited[name]["metadata"] | notes, "spec": made["spec"]}
        await self._vm.look()
        if uid_of(self._vm.live) != uid_of(live):
            raise PlanOutdated(f"{step.label}: somebody has {'made' if live is None else 'replaced'} it meanwhile")
        # KubeVirt refuses a template that no volume mounts, so those that come or go wait for the rest.
        stored = [edited.get(name_of(each), each) for each in dig(self._vm.live, "spec.dataVolumeTemplates", [])]
        await self._store_templates(stored or None)
        for deletion in self.replacements(plan):
            await step.delete(api_of(deletion.live), deletion)
        await self.wait_until_gone(plan.must_be_gone)
        for name in {name_of(each.live) for each in plan.disk_deletions if not each.is_empty}:
            if name not in map(name_of, stored):  # The VM, or its template, is yet to be stored.
                only_it = {"spec": {"dataVolumeTemplates": [edited[name]]}}
                await step.create(DATA_VOLUMES, disk_templates(only_it, step.spec.namespace)[name])
            await spare_of(step, name).finish()

    def removals(self, plan: VmPlan) -> Iterator[Delete]:
        """The VM, and the disks that an earlier one left behind with no owner to take them along."""
        live = self._vm.live
        if live:
            yield Delete(live, orphans=self.orphans, sparing=frozenset(map(uid_of, plan.kept)))
        for deletion in plan.disk_deletions:
            if not belongs_to(deletion.live, live):
                yield replace(deletion, on_behalf_of=uid_of(live or self._vm.leaving))

    async def remove(self, plan: VmPlan) -> None:
        if self._vm.live:
            await self._hand_secrets_to_snapshots(self._vm.live)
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
        released = [
            (disk, self._released(disk, live)) for disk in disks if belongs_to(disk, live) or state_holder(disk)
        ]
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

    def _released(self, disk: Object, vm: Object) -> Object:
        """It stays the pipeline's, as an orphan. TPM state is of use only to a VM with the same firmware UUID."""
        authority = self._step.gate.authority
        others = [owner for owner in dig(disk, "metadata.ownerReferences", []) if owner["uid"] != uid_of(vm)]
        disk = overlaid(disk, {"metadata": {"ownerReferences": others}})
        if state_holder(disk):
            disk = overlaid(disk, {"metadata": {"annotations": {FIRMWARE_UUID: firmware_uuid(vm)}}})
        ownership = ownership_of(vm, authority.owner)
        is_inherited = ownership.is_ours and not ownership_of(disk, authority.owner).manager
        return overlaid(disk, owner_mark(disk, ownership.mark)) if is_inherited else disk

    async def _hand_secrets_to_snapshots(self, vm: Object) -> None:
        """The VM's cloud-init Secrets go with it, and a restore would make it again without them."""
        cluster, namespace = self._step.session, namespace_of(vm)
        contents = cluster.store(SNAPSHOT_CONTENTS, namespace)
        await contents.sync_if_allowed()
        for content in list(contents.objects.values()):
            for api, name in mounted_by(dig(content, "spec.source.virtualMachine.spec.template", {})):
                if api is not SECRETS or not name.startswith(cloud_init_prefix(vm)):
                    continue
                secret = await cluster.fresh(SECRETS, namespace, name)
                if secret and belongs_to(secret, vm) and not belongs_to(secret, content):
                    await self._step.update(SECRETS, secret, owned_by(secret, content))

    async def _store_templates(self, templates: list[Object] | None) -> None:
        if (live := self._vm.live) and dig(live, "spec.dataVolumeTemplates") != templates:
            desired = overlaid(live, {"spec": {"dataVolumeTemplates": templates}})
            self._vm.live = await self._step.update(VMS, live, desired)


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
