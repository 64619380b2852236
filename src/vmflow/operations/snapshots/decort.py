"""Snapshots that are taken under a policy. A snapshot has nothing but its label to bear the mark."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial

from vmflow.core.marks import RESTORING
from vmflow.core.plan import Plan
from vmflow.core.resource import AnyResource
from vmflow.core.retention import NEW_ONE_IS_NOT_GOOD, Retention, Rotation, Taken, stamp
from vmflow.decort.api.records import Compute, SnapshotSet
from vmflow.decort.kinds.snapshot.plan import missing_disks
from vmflow.decort.kinds.snapshot.resource import VmSnapshot
from vmflow.decort.kinds.snapshot.spec import DecortSnapshotSpec
from vmflow.operations.power.rules import GONE


class ScheduledVmSnapshot(VmSnapshot):
    def decide(self) -> Plan:
        # As bad input it would keep every other VM from its snapshot.
        return super().decide() if self.found else Plan(notes=[GONE])


def rotations(
    vms: Iterable[Compute], policy: str, retention: Retention, now: datetime, **options: object
) -> list[Rotation]:
    """`options` are for each new snapshot. A VM that one of the platform's services manages is left to it."""
    found = []
    for vm in (each for each in vms if not each.manager_type):
        new = DecortSnapshotSpec.parse(
            {"name": label_for(vm.id, policy, f"{stamp(now)}-{retention}"), "vm_id": vm.id, **options}
        )
        older = [_taken(each) for each in vm.snap_sets if _was_taken_for(each, policy, vm)]
        removals = {
            label: DecortSnapshotSpec.parse({"name": label, "vm_id": vm.id, "state": "absent"})
            for label in retention.expired(older, Taken(new.name, now))
        }
        veto = partial(_unless_replaced, new)
        found.append(Rotation(f"{vm.name}#{vm.id}", ScheduledVmSnapshot, new, removals, veto))
    return found


def label_for(vm_id: int, policy: str, when: str) -> str:
    """A stored format, in which `when` ends with the rules.

    The digest tells it from a label that somebody typed, and from one that a clone has copied.
    """
    digest = hashlib.sha256(f"v1/{vm_id}/{policy}/{when}".encode()).hexdigest()[:6]
    return f"{policy}-{when}-{digest}"


def _was_taken_for(snapshot: SnapshotSet, policy: str, vm: Compute) -> bool:
    when = snapshot.label.removeprefix(f"{policy}-").rpartition("-")[0]
    return snapshot.label == label_for(vm.id, policy, when)


def _taken(snapshot: SnapshotSet) -> Taken:
    rules = snapshot.label.split("-")[-2]  # In a label of 0.1.0, the milliseconds stand there.
    at = datetime.fromtimestamp(snapshot.timestamp, UTC)
    return Taken(snapshot.label, at, rules=None if rules.isdecimal() else Retention.read(rules))


def _unless_replaced(new: DecortSnapshotSpec, removal: AnyResource) -> str | None:
    assert isinstance(removal, VmSnapshot)
    if removal.found and RESTORING in removal.found.tags:
        return "kept: a restore of the VM is unfinished"
    if VmSnapshot.ref(new) in removal.expected or (vm := removal.found) is None:
        return None
    if (snapshot := vm.snapshot(new.name)) is None:
        return NEW_ONE_IS_NOT_GOOD
    whole = [each.label for each in vm.snap_sets if not missing_disks(vm, each)]
    is_last_whole = whole == [removal.spec.name] and missing_disks(vm, snapshot)
    return "kept: it is the last one that has all the VM's disks" if is_last_whole else None
