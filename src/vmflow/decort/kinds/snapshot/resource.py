"""`decort_snapshot`: a snapshot of a VM's disks."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar

from vmflow.core.plan import Plan
from vmflow.core.progress import Memory
from vmflow.core.refs import Ref
from vmflow.core.resource import Kept
from vmflow.core.result import StepResult
from vmflow.decort.effects import Call
from vmflow.decort.kinds.kvmvm.plan import STOPPED
from vmflow.decort.kinds.snapshot.machine import AboutVm, vm_ref
from vmflow.decort.kinds.snapshot.plan import lacks, missing_disks, plan_snapshot, snapshot_verdict
from vmflow.decort.kinds.snapshot.spec import DecortSnapshotSpec

_CONSISTENCY_NOTES = {
    "stopped": "the VM was stopped, so its disks were at rest",
    "unknown": "the platform does not say whether the guest was quiesced, so expect disks as after a power cut",
}


@dataclass(kw_only=True)
class SnapshotMemory(Memory):
    consistency: str = "unknown"


class VmSnapshot(AboutVm[DecortSnapshotSpec]):
    memory_type = SnapshotMemory
    kind = "decort_snapshot"
    spec_type = DecortSnapshotSpec
    stages = ("provision", "remove", "wait_for_snapshot")
    read_only_stages = frozenset({"wait_for_snapshot"})
    example: ClassVar[dict[str, Any]] = {"name": "example", "vm": "example", "account_name": "demo", "rg_name": "demo"}
    output_names = frozenset({"name", "vm_id", "guid", "taken_at", "disks", "consistency"})

    memory: SnapshotMemory

    @classmethod
    def ref(cls, spec: DecortSnapshotSpec) -> Ref:
        return Ref("decort_snapshot", str(vm_ref(spec)), spec.name)

    @classmethod
    def describe(cls, spec: DecortSnapshotSpec) -> str:
        return f"snapshot {spec.name} of VM {vm_ref(spec)}"

    @classmethod
    def for_destroy(cls, spec: DecortSnapshotSpec, unknown: Collection[str] = ()) -> DecortSnapshotSpec | Kept:
        if not spec.allow_data_loss:
            return Kept(f"the {cls.describe(spec)} is kept if it exists; destroying it takes --allow-data-loss")
        return spec.model_copy(update={"state": "absent", "wait": True})

    def decide(self) -> Plan:
        return (
            Plan() if self.spec.removes and self.found is None else plan_snapshot(self.spec, self.finder.require_vm())
        )

    def planned_calls(self) -> list[Call]:
        return [Call("compute/snapshotDelete", self._form)] if "remove" in self.plan.stages else []

    def outputs(self) -> dict[str, Any]:
        outputs: dict[str, Any] = {"name": self.spec.name, **({"vm_id": self.found.id} if self.found else {})}
        if snapshot := self.found and self.found.snapshot(self.spec.name):
            taken_at = f"{datetime.fromtimestamp(snapshot.timestamp, UTC):%Y-%m-%dT%H:%M:%SZ}"
            outputs |= {"guid": snapshot.guid, "taken_at": taken_at, "disks": snapshot.disks}
            outputs["consistency"] = self.memory.consistency
        return outputs

    def result(self, error: str | None = None) -> StepResult:
        result = super().result(error)
        if (snapshot := self.found and self.found.snapshot(self.spec.name)) and not (error or self.spec.removes):
            missing = missing_disks(self._vm, snapshot)
            result.notes += [_CONSISTENCY_NOTES[self.memory.consistency]] * self.wrote + [lacks(missing)] * bool(
                missing
            )
        return result

    async def provision(self) -> None:
        # After a lost reply, the snapshot may show only once the VM is at rest.
        if "provision" in self.plan.stages and not (await self._at_rest()).snapshot(self.spec.name):
            self.memory.consistency = "stopped" if self._vm.tech_status == STOPPED else "unknown"
            await self.tracker.write("compute/snapshotCreate", self._form)

    async def remove(self) -> None:
        if "remove" in self.plan.stages and (await self._at_rest()).snapshot(self.spec.name):
            await self.tracker.write("compute/snapshotDelete", self._form)

    async def wait_for_snapshot(self) -> None:
        await self.tracker.until(self._vm.id, partial(snapshot_verdict, self.spec))

    @property
    def _form(self) -> dict[str, Any]:
        return {"computeId": self._vm.id, "label": self.spec.name}
