"""`kubevirt_snapshot`: a VirtualMachineSnapshot that can be restored."""

from collections.abc import Collection
from typing import Any, ClassVar

from vmflow.core.errors import NotReady
from vmflow.core.listing import Layer, LiveObject
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import Kept
from vmflow.core.result import StepResult
from vmflow.core.waiting import READY
from vmflow.kube.abilities import abilities_of
from vmflow.kube.diff.rules import METADATA_RULES
from vmflow.kube.effects.dependents import OWNABLE
from vmflow.kube.effects.writes import Create, Update, Write
from vmflow.kube.kinds.snapshot.plan import SeenSnapshot, SnapshotPlan, plan_snapshot
from vmflow.kube.kinds.snapshot.spec import KubevirtSnapshotSpec
from vmflow.kube.kinds.snapshot.status import consistency_of, is_usable
from vmflow.kube.kinds.snapshot.taking import (
    add_snapshot_needs,
    content_of,
    notes_on,
    state_by_preference,
    wait_until_restorable,
)
from vmflow.kube.listing import found
from vmflow.kube.needs import Needs
from vmflow.kube.objects import RESTORES, SNAPSHOTS, VMS, Api, Object, dig, is_terminating
from vmflow.kube.ownership import ref_for
from vmflow.kube.resource import IDENTITY_OUTPUTS, KubeResource, identity_outputs


class Snapshot(KubeResource[KubevirtSnapshotSpec]):
    kind = "kubevirt_snapshot"
    spec_type = KubevirtSnapshotSpec
    stages = ("apply", "wait_for_snapshot", "wait_for_deletion")
    read_only_stages = frozenset({"wait_for_snapshot", "wait_for_deletion"})
    example: ClassVar[dict[str, Any]] = {"name": "example", "namespace": "vms", "vm": "example-vm"}
    output_names = IDENTITY_OUTPUTS | {"vm", "ready", "taken_at", "consistency"}

    plan: SnapshotPlan
    seen = SeenSnapshot()

    @classmethod
    def ref(cls, spec: KubevirtSnapshotSpec) -> Ref:
        return ref_for(SNAPSHOTS.kind, spec.namespace, spec.name)

    @classmethod
    def describe(cls, spec: KubevirtSnapshotSpec) -> str:
        return f"{SNAPSHOTS.kind} {cls.ref(spec)}"

    @classmethod
    def uses(cls, spec: KubevirtSnapshotSpec) -> list[Use]:
        vm = [] if spec.removes else [Use(ref_for(VMS.kind, spec.namespace, spec.vm or ""), "need")]
        return [*super().uses(spec), *vm]

    @classmethod
    def for_destroy(cls, spec: KubevirtSnapshotSpec, unknown: Collection[str] = ()) -> KubevirtSnapshotSpec | Kept:
        if not spec.allow_data_loss:
            return Kept(f"the snapshot {cls.ref(spec)} is kept if it exists; destroying it takes --allow-data-loss")
        return spec.model_copy(update={"state": "absent", "wait": True})

    @classmethod
    def add_needs(cls, spec: KubevirtSnapshotSpec, needs: Needs) -> None:
        add_snapshot_needs(spec.namespace, needs)
        needs.use(VMS, spec.namespace)
        needs.look_at([RESTORES, *OWNABLE], spec.namespace)

    async def observe(self) -> None:
        await self.begin_observing()
        spec = self.spec
        if not spec.removes:
            (await abilities_of(self.session)).require_snapshots()
        snapshot = await self.session.cached(SNAPSHOTS, spec.namespace, spec.name)
        if spec.removes:
            self.seen = SeenSnapshot(snapshot)
        else:
            vm = await self.session.cached(VMS, spec.namespace, spec.vm or "")
            content = await content_of(self.session, snapshot)
            self.seen = SeenSnapshot(
                snapshot,
                content,
                vm,
                await state_by_preference(self.session, dig(content, "spec.source.virtualMachine", vm)),
            )

    def decide(self) -> SnapshotPlan:
        return plan_snapshot(self.spec, self.seen, self.timeout)

    @property
    def _live(self) -> Object | None:
        return None if is_terminating(self.seen.snapshot) else self.seen.snapshot

    def observed(self) -> tuple[Api, Object] | None:
        return (SNAPSHOTS, self._live) if self._live else None

    def as_found(self) -> LiveObject | None:
        if self._live is None:
            return None
        return found(self.kind, self._live, Layer.PARTS, dig(self._live, "status.phase", ""), is_usable(self._live))

    def dry_run_writes(self) -> list[tuple[Api, Create | Update]]:
        return [(SNAPSHOTS, Create(self.plan.create))] if self.plan.create and not self.seen.snapshot else []

    def planned_writes(self) -> list[Write]:
        return [self.plan.delete] if self.plan.delete else []

    def outputs(self) -> dict[str, Any]:
        live = self._live
        outputs = identity_outputs(self.spec.name, self.spec.namespace, live, METADATA_RULES) | {"vm": self.spec.vm}
        if live and (taken_at := dig(live, "status.creationTime")):
            outputs |= {"taken_at": taken_at, "consistency": consistency_of(live)}
        return outputs | ({"ready": is_usable(live)} if live else {})

    def result(self, error: str | None = None) -> StepResult:
        result = super().result(error)
        if self._live and is_usable(self._live) and not (error or self.spec.removes):
            result.notes += notes_on(self._live, self.seen.content)
        return result

    async def reread(self) -> None:
        await self.session.fresh(SNAPSHOTS, self.spec.namespace, self.spec.name)

    async def write(self) -> None:
        if self.plan.delete:
            await self.delete(SNAPSHOTS, self.plan.delete)
        if self.plan.create:
            if self.seen.snapshot:
                await self.watch.until_gone(SNAPSHOTS, self.seen.snapshot)
            self.seen = self.seen._replace(snapshot=await self.create(SNAPSHOTS, self.plan.create), content=None)

    async def wait_for_snapshot(self) -> None:
        if self.spec.removes:
            return
        if self._live is None:
            raise NotReady(f"{self.label} does not exist; apply it first")
        is_new = self.wrote and self.reported_plan.action in ("create", "replace")
        snapshot = await wait_until_restorable(self, self._live, allow_partial=self.spec.allow_partial, is_new=is_new)
        self.seen = self.seen._replace(snapshot=snapshot, content=await content_of(self.session, snapshot))
        self.verdict = READY

    async def wait_for_deletion(self) -> None:
        if self.spec.removes and self.seen.snapshot:
            await self.watch.until_gone(SNAPSHOTS, self.seen.snapshot)
            self.seen = SeenSnapshot()
