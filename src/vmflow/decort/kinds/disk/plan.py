"""What to do about a data disk, given its spec and what was observed. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from vmflow.core.errors import MissingDependency
from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.decort import checks
from vmflow.decort.api.records import BINNED, Disk, Location, StoragePolicy
from vmflow.decort.kinds.disk.spec import KIND, DecortDiskSpec


@dataclass(frozen=True)
class Observed:
    disk: Disk | None
    locations: Sequence[Location] = ()
    policies: Sequence[StoragePolicy] | None = None


def plan_disk(spec: DecortDiskSpec, seen: Observed) -> Plan:
    disk = seen.disk
    if spec.removes:
        if disk is None or disk.gone or (disk.status == BINNED and not spec.permanently):
            return Plan()
        holders = [f"VM {name} (id {vm_id})" for vm_id, name in disk.computes.items()]
        return checks.deletion(disk, holders)
    if disk is None or disk.gone:
        return _plan_creation(spec, seen)
    if disk.status == BINNED:
        plan = plan_disk(spec, Observed(disk.model_copy(update={"status": "CREATED"})))
        plan.action, plan.stages = "update", ["provision", *plan.stages]
        plan.changes.insert(0, change("state", BINNED, "CREATED"))
        return plan
    checks.require_usable(disk, "disk")
    fixed = {
        "gid": (spec.gid, disk.gid),
        "sep_id": (spec.sep_id, disk.sep_id),
        "pool": (spec.pool, disk.pool),
        "annotation": (spec.annotation, disk.desc),
    }
    pending = checks.fixed_at_creation(fixed)
    if spec.size is None or spec.size == disk.size_max:
        return Plan(pending=pending)
    if spec.size < disk.size_max:
        raise checks.invalid("size", f"disk {disk} has {disk.size_max} GB and cannot shrink; ask for at least that")
    return Plan(action="update", changes=[change("size", disk.size_max, spec.size)], stages=["resize"], pending=pending)


def _plan_creation(spec: DecortDiskSpec, seen: Observed) -> Plan:
    name = checks.require_name(spec, "disk")
    if spec.size is None:
        raise MissingDependency(f"size: is needed to create disk {name}", spec.ref(KIND))
    notes: list[str] = []
    changes = checks.creation(
        name=name,
        size=spec.size,
        gid=checks.choose_location(spec.gid, seen.locations),
        storage_policy_id=checks.choose_policy(spec.storage_policy_id, seen.policies, notes),
        **spec.model_dump(include={"sep_id", "pool", "annotation"}),
    )
    return Plan(action="create", changes=changes, stages=["provision"], notes=notes)
