"""`decort_rg`: a resource group."""

from typing import Any, ClassVar

from vmflow.core.listing import Layer, LiveObject, Search
from vmflow.core.plan import Plan
from vmflow.core.refs import Ref
from vmflow.core.waiting import waiting
from vmflow.decort import checks
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.records import BINNED, Group
from vmflow.decort.effects import Call
from vmflow.decort.kinds.rg.plan import QUOTAS, Observed, plan_group
from vmflow.decort.kinds.rg.spec import KIND, DecortRgSpec, Quotas
from vmflow.decort.listing import coverage
from vmflow.decort.resource import DecortResource


class ResourceGroup(DecortResource[DecortRgSpec, Group]):
    kind = KIND
    example: ClassVar[dict[str, Any]] = {"name": "example", "account_name": "demo"}
    spec_type = DecortRgSpec
    stages = ("provision", "remove")
    output_names = frozenset({"id", "name", "account_id", "gid", "state"})
    noun = "resource group"
    record_type = Group
    names_are_unique = True
    layer = Layer.SCOPES

    @classmethod
    def scopes(cls, spec: DecortRgSpec) -> list[Ref]:
        return [cls.ref(spec)]

    @classmethod
    async def find(cls, session: Cloud, search: Search) -> list[LiveObject]:
        where = await coverage(session, search)
        return [cls.entry(group, where.accounts[group.account_id]) for group in where.groups.values()]

    @classmethod
    async def exported(cls, session: Cloud, found: LiveObject) -> dict[str, Any]:
        return {"name": found.record.name, "account_name": found.refs[0].scope}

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
                "desc": self._marked(self.spec.annotation, self._account_id),
                # A default network would be a ViNS that no step manages, and that keeps the group from being deleted.
                "def_net": "NONE",
                **{parameter: getattr(quotas, name) for name, (parameter, _) in QUOTAS.items()},
            }
            group_id = await self._create("rg/create", form)
        await self.tracker.until(group_id, self._usable)
        self.plan.stages.remove("provision")

    async def _restore(self, group_id: int) -> None:
        self.report("restoring the resource group from the recycle bin")
        await self.tracker.write("rg/restore", {"rgId": group_id})
        await self.tracker.until(
            group_id, lambda group: self._steady(group) if group and group.live else waiting("restoring")
        )
        if self.found and self.found.status == "DISABLED":
            await self.tracker.write("rg/enable", {"rgId": group_id})

    async def _candidates(self, since: float) -> list[Group]:
        return [group for group in await self.session.groups(since) if self._account_id in (None, group.account_id)]

    def _deletion(self, entity_id: int, *, permanently: bool) -> Call:
        return Call("rg/delete", {"rgId": entity_id, "force": False, "permanently": permanently})
