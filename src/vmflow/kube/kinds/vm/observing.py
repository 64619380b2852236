"""Reading a VM, its guest and its disks, and waiting on what is read."""

from collections.abc import Awaitable, Callable

from vmflow.core.errors import NotReady
from vmflow.core.waiting import Verdict
from vmflow.kube.api.objects import CLAIMS, DATA_VOLUMES, VMIS, VMS, Api, Object, dig, name_of, owner_uid, uid_of
from vmflow.kube.api.store import Store
from vmflow.kube.kinds.disk.certificates import with_certificates
from vmflow.kube.kinds.disk.manifest import api_of
from vmflow.kube.kinds.disk.mounts import mounted_disks
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.kinds.guest.resource import GuestOwner
from vmflow.kube.kinds.vm.disks import disk_templates
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.kube.kinds.vm.status import SeenVm


class ObservedVm(GuestOwner[KubevirtVmSpec]):
    seen = SeenVm()
    _wanted: Object
    _leaving: Object | None = None
    """A VM of this name that is being deleted."""
    _restarted_from: str | None = None

    async def reread(self) -> None:
        # In this order: an empty queue followed by the old guest proves that no restart is under way.
        for api in (VMS, VMIS):
            await self.session.fresh(api, self.spec.namespace, self.spec.name)
        for disk in self.seen.disks.values():
            for part in filter(None, (disk.volume, disk.claim)):
                await self.session.fresh(api_of(part), self.spec.namespace, name_of(part))

    async def _wait_for(self, judge: Callable[[SeenVm], Verdict]) -> None:
        await self._wait(lambda: self._judge(judge))

    async def _wait(self, check: Callable[[], Awaitable[Verdict]]) -> Verdict:
        news: list[tuple[Store, str | None]] = [(self._store(api), self.spec.name) for api in (VMS, VMIS)]
        news += [(self._store(api), name) for api in (DATA_VOLUMES, CLAIMS) for name in self.seen.disks]
        return await self.wait(check, news)

    async def _judge(self, judge: Callable[[SeenVm], Verdict]) -> Verdict:
        """The VM's watch and the guest's are not ordered against each other, so all but "not yet" is read again."""
        if self.live is None:
            raise NotReady(f"{self.label} does not exist; apply it first")
        await self._look()
        if judge(self.seen).state in ("ready", "failed"):
            for api in (VMS, VMIS):
                await self.session.fresh(api, self.spec.namespace, self.spec.name)
            await self._look()
        return judge(self.seen)

    async def _look(self) -> None:
        expected = self.live or (self._leaving if self.spec.removes else None)
        vm = await self.session.cached(VMS, self.spec.namespace, self.spec.name)
        vm = vm if uid_of(vm) == uid_of(expected) else None
        vmi = await self.session.cached(VMIS, self.spec.namespace, self.spec.name)
        if vm and self.live:
            self.live = vm
        is_its_guest = vm is not None and owner_uid(vmi) == uid_of(vm)
        self.seen = SeenVm(vm, vmi if is_its_guest else None, await self._disks(vm), self._restarted_from)

    async def _disks(self, vm: Object | None) -> dict[str, SeenDisk]:
        manifests = (vm, self._wanted)
        names = {name for each in manifests for name in (*mounted_disks(each), *disk_templates(each, ""))}
        if not (names or self.spec.removes):
            return {}
        volumes, claims = self._store(DATA_VOLUMES), self._store(CLAIMS)
        must_see = dig(self._wanted, "spec.dataVolumeTemplates") or (self.spec.removes and names)
        for store in (volumes, claims):
            if not await store.sync_if_allowed() and store.refusal == 403:
                if not must_see:
                    return {}
                await store.sync()
        names |= {name_of(disk) for store in (volumes, claims) for disk in store.owned_by(uid_of(vm))}
        disks = {name: SeenDisk(claims.get(name), volumes.get(name)) for name in names}
        return {name: await with_certificates(self.session, self.spec.namespace, disk) for name, disk in disks.items()}

    def _store(self, api: Api) -> Store:
        return self.session.store(api, self.spec.namespace)
