"""One guest on its way off a node: by a live migration or, with consent, by a restart."""

import contextlib
from collections.abc import Collection
from typing import Any

from vmflow.core.errors import NotReady, PlatformError, VmflowError
from vmflow.core.refs import Ref
from vmflow.core.resource import Kept
from vmflow.core.waiting import READY, Verdict, failed, waiting
from vmflow.kube.api.store import Store
from vmflow.kube.causes.choosing import NEVER, REPEATEDLY, TWICE, Related
from vmflow.kube.effects.mounts import claims_mounted_by
from vmflow.kube.effects.writes import Delete, PowerCall, Write
from vmflow.kube.kinds.vm.live_changes import why_it_cannot_migrate
from vmflow.kube.kinds.vm.status import SeenVm, vm_verdict
from vmflow.kube.kinds.workload.status import fleet_verdict, wanted_count
from vmflow.kube.kinds.workload.view import FleetView
from vmflow.kube.objects import (
    CLAIMS,
    MIGRATIONS,
    PODS,
    VMI_SETS,
    VMIS,
    VMS,
    VOLUMES,
    Api,
    Object,
    dig,
    has_ended,
    is_terminating,
    name_of,
    owner_uid,
    uid_of,
)
from vmflow.kube.ownership import ref_for
from vmflow.kube.resource import KubeResource
from vmflow.operations.evacuate.plan import (
    EvacuationPlan,
    EvacuationSpec,
    SeenGuest,
    migration_verdict,
    plan_evacuation,
)

_NOT_BEGUN = (None, "Pending", "Scheduling")


class Evacuee(KubeResource[EvacuationSpec]):
    kind = "kubevirt_migration"
    spec_type = EvacuationSpec
    stages = ("apply", "wait_for_move")
    output_names = frozenset({"name", "namespace", "node"})

    plan: EvacuationPlan
    seen = SeenGuest()
    _restarted: SeenGuest | None = None
    """As it was when this run asked for its restart."""

    @classmethod
    def ref(cls, spec: EvacuationSpec) -> Ref:
        return ref_for(VMIS.kind, spec.namespace, spec.name)

    @classmethod
    def describe(cls, spec: EvacuationSpec) -> str:
        return f"{VMIS.kind} {cls.ref(spec)}"

    @classmethod
    def for_destroy(cls, spec: EvacuationSpec, unknown: Collection[str] = ()) -> Kept:
        return Kept("left alone: an evacuation creates nothing")

    async def observe(self) -> None:
        if self.wrote:
            await self.reread()
        vmi = await self.session.cached(VMIS, self.spec.namespace, self.spec.name)
        await self._store(MIGRATIONS).sync()
        migrations = self._store(MIGRATIONS).under(_migrating, self.spec.name)
        self.seen = SeenGuest(vmi, migration=next(iter(migrations), None))
        if self.spec.is_set or vmi is None or dig(vmi, "status.nodeName") != self.spec.node:
            owner = await self.session.cached(
                VMI_SETS if self.spec.is_set else VMS, self.spec.namespace, self.spec.name
            )
            self.seen = SeenGuest(None if self.spec.is_set else vmi, owner)
        elif why_it_cannot_migrate(vmi):
            self.seen = self.seen._replace(owner=await self._owner(vmi), volumes=await self._volumes(vmi))

    def decide(self) -> EvacuationPlan:
        before, vm = self._restarted, SeenVm(self.seen.owner, self.seen.vmi)
        if before and not (uid_of(vm.vmi) == uid_of(before.vmi) and vm.has_guest):
            return EvacuationPlan(stages=["wait_for_move"])
        return plan_evacuation(self.spec, self.seen)

    def observed(self) -> None:
        """A guest is nobody's to mark."""

    def planned_writes(self) -> list[Write]:
        return [self.plan.restart] if self.plan.restart else []

    def outputs(self) -> dict[str, Any]:
        return {"name": self.spec.name, "namespace": self.spec.namespace, "node": dig(self.seen.vmi, "status.nodeName")}

    async def reread(self) -> None:
        self._store(MIGRATIONS).invalidate()
        for api in (VMS, VMIS):
            await self.session.fresh(api, self.spec.namespace, self.spec.name)

    async def write(self) -> None:
        if self.plan.migration:
            if (vm := self.seen.vmi and await self._owner(self.seen.vmi)) and vm["kind"] == VMS.kind:
                await self.busy.take(vm, "a migration")
            self.seen = self.seen._replace(migration=await self.create(MIGRATIONS, self.plan.migration))
        elif (restart := self.plan.restart) and self.seen.owner:
            await self.busy.take(self.seen.owner, self.spec.doing, outlasts_failure=True)
            self._restarted = self.seen
            await (self.call(restart, {}) if isinstance(restart, PowerCall) else self.delete(VMIS, restart))

    async def wait_for_move(self) -> None:
        if self.plan.is_left_over and self.seen.owner:
            await self.busy.take(self.seen.owner, self.spec.doing, outlasts_failure=True)
            self._restarted = SeenGuest(owner=self.seen.owner)
            if self.seen.owner["kind"] == VMS.kind and SeenVm(self.seen.owner).strategy == "Halted":
                return  # Somebody has stopped it since.
        if self._restarted and (owner := self._restarted.owner):
            await (self._wait_for_vm(owner) if owner["kind"] == VMS.kind else self._wait_for_set(owner))
        elif migration := self.seen.migration:
            await self._wait_for_migration(migration)
        elif self.seen.vmi and is_terminating(self.seen.vmi):
            await self.watch.until_gone(VMIS, self.seen.vmi)

    async def _wait_for_migration(self, begun: Object) -> None:
        migration: Object | None = begun
        pods = self._store(PODS)

        async def check() -> Verdict:
            nonlocal migration
            migration = await self.session.cached(MIGRATIONS, self.spec.namespace, name_of(begun))
            await pods.sync_if_allowed()
            verdict = migration_verdict(migration, pods.owned_by(uid_of(self.seen.vmi)))
            return await self._place_verdict(waiting(f"it is still on {self.spec.node}")) if verdict.ready else verdict

        def related() -> list[Related]:
            is_stuck = dig(migration, "status.phase") == "Scheduling"
            return [Related([migration], REPEATEDLY if is_stuck else NEVER)] if migration else []

        triggers = [(self._store(MIGRATIONS), name_of(begun)), (self._store(VMIS), self.spec.name)]
        try:
            await self.watch.until(check, [*triggers, (pods, uid_of(self.seen.vmi))], related)
        except NotReady:
            # It would hold one of the few places that a node has for migrations.
            if self.wrote and migration and dig(migration, "status.phase") in _NOT_BEGUN:
                with contextlib.suppress(VmflowError):
                    await self.take_back(MIGRATIONS, Delete(migration))
                    self.notes.append("the migration was cancelled, and the guest runs on where it was")
            raise

    async def _wait_for_vm(self, owner: Object) -> None:
        old, seen = uid_of(self._restarted and self._restarted.vmi), SeenVm()

        async def check() -> Verdict:
            nonlocal seen
            vm, vmi = [await self.session.cached(api, self.spec.namespace, name_of(owner)) for api in (VMS, VMIS)]
            seen = SeenVm(vm, vmi, restarted_from=old)
            verdict = vm_verdict(seen, "running")
            return await self._place_verdict(self._has_come_back) if verdict.ready else verdict

        def related() -> list[Related]:
            return [Related([seen.vmi], NEVER if dig(seen.vmi, "status.nodeName") else TWICE)] if seen.vmi else []

        await self.watch.until(check, [(self._store(api), name_of(owner)) for api in (VMS, VMIS)], related)

    async def _wait_for_set(self, owner: Object) -> None:
        view = FleetView(self.session, VMI_SETS, owner)
        old = {uid_of(each) for each in (await view.look()).members}

        async def check() -> Verdict:
            verdict = await view.verdict(lambda fleet: fleet_verdict(fleet, wanted_count(fleet.owner or owner)))
            members = view.fleet.members
            if self.spec.name in map(name_of, members):
                return waiting("its guest is shutting down")
            is_back = any(dig(each, "status.nodeName") == self.spec.node for each in members if uid_of(each) not in old)
            return self._has_come_back if verdict.ready and is_back else verdict

        await self.watch.until(check, view.triggers, view.related)
        self.seen = SeenGuest()
        self.notes.append(f"the set {name_of(owner)} has replaced it")

    @property
    def _has_come_back(self) -> Verdict:
        return failed(f"it was restarted, and runs on {self.spec.node} again; cordon the node")

    async def _place_verdict(self, if_still_there: Verdict) -> Verdict:
        vmi = await self.session.fresh(VMIS, self.spec.namespace, self.spec.name)
        self.seen = self.seen._replace(vmi=vmi)
        if vmi is None or has_ended(vmi):
            return failed("its guest has stopped on the way")
        return if_still_there if dig(vmi, "status.nodeName") == self.spec.node else READY

    async def _owner(self, vmi: Object) -> Object | None:
        for reference in dig(vmi, "metadata.ownerReferences", []):
            for api in (api for api in (VMS, VMI_SETS) if api.kind == reference["kind"]):
                owner = await self.session.cached(api, self.spec.namespace, reference["name"])
                if uid_of(owner) == owner_uid(vmi):
                    return owner
        return None

    async def _volumes(self, vmi: Object) -> list[Object]:
        claims = self._store(CLAIMS)
        await claims.sync_if_allowed()
        names = [name for claim in claims_mounted_by(vmi) if (name := dig(claims.get(claim), "spec.volumeName"))]
        try:
            return [volume for name in names if (volume := await self.session.read(VOLUMES.path(name=name)))]
        except PlatformError as error:
            if error.status != 403:
                raise
            self.notes.append("this login may not read volumes, so a disk that ties it to the node would go unnoticed")
            return []

    def _store(self, api: Api) -> Store:
        return self.session.store(api, self.spec.namespace)


def _migrating(migration: Object) -> list[str]:
    return [] if has_ended(migration) else [dig(migration, "spec.vmiName", "")]
