"""`decort_disk`: a data disk in an account."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from vmflow.core.errors import MissingDependency
from vmflow.core.plan import Plan
from vmflow.core.resource import Kept
from vmflow.core.result import change
from vmflow.core.values import Boolean, Text
from vmflow.core.waiting import Verdict, fault
from vmflow.decort import checks
from vmflow.decort.api.records import BINNED, Disk, Location, StoragePolicy
from vmflow.decort.resource import DecortResource
from vmflow.decort.spec import Gigabytes, InAccount, Positive, Presence

__all__ = ["DataDisk", "DecortDiskSpec"]

ACCEPTED = 202
GROWN_AFTER_RESTART = "the guest sees the disk's new size only after its VM is stopped and started"


class DecortDiskSpec(InAccount):
    """A data disk in a DECORT account. A VM attaches it by its id."""

    aliases: ClassVar[dict[str, str]] = {"description": "annotation"}

    state: Presence = Field("present", description="`absent` deletes the disk and its data, if it is not attached.")
    size: Gigabytes | None = Field(None, description="Its size in GB. Needed to create it. It only grows.")
    gid: Positive | None = Field(None, description="The location to create it in. Unset: the cloud's only one.")
    sep_id: Positive | None = Field(None, description="The storage endpoint. At creation only.")
    pool: Text | None = Field(None, description="The pool of that storage endpoint. At creation only.")
    storage_policy_id: Positive | None = Field(
        None, description="The storage policy, where the platform has them. Unset: the account's only enabled one."
    )
    annotation: Text | None = Field(None, description="A description. At creation only.")
    permanently: Boolean | None = Field(
        None, description="For `absent`: false uses the recycle bin; true also destroys a disk that is there."
    )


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
        return checks.deletion(disk, holders, loses_data=spec.permanently is not False)
    if disk is None or not disk.live:
        return _plan_creation(spec, seen)
    checks.require_usable(disk, "disk")
    fixed = {
        "gid": (spec.gid, disk.gid),
        "sep_id": (spec.sep_id, disk.sep_id),
        "pool": (spec.pool, disk.pool),
        "annotation": (spec.annotation, disk.desc),
    }
    notes = checks.fixed_at_creation(fixed)
    if spec.size is None or spec.size == disk.size_max:
        return Plan(notes=notes)
    if spec.size < disk.size_max:
        raise checks.invalid("size", f"disk {disk} has {disk.size_max} GB and cannot shrink; ask for at least that")
    return Plan(action="update", changes=[change("size", disk.size_max, spec.size)], stages=["resize"], notes=notes)


def _plan_creation(spec: DecortDiskSpec, seen: Observed) -> Plan:
    name = checks.require_name(spec, "disk")
    if spec.size is None:
        raise MissingDependency(f"size: is needed to create disk {name}", spec.target(DataDisk.kind))
    notes = []
    if seen.disk and seen.disk.status == BINNED:
        notes.append(f"disk {seen.disk} stays in the recycle bin; this is a new, empty one")
    changes = checks.creation(
        name=name,
        size=spec.size,
        gid=checks.choose_location(spec.gid, seen.locations),
        storage_policy_id=checks.choose_policy(spec.storage_policy_id, seen.policies, notes),
        **spec.model_dump(include={"sep_id", "pool", "annotation"}),
    )
    return Plan(action="create", changes=changes, stages=["provision"], notes=notes)


class DataDisk(DecortResource[DecortDiskSpec, Disk]):
    kind = "decort_disk"
    spec_type = DecortDiskSpec
    stages = ("provision", "resize", "remove")
    output_names = frozenset({"id", "name", "account_id", "gid", "sep_id", "pool", "size", "attached_to", "state"})
    noun = "disk"
    record_type = Disk

    @classmethod
    def for_destroy(cls, spec: DecortDiskSpec, unknown: Collection[str] = ()) -> DecortDiskSpec | Kept:
        removal = super().for_destroy(spec, unknown)
        if isinstance(removal, Kept):
            return removal
        if spec.size is None:
            return Kept("left alone: without a size, the step could not have created it")
        if not spec.allow_data_loss:
            return Kept(f"the disk {spec.name} is kept if it exists; destroying it takes --allow-data-loss")
        return spec.for_teardown(permanently=True)

    async def observe(self) -> None:
        cloud, spec = self.session, self.spec
        self._account_id = None if spec.id else (await cloud.account(spec.account_id, spec.account_name)).id
        await self._find()
        if self._account_id and not spec.removes and not (self.found and self.found.live):
            self._seen = Observed(self.found, await cloud.locations(), await cloud.storage_policies(self._account_id))
        else:
            self._seen = Observed(self.found)

    def decide(self) -> Plan:
        plan = plan_disk(self.spec, self._seen)
        if plan.action == "create" and self._account_id:
            plan.locks = [self.session.lock(self._account_id)]
        return plan

    def outputs(self) -> dict[str, Any]:
        disk = self.found
        if disk is None or (not disk.live and not self.spec.removes):
            return {"name": self.spec.name} if self.spec.name else {}
        facts = disk.model_dump(include={"id", "name", "account_id", "gid", "sep_id", "pool"})
        return {**facts, "size": disk.size_max, "attached_to": sorted(map(int, disk.computes)), "state": disk.status}

    async def provision(self) -> None:
        """Create the disk."""
        if "provision" not in self.plan.stages:
            return
        spec = self.spec
        form = {
            "accountId": self._account_id,
            "gid": checks.choose_location(spec.gid, self._seen.locations),
            "name": spec.name,
            "type": "D",
            "size": spec.size,
            "description": spec.annotation,
            "sep_id": spec.sep_id,
            "pool": spec.pool,
            "storage_policy_id": checks.choose_policy(spec.storage_policy_id, self._seen.policies, []),
        }
        await self._until(await self._create("disks/create", form), self._has_its_size)
        self.plan.stages.remove("provision")

    async def resize(self) -> None:
        """Grow the disk."""
        if "resize" not in self.plan.stages or not self.found:
            return
        self.report(f"growing to {self.spec.size} GB")
        if await self._write("disks/resize2", {"diskId": self.found.id, "size": self.spec.size}) == ACCEPTED:
            self.notes.append(GROWN_AFTER_RESTART)
        await self._until(self.found.id, self._has_its_size)
        self.plan.stages.remove("resize")

    def _has_its_size(self, disk: Disk | None) -> Verdict:
        verdict = self._usable(disk)
        if verdict.ready and disk and disk.size_max < (self.spec.size or 0):
            return fault(f"it has {disk.size_max} GB, not {self.spec.size}")
        return verdict

    async def _neighbours(self, since: float) -> list[Disk]:
        return [disk for disk in await self.session.disks(self._account_id, since) if self.spec.id or disk.type == "D"]

    async def _delete(self, entity_id: int, *, permanently: bool) -> None:
        await self._write("disks/delete", {"diskId": entity_id, "detach": False, "permanently": permanently})
