"""`decort_disk`: a data disk in an account."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, ClassVar

from vmflow.core.listing import LiveObject, Search
from vmflow.core.plan import Plan
from vmflow.core.resource import Kept
from vmflow.core.waiting import Verdict, fault
from vmflow.decort import checks
from vmflow.decort.api.cloud import Cloud, matches
from vmflow.decort.api.records import BINNED, Disk
from vmflow.decort.effects import Call
from vmflow.decort.kinds.disk.plan import Observed, plan_disk
from vmflow.decort.kinds.disk.spec import KIND, DecortDiskSpec
from vmflow.decort.listing import coverage, group_scope
from vmflow.decort.resource import DecortResource

ACCEPTED = 202
GROWN_AFTER_RESTART = Verdict("ready", "the guest does not see the disk's new size", remedy="stop and start its VM")


class DataDisk(DecortResource[DecortDiskSpec, Disk]):
    kind = KIND
    example: ClassVar[dict[str, Any]] = {"name": "example-data", "account_name": "demo", "size": 10}
    spec_type = DecortDiskSpec
    stages = ("provision", "resize", "remove")
    output_names = frozenset({"id", "name", "account_id", "gid", "sep_id", "pool", "size", "attached_to", "state"})
    noun = "disk"
    record_type = Disk
    unreadable_options = ("storage_policy_id",)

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

    @classmethod
    def removal(cls, found: LiveObject, *, allow_data_loss: bool) -> DecortDiskSpec | Kept:
        if not allow_data_loss:
            return Kept("the disk is kept; destroying it takes --allow-data-loss")
        return DecortDiskSpec.parse({**found.address, "allow_data_loss": True}).for_teardown(permanently=True)

    @classmethod
    async def find(cls, session: Cloud, search: Search) -> list[LiveObject]:
        """A search in one resource group finds its account's disks too, since its VMs may use them."""
        found = []
        for account_id, names in (await coverage(session, search)).accounts.items():
            is_asked_for = search.scopes is None or group_scope(names[0], None) in search.scopes
            disks = (disk for disk in await session.disks(account_id) if disk.live and disk.type == "D")
            found += [replace(cls.entry(disk, names), is_incidental=not is_asked_for) for disk in disks]
        return found

    @classmethod
    async def exported(cls, session: Cloud, found: LiveObject) -> dict[str, Any]:
        return {"name": found.record.name, "account_name": found.refs[0].scope, "size": found.record.size_max}

    async def observe(self) -> None:
        cloud, spec = self.session, self.spec
        self._account_id = None if spec.id else (await cloud.account(spec.account_id, spec.account_name)).id
        await self._find()
        if self._account_id and not spec.removes and (self.found is None or self.found.gone):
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
        if disk is None or (disk.gone and not self.spec.removes):
            return {"name": self.spec.name} if self.spec.name else {}
        facts = disk.model_dump(include={"id", "name", "account_id", "gid", "sep_id", "pool"})
        return {**facts, "size": disk.size_max, "attached_to": sorted(map(int, disk.computes)), "state": disk.status}

    async def provision(self) -> None:
        """Create the disk, or bring it back from the recycle bin."""
        if "provision" not in self.plan.stages:
            return
        if self.found and self.found.status == BINNED:
            self.report("restoring the disk from the recycle bin")
            await self.tracker.write("disks/restore", {"diskId": self.found.id, "reason": "vmflow: state present"})
            await self.tracker.until(self.found.id, self._usable)
            self.plan.stages.remove("provision")
            return
        spec = self.spec
        form = {
            "accountId": self._account_id,
            "gid": checks.choose_location(spec.gid, self._seen.locations),
            "name": spec.name,
            "type": "D",
            "size": spec.size,
            "description": self._marked(spec.annotation, self._account_id),
            "sep_id": spec.sep_id,
            "pool": spec.pool,
            "storage_policy_id": checks.choose_policy(spec.storage_policy_id, self._seen.policies, []),
        }
        await self.tracker.until(await self._create("disks/create", form), self._has_its_size)
        self.plan.stages.remove("provision")

    async def resize(self) -> None:
        """Grow the disk."""
        if "resize" not in self.plan.stages or not self.found:
            return
        self.report(f"growing to {self.spec.size} GB")
        if await self.tracker.write("disks/resize2", {"diskId": self.found.id, "size": self.spec.size}) == ACCEPTED:
            self.verdict = GROWN_AFTER_RESTART
        await self.tracker.until(self.found.id, self._has_its_size)
        self.plan.stages.remove("resize")

    def _has_its_size(self, disk: Disk | None) -> Verdict:
        verdict = self._usable(disk)
        if verdict.ready and disk and disk.size_max < (self.spec.size or 0):
            return fault(f"it has {disk.size_max} GB, not {self.spec.size}")
        return verdict

    async def _candidates(self, since: float) -> list[Disk]:
        spec = self.spec
        disks = [disk for disk in await self.session.disks(self._account_id, since) if spec.id or disk.type == "D"]
        if any(disk.live and matches(disk, spec.id, spec.name) for disk in disks):
            return disks
        return list(
            {disk.id: disk for disk in (*disks, *await self.session.binned_disks(self._account_id, since))}.values()
        )

    def _deletion(self, entity_id: int, *, permanently: bool) -> Call:
        return Call("disks/delete", {"diskId": entity_id, "detach": False, "permanently": permanently})
