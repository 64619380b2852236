"""Reading a VM, its guest and its disks, and waiting on what is read."""

from collections.abc import Awaitable, Callable

from vmflow.core.errors import NotReady, PlatformError
from vmflow.core.waiting import READY, Verdict
from vmflow.kube.api.objects import (
    CLAIMS,
    CLUSTER_INSTANCE_TYPES,
    DATA_VOLUMES,
    INSTANCE_TYPES,
    VMIS,
    VMS,
    Api,
    Object,
    dig,
    name_of,
    owner_uid,
    uid_of,
)
from vmflow.kube.api.store import Store
from vmflow.kube.causes.choosing import NEVER, ONCE, REPEATEDLY, Suspect
from vmflow.kube.kinds.disk.manifest import api_of
from vmflow.kube.kinds.disk.mounts import mounted_disks
from vmflow.kube.kinds.disk.sources import with_certificates, with_origin
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.kinds.guest.resource import GuestOwner
from vmflow.kube.kinds.vm.disks import disk_templates
from vmflow.kube.kinds.vm.live_changes import Size, size_of_new_type
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.kube.kinds.vm.status import SeenVm


class ObservedVm(GuestOwner[KubevirtVmSpec]):
    seen = SeenVm()
    _wanted: Object
    _leaving: Object | None = None
    """A VM of this name that is being deleted."""
    _restarted_from: str | None = None
    _new_type: Size | None = None
    _unplugged: frozenset[str] = frozenset()

    async def reread(self) -> None:
        # In this order: an empty queue followed by the old guest proves that no restart is under way.
        for api in (VMS, VMIS):
            await self.session.fresh(api, self.spec.namespace, self.spec.name)
        for disk in self.seen.disks.values():
            for part in filter(None, (disk.volume, disk.claim)):
                await self.session.fresh(api_of(part), self.spec.namespace, name_of(part))

    async def _observe_instance_types(self) -> None:
        """Only when the step changes the type of a running guest."""
        old, new = (dig(each, "spec.instancetype") for each in (self.live, self._wanted))
        if self.seen.has_guest and dig(old, "name") and dig(new, "name") not in (None, old["name"]):
            types = [await self._instance_type(matcher) for matcher in (old, {**old, **new})]
            self._new_type = size_of_new_type(*types)
            await self._look()

    async def _instance_type(self, matcher: Object) -> Object | None:
        is_local = (matcher.get("kind") or "").lower() in (INSTANCE_TYPES.kind.lower(), INSTANCE_TYPES.plural)
        api = INSTANCE_TYPES if is_local else CLUSTER_INSTANCE_TYPES
        try:
            return await self.session.read(api.path(self.spec.namespace, matcher["name"]))
        except PlatformError as error:
            if error.status != 403:
                raise
            return None

    async def _wait_for(self, judge: Callable[[SeenVm], Verdict]) -> None:
        async def check() -> Verdict:
            verdict = await self._judge(judge)
            return await self._with_disks(verdict) if self.seen.has_guest and not verdict.ready else verdict

        await self._wait(check)

    async def _with_disks(self, verdict: Verdict) -> Verdict:
        """A disk that is still being filled names the cause, unless the VM has a fault of its own."""
        disks = READY if verdict.state == "failed" else await self.disks_verdict()
        return verdict if disks.ready or (verdict.state, disks.state) == ("fault", "waiting") else disks

    def _suspects(self) -> list[Suspect]:
        """A guest that runs may only be slow to boot, and one that is to stop needs no disks."""
        objects = [each for each in (self.seen.vm, self.seen.vmi) if each]
        is_past_starting = dig(self.seen.vmi, "status.phase") == "Running" or self.seen.strategy == "Halted"
        own = Suspect(objects, NEVER if is_past_starting else REPEATEDLY if self.seen.vmi is None else ONCE)
        disks = {name: disk for name, disk in self.seen.disks.items() if disk.source and not disk.is_filled}
        return [*(disk.suspect(f"disk {name}: ") for name, disk in disks.items()), *([own] if objects else [])]

    async def _wait(self, check: Callable[[], Awaitable[Verdict]]) -> Verdict:
        news: list[tuple[Store, str | None]] = [(self._store(api), self.spec.name) for api in (VMS, VMIS)]
        news += [(self._store(api), name) for api in (DATA_VOLUMES, CLAIMS) for name in self.seen.disks]
        return await self.wait(check, news, self._suspects)

    async def _judge(self, judge: Callable[[SeenVm], Verdict]) -> Verdict:
        """The VM's watch and the guest's are not ordered against each other, so all but "not yet" is read again."""
        if self.live is None:
            raise NotReady(f"{self.label} does not exist; apply it first")
        await self._look()
        if judge(self.seen).state in ("ready", "failed"):
            for api in (VMS, VMIS):
                await self.session.fresh(api, self.spec.namespace, self.spec.name)
            await self._look()
        verdict = judge(self.seen)
        return (verdict.state != "failed" and await self.undone()) or verdict

    async def _look(self) -> None:
        expected = self.live or (self._leaving if self.spec.removes else None)
        vm = await self.session.cached(VMS, self.spec.namespace, self.spec.name)
        vm = vm if uid_of(vm) == uid_of(expected) else None
        vmi = await self.session.cached(VMIS, self.spec.namespace, self.spec.name)
        if vm and self.live:
            self.live = vm
        is_its_guest = vm is not None and owner_uid(vmi) == uid_of(vm)
        new_type = None if self._restarted_from else self._new_type
        disks = await self._disks(vm)
        self.seen = SeenVm(vm, vmi if is_its_guest else None, disks, self._restarted_from, new_type, self._unplugged)

    async def _disks(self, vm: Object | None) -> dict[str, SeenDisk]:
        manifests = (vm, self._wanted)
        names = {name for each in manifests for name in (*mounted_disks(each), *disk_templates(each, ""))}
        if not (names or self.spec.removes):
            return {}
        volumes, claims = self._store(DATA_VOLUMES), self._store(CLAIMS)
        must_see = dig(self._wanted, "spec.dataVolumeTemplates") or (self.spec.removes and names)
        # A removal must know of every disk that the VM owns, whatever its name.
        asked_for = () if self.spec.removes else names
        for store in (volumes, claims):
            if not await store.sync_if_allowed(*asked_for) and store.refusal == 403:
                if not must_see:
                    return {}
                await store.sync(*asked_for)
        names |= {name_of(disk) for store in (volumes, claims) for disk in store.owned_by(uid_of(vm))}
        disks = {name: SeenDisk(claims.get(name), volumes.get(name)) for name in names}
        for name, disk in disks.items():
            if not disk.is_filled:
                disks[name] = await with_certificates(
                    self.session, self.spec.namespace, await with_origin(self.session, disk, disk.source)
                )
        return disks

    def _store(self, api: Api) -> Store:
        return self.session.store(api, self.spec.namespace)
