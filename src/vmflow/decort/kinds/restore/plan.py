"""What is left to do of a restore. The platform keeps no record of one, so tags on the VM do. No I/O."""

import hashlib
from dataclasses import dataclass

from vmflow.core.errors import MissingDependency, NotReady
from vmflow.core.marks import RESTORED, RESTORING, ROLLBACK_SENT
from vmflow.core.plan import Plan
from vmflow.core.refs import Ref
from vmflow.core.result import change
from vmflow.core.spec import unknown_name
from vmflow.decort.api.records import Compute, SnapshotSet
from vmflow.decort.kinds.kvmvm.plan import PAUSED, STARTED, STOPPED
from vmflow.decort.kinds.restore.spec import DecortRestoreSpec
from vmflow.decort.kinds.snapshot.plan import lacks, missing_disks

OWED = {STARTED: "v1-started", PAUSED: "v1-paused", STOPPED: "v1-stopped"}
"""A stored format: the values of `RESTORING`."""


@dataclass(frozen=True)
class Record:
    """The tag that says that this very restore is done. A new snapshot under an old label has another value."""

    key: str
    value: str

    @classmethod
    def of(cls, spec: DecortRestoreSpec, snapshot: SnapshotSet | None) -> "Record":
        return cls(RESTORED + _digest(spec.snapshot, spec.name), "v1-" + _digest(snapshot.guid if snapshot else None))

    def __str__(self) -> str:
        return f"{self.key.removeprefix(RESTORED)}-{self.value}"


def _digest(*parts: str | None) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


def owed_power(vm: Compute) -> str | None:
    if (mark := vm.tags.get(RESTORING)) is None:
        return None
    if mark not in OWED.values():
        raise NotReady(f"VM {vm}: cannot read the tag {RESTORING}={mark}; set its power by hand, and remove the tag")
    return next(power for power, value in OWED.items() if value == mark)


def is_done(spec: DecortRestoreSpec, vm: Compute) -> bool:
    snapshot = vm.snapshot(spec.snapshot)
    record = Record.of(spec, snapshot)
    return record.key in vm.tags and (snapshot is None or vm.tags[record.key] == record.value)


def plan_restore(spec: DecortRestoreSpec, vm: Compute, snapshot_ref: Ref) -> Plan:
    snapshot = vm.snapshot(spec.snapshot)
    if is_done(spec, vm):
        if owed_power(vm):
            return Plan(action="update", changes=[change("restore", "unfinished", "finished")], stages=["power"])
        return Plan(notes=["it was restored already; give this restore another name to do it again"])
    if snapshot is None:
        labels = [each.label for each in vm.snap_sets]
        raise MissingDependency(f"snapshot: {unknown_name('snapshot of this VM', spec.snapshot, labels)}", snapshot_ref)
    plan = Plan(
        action="update", changes=[change("snapshot", None, spec.snapshot)], blocked=_obstacle(spec, vm, snapshot)
    )
    plan.stages, plan.needs_restart = ["power_off", "roll_back", "power"], vm.tech_status != STOPPED
    plan.without_consent = (
        f"a restore replaces what the VM's disks hold{' and restarts it' * plan.needs_restart}; "
        f"consent with allow_data_loss{' and allow_restart' * plan.needs_restart}"
    )
    return plan


def _obstacle(spec: DecortRestoreSpec, vm: Compute, snapshot: SnapshotSet) -> str | None:
    record = Record.of(spec, snapshot)
    if vm.tags.get(ROLLBACK_SENT) == str(record):
        # Even a VM that is stopped may have run and written since.
        return (
            "the rollback has been sent, no answer was heard, and nothing shows whether it took place; "
            f"if it has been restored, tag it {record.key}={record.value}; if not, give this restore another name"
        )
    if detached := sorted({*snapshot.disks} - {disk.id for disk in vm.disks}):
        return f"the snapshot has the disk {detached[0]}, which may be in use elsewhere by now; attach it again first"
    if (missing := missing_disks(vm, snapshot)) and not spec.allow_partial:
        return f"the snapshot cannot be restored whole: {lacks(missing)}; detach that, or give allow_partial"
    return None
