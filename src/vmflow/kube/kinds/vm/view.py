"""Reading a VM, its guest and its disks, and waiting on what is read."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from vmflow.core.errors import NotReady, PlatformError
from vmflow.core.waiting import READY, Verdict
from vmflow.kube.abilities import Abilities, abilities_of
from vmflow.kube.api.store import Store
from vmflow.kube.causes.choosing import NEVER, REPEATEDLY, TWICE, Related
from vmflow.kube.effects.mounts import asks_for_state, claims_mounted_by, state_holder
from vmflow.kube.kinds.disk.manifest import api_of, spare_name
from vmflow.kube.kinds.disk.mounts import mounted_disks
from vmflow.kube.kinds.disk.sources import with_certificates, with_origin
from vmflow.kube.kinds.disk.status import SeenDisk, seen_in
from vmflow.kube.kinds.guest.owner import GuestMemory, GuestOwner
from vmflow.kube.kinds.snapshot.taking import state_claims
from vmflow.kube.kinds.vm.disks import disk_templates
from vmflow.kube.kinds.vm.live_changes import Size, size_of_new_type
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.kube.kinds.vm.status import SeenVm
from vmflow.kube.objects import (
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
from vmflow.kube.resource import KubeResource


@dataclass(kw_only=True)
class VmMemory(GuestMemory):
    restarted_from: str | None = None
    """The UID of the guest that this run has asked to restart."""
    was_down: bool = False
    """It was to be restarted and had no guest, so any guest is a new one."""
    restart_is_pending: bool | None = None
    """KubeVirt's own word, once a wait has heard it."""
    new_type: Size | None = None
    unplugged: frozenset[str] = frozenset()
    older_disks: frozenset[str] = frozenset()
    """The disks that were there before this run created the VM."""
    going: list[Object] = field(default_factory=list)
    """The disks that go with the VM. Once it is gone, nothing says that they were its own."""
    waits_for_filling: bool = False
    snapshot: str | None = None
    """The one to take before a restart. It is named beforehand, so that an attempt after a lost reply finds it."""
    has_snapshot: bool = False
    good_volumes: list[Object] = field(default_factory=list)
    """Of the guest that ran then. Its cloud-init is only named here, and held in the process."""


class VmView:
    def __init__(self, step: KubeResource[KubevirtVmSpec], owner: GuestOwner, memory: VmMemory) -> None:
        self.seen = SeenVm()
        self.wanted: Object = {}
        self.owner = owner
        self._step = step
        self._spec = step.spec
        self._cluster = step.session
        self._memory = memory

    async def reread(self) -> None:
        # In this order: an empty queue followed by the old guest proves that no restart is under way.
        for api in (VMS, VMIS):
            await self._cluster.fresh(api, self._spec.namespace, self._spec.name)
        for disk in self.seen.disks.values():
            for part in filter(None, (disk.volume, disk.claim)):
                await self._cluster.fresh(api_of(part), self._spec.namespace, name_of(part))

    async def observe_instance_types(self) -> None:
        """Only when the step changes the type of a running guest."""
        old, new = (dig(each, "spec.instancetype") for each in (self.owner.live, self.wanted))
        if self.seen.has_guest and dig(old, "name") and dig(new, "name") not in (None, old["name"]):
            types = [await self._instance_type(matcher) for matcher in (old, {**old, **new})]
            self._memory.new_type = size_of_new_type(*types)
            await self.look()

    async def _instance_type(self, matcher: Object) -> Object | None:
        is_local = (matcher.get("kind") or "").lower() in (INSTANCE_TYPES.kind.lower(), INSTANCE_TYPES.plural)
        api = INSTANCE_TYPES if is_local else CLUSTER_INSTANCE_TYPES
        try:
            return await self._cluster.read(api.path(self._spec.namespace, matcher["name"]))
        except PlatformError as error:
            if error.status != 403:
                raise
            return None

    async def wait_for(self, judge: Callable[[SeenVm], Verdict]) -> None:
        async def check() -> Verdict:
            verdict = await self.judge(judge)
            return await self.with_disks(verdict) if self.seen.has_guest and not verdict.ready else verdict

        await self.wait(check)

    async def with_disks(self, verdict: Verdict) -> Verdict:
        """A disk that is still being filled names the cause, unless the VM has a fault of its own."""
        disks = READY if verdict.state == "failed" else await self.owner.disks_verdict()
        return verdict if disks.ready or (verdict.state, disks.state) == ("fault", "waiting") else disks

    def _related(self) -> list[Related]:
        """A guest that runs may only be slow to boot, and one that is to stop needs no disks."""
        objects = [each for each in (self.seen.vm, self.seen.vmi) if each]
        is_past_starting = dig(self.seen.vmi, "status.phase") == "Running" or self.seen.strategy == "Halted"
        own = Related(objects, NEVER if is_past_starting else REPEATEDLY if self.seen.vmi is None else TWICE)
        disks = {name: disk for name, disk in self.seen.disks.items() if disk.source and not disk.is_filled}
        return [*(disk.related(f"disk {name}: ") for name, disk in disks.items()), *([own] if objects else [])]

    async def wait(self, check: Callable[[], Awaitable[Verdict]]) -> Verdict:
        triggers: list[tuple[Store, str | None]] = [(self._store(api), self._spec.name) for api in (VMS, VMIS)]
        triggers += [(self._store(api), name) for api in (DATA_VOLUMES, CLAIMS) for name in self.seen.disks]
        return await self._step.watch.until(check, triggers, self._related)

    async def judge(self, judge: Callable[[SeenVm], Verdict]) -> Verdict:
        """The VM's watch and the guest's are not ordered against each other, so all but "not yet" is read again."""
        if self.owner.live is None:
            raise NotReady(f"{self._step.label} does not exist; apply it first")
        await self.look()
        if judge(self.seen).state in ("ready", "failed"):
            for api in (VMS, VMIS):
                await self._cluster.fresh(api, self._spec.namespace, self._spec.name)
            await self.look()
        verdict = judge(self.seen)
        return (verdict.state != "failed" and await self._step.undone()) or verdict

    async def look(self) -> None:
        expected = self.owner.live or (self.owner.leaving if self._spec.removes else None)
        vm = await self._cluster.cached(VMS, self._spec.namespace, self._spec.name)
        vm = vm if uid_of(vm) == uid_of(expected) else None
        vmi = await self._cluster.cached(VMIS, self._spec.namespace, self._spec.name)
        if vm and self.owner.live:
            self.owner.live = vm
        is_its_guest = vm is not None and owner_uid(vmi) == uid_of(vm)
        new_type = None if self._memory.restarted_from else self._memory.new_type
        disks = await self._disks(vm)
        running = claims_mounted_by(vmi) if vmi and is_its_guest and dig(vmi, "status.phase") == "Running" else []
        disks |= {name: replace(disks[name], is_mounted=True) for name in running if name in disks}
        self.seen = SeenVm(
            vm,
            vmi if is_its_guest else None,
            disks,
            self._memory.restarted_from,
            new_type,
            self._memory.unplugged,
            await self._state(vm),
            await abilities_of(self._cluster) if vm else Abilities(),
            self.owner.inside.answers.get(uid_of(vmi)),
        )

    async def ask_guest(self) -> None:
        """The one that was last seen, unless it has been told to go."""
        vmi = self.seen.vmi
        await self.owner.inside.ask([] if uid_of(vmi) == self._memory.restarted_from else [vmi])
        self.seen = replace(self.seen, inside=self.owner.inside.answers.get(uid_of(vmi)))

    async def _state(self, vm: Object | None) -> list[Object]:
        may_have_it = any(asks_for_state(each) or dig(each, "spec.preference") for each in (vm, self.wanted))
        return await state_claims(self._cluster, self._spec.namespace, self._spec.name) if may_have_it else []

    async def _disks(self, vm: Object | None) -> dict[str, SeenDisk]:
        manifests = (vm, self.wanted)
        names = {name for each in manifests for name in (*mounted_disks(each), *disk_templates(each, ""))}
        if not (names or self._spec.removes):
            return {}
        volumes, claims = self._store(DATA_VOLUMES), self._store(CLAIMS)
        must_see = dig(self.wanted, "spec.dataVolumeTemplates") or (self._spec.removes and names)
        # A removal must know of every disk that the VM owns, whatever its name.
        spares = map(spare_name, disk_templates(self.wanted, ""))
        asked_for = () if self._spec.removes else (*names, *spares)
        for store in (volumes, claims):
            if not await store.sync_if_allowed(*asked_for) and store.refusal == 403:
                if not must_see:
                    return {}
                await store.sync(*asked_for)
        names |= {name_of(disk) for store in (volumes, claims) for disk in store.owned_by(uid_of(vm))}
        names |= {name_of(each) for each in claims.under(state_holder, self._spec.name) if vm}
        disks = {name: seen_in(claims.objects, volumes.objects, name) for name in names}
        for name, disk in disks.items():
            if not disk.is_filled:
                disks[name] = await with_certificates(
                    self._cluster, self._spec.namespace, await with_origin(self._cluster, disk, disk.source)
                )
        return disks

    def _store(self, api: Api) -> Store:
        return self._cluster.store(api, self._spec.namespace)
