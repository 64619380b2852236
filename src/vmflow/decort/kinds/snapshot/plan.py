"""What to do about a snapshot of a DECORT VM, and whether it could be restored. No I/O."""

from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.core.waiting import READY, Verdict, failed, fault
from vmflow.decort.api.records import Compute, Disk, SnapshotSet
from vmflow.decort.kinds.snapshot.machine import rest_verdict
from vmflow.decort.kinds.snapshot.spec import DecortSnapshotSpec


def missing_disks(vm: Compute, snapshot: SnapshotSet) -> list[Disk]:
    return [disk for disk in vm.disks if disk.id not in snapshot.disks]


def lacks(disks: list[Disk]) -> str:
    return f"it lacks the disk {', '.join(map(str, disks))}"


def snapshot_verdict(spec: DecortSnapshotSpec, vm: Compute | None) -> Verdict:
    if not (verdict := rest_verdict(vm)).ready or vm is None:
        return verdict
    if (snapshot := vm.snapshot(spec.name)) is None:
        return READY if spec.removes else fault("the platform does not show it")
    if spec.removes:
        return fault("the platform still shows it")
    missing = [] if spec.allow_partial else missing_disks(vm, snapshot)
    return failed(f"{lacks(missing)}; allow_partial accepts that") if missing else READY


def plan_snapshot(spec: DecortSnapshotSpec, vm: Compute) -> Plan:
    snapshot, waits = vm.snapshot(spec.name), ["wait_for_snapshot"] * spec.wait
    if spec.removes:
        return Plan(action="delete", stages=["remove", *waits]) if snapshot else Plan()
    if snapshot is None:
        return Plan(action="create", changes=[change("vm", None, vm.name)], stages=["provision", *waits])
    verdict = snapshot_verdict(spec, vm)
    return Plan() if verdict.ready else Plan(stages=["wait_for_snapshot"], verdict=verdict)
