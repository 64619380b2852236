"""`decort_rg`: a resource group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.core.spec import Options
from vmflow.core.values import Text
from vmflow.core.waiting import waiting
from vmflow.decort import checks
from vmflow.decort.api.records import BINNED, Compute, Group, Location, Vins
from vmflow.decort.resource import DecortResource
from vmflow.decort.spec import Gigabytes, InAccount, Megabytes, Positive, Presence

__all__ = ["DecortRgSpec", "Quotas", "ResourceGroup"]

_QUOTAS = {
    # option: (parameter of rg/create, key in the record)
    "cpu": ("maxCPUCapacity", "CU_C"),
    "ram": ("maxMemoryCapacity", "CU_M"),
    "disk": ("maxVDiskCapacity", "CU_D"),
    "ext_ips": ("maxNumPublicIP", "CU_I"),
}


class Quotas(Options):
    """Limits on all that is in a resource group."""

    cpu: Positive | None = Field(None, description="Virtual CPUs.")
    ram: Megabytes | None = Field(None, description="Memory, in MB.")
    disk: Gigabytes | None = Field(None, description="Disk space, in GB.")
    ext_ips: Positive | None = Field(None, description="External addresses.")


class DecortRgSpec(InAccount):
    """A resource group in a DECORT account."""

    aliases: ClassVar[dict[str, str]] = {"rg_name": "name", "rg_id": "id"}

    state: Presence = Field("present", description="`absent` deletes the group for good, if it is empty.")
    gid: Positive | None = Field(None, description="The location to create it in. Unset: the cloud's only one.")
    quotas: Quotas | None = Field(None, description="Limits on what it may hold. At creation only.")
    annotation: Text | None = Field(None, description="A description. At creation only.")


@dataclass(frozen=True)
class Observed:
    group: Group | None
    locations: Sequence[Location] = ()
    vms: Sequence[Compute] = ()
    vinses: Sequence[Vins] = ()


def plan_group(spec: DecortRgSpec, seen: Observed) -> Plan:
    group = seen.group if seen.group and not seen.group.gone else None
    if spec.removes:
        return _plan_removal(spec, group, seen) if group and group.live else Plan()
    quotas = spec.quotas.model_dump(exclude_none=True) if spec.quotas else {}
    if group is None:
        name, gid = checks.require_name(spec, "resource group"), checks.choose_location(spec.gid, seen.locations)
        changes = checks.creation(name=name, gid=gid, quotas=quotas or None, annotation=spec.annotation)
        return Plan(action="create", changes=changes, stages=["provision"])
    if group.status == BINNED:
        return Plan(action="update", changes=[change("state", BINNED, "CREATED")], stages=["provision"])
    checks.require_usable(group, "resource group")
    limits = {f"quotas.{name}": (given, group.resource_limits.get(_QUOTAS[name][1])) for name, given in quotas.items()}
    fixed = {"gid": (spec.gid, group.gid), "annotation": (spec.annotation, group.desc), **limits}
    return Plan(notes=checks.fixed_at_creation(fixed))


def _plan_removal(spec: DecortRgSpec, group: Group, seen: Observed) -> Plan:
    running = [f"VM {vm}" for vm in seen.vms if vm.live]
    binned = [f"VM {vm} in the recycle bin" for vm in seen.vms if vm.status == BINNED]
    if spec.is_teardown and binned and not running:
        return Plan(notes=[f"kept, because deleting it would destroy {', '.join(binned)}"])
    plan = checks.deletion(group, [*running, *binned, *(f"ViNS {vins}" for vins in seen.vinses if vins.live)])
    if spec.is_teardown and running and not spec.allow_data_loss:
        plan.notes.append("it will be kept if its VMs go to the recycle bin, so that they can be restored")
    return plan


class ResourceGroup(DecortResource[DecortRgSpec, Group]):
    kind = "decort_rg"
    spec_type = DecortRgSpec
    stages = ("provision", "remove")
    output_names = frozenset({"id", "name", "account_id", "gid", "state"})
    noun = "resource group"
    record_type = Group
    names_are_unique = True

    async def observe(self) -> None:
        cloud, spec = self.session, self.spec
        self._account_id = None if spec.id else (await cloud.account(spec.account_id, spec.account_name)).id
        await self._find()
        group = self.found
        if spec.removes and group and group.live:
            vinses = [vins for vins in await cloud.vinses() if vins.rg_id == group.id]
            self._seen = Observed(group, vms=await cloud.computes(group.id), vinses=vinses)
        else:
            creates = not spec.removes and (group is None or group.gone)
            self._seen = Observed(group, await cloud.locations() if creates else ())

    def decide(self) -> Plan:
        plan = plan_group(self.spec, self._seen)
        if "provision" in plan.stages and self._account_id:
            # The group's own lock covers the steps that create in it, which cannot name one while it is missing.
            plan.locks = [self.session.lock(self._account_id), self.session.lock(self._account_id, self.spec.name)]
        return plan

    def outputs(self) -> dict[str, Any]:
        group = self.found
        if group is None or (not group.live and not self.spec.removes):
            return {"name": self.spec.name} if self.spec.name else {}
        return {"state": group.status, **group.model_dump(include={"id", "name", "account_id", "gid"})}

    async def provision(self) -> None:
        """Create the group, or bring it back from the recycle bin."""
        if "provision" not in self.plan.stages:
            return
        if self.found and self.found.status == BINNED:
            group_id = self.found.id
            await self._restore(group_id)
        else:
            quotas = self.spec.quotas or Quotas()
            form = {
                "accountId": self._account_id,
                "gid": checks.choose_location(self.spec.gid, self._seen.locations),
                "name": self.spec.name,
                "desc": self.spec.annotation,
                # A default network would be a ViNS that no step manages, and that keeps the group from being deleted.
                "def_net": "NONE",
                **{parameter: getattr(quotas, name) for name, (parameter, _) in _QUOTAS.items()},
            }
            group_id = await self._create("rg/create", form)
        await self._until(group_id, self._usable)
        self.plan.stages.remove("provision")

    async def _restore(self, group_id: int) -> None:
        self.report("restoring the resource group from the recycle bin")
        await self._write("rg/restore", {"rgId": group_id})
        await self._until(group_id, lambda group: self._steady(group) if group and group.live else waiting("restoring"))
        if self.found and self.found.status == "DISABLED":
            await self._write("rg/enable", {"rgId": group_id})

    async def _neighbours(self, since: float) -> list[Group]:
        return [group for group in await self.session.groups(since) if self._account_id in (None, group.account_id)]

    async def _delete(self, entity_id: int, *, permanently: bool) -> None:
        await self._write("rg/delete", {"rgId": entity_id, "force": False, "permanently": permanently})
