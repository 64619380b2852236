"""`decort_vins`: a private network in a resource group."""

import asyncio
from typing import Any, ClassVar

from vmflow.core.listing import LiveObject, Search
from vmflow.core.plan import Plan
from vmflow.core.refs import Use
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.records import Extnet, Vins
from vmflow.decort.effects import Call
from vmflow.decort.kinds.vins.plan import Observed, plan_vins
from vmflow.decort.kinds.vins.spec import ISOLATED, KIND, DecortVinsSpec
from vmflow.decort.listing import coverage
from vmflow.decort.resource import DecortResource
from vmflow.decort.tracker import group_of


class PrivateNetwork(DecortResource[DecortVinsSpec, Vins]):
    kind = KIND
    example: ClassVar[dict[str, Any]] = {"name": "example-net", "account_name": "demo", "rg_name": "demo"}
    spec_type = DecortVinsSpec
    stages = ("provision", "remove")
    output_names = frozenset({"id", "name", "account_id", "rg_id", "ipcidr", "nat_ip", "state"})
    noun = "ViNS"
    record_type = Vins

    @classmethod
    def uses(cls, spec: DecortVinsSpec) -> list[Use]:
        return [] if spec.id else [Use(spec.group, "need")]

    @classmethod
    async def find(cls, session: Cloud, search: Search) -> list[LiveObject]:
        where = await coverage(session, search)
        listed = await session.vinses() if where.groups else []
        # A list leaves out the description, which holds the mark.
        vinses = await asyncio.gather(*(session.vins(each.id) for each in listed if each.rg_id in where.groups))
        return [cls.entry(each, where.group_refs(each.rg_id)) for each in vinses if each and each.live]

    @classmethod
    async def exported(cls, session: Cloud, found: LiveObject) -> dict[str, Any]:
        vins = found.record
        place = (await coverage(session, Search(None))).group_options(vins.rg_id)
        return {"name": vins.name, **place, "ipcidr": vins.ipcidr} | (
            {"ext_net_id": vins.gateway_net} if vins.nat_ip else {}
        )

    async def observe(self) -> None:
        cloud, spec = self.session, self.spec
        self._owner, names = (None, []) if spec.id else await group_of(self.session, spec)
        await self._find()
        exists = bool(self.found and self.found.live)
        extnets: list[Extnet] = []
        if not exists and not spec.removes and (spec.ext_net_id or 0) > 0:
            if self._owner:
                extnets = await cloud.extnets(self._owner.account_id)
            elif not spec.id and not spec.rg_id:
                extnets = await cloud.extnets((await cloud.account(spec.account_id, spec.account_name)).id)
        vms = await cloud.computes() if exists and spec.removes else []
        self._seen = Observed(self.found, self._owner, names, extnets, vms)

    def decide(self) -> Plan:
        plan = plan_vins(self.spec, self._seen)
        if plan.action == "create" and self._owner:
            plan.locks = [self.session.lock(self._owner.account_id, self._owner.name)]
        return plan

    def outputs(self) -> dict[str, Any]:
        vins = self.found
        if vins is None or (not vins.live and not self.spec.removes):
            return {"name": self.spec.name} if self.spec.name else {}
        facts = vins.model_dump(include={"id", "name", "account_id", "rg_id"})
        return {**facts, "ipcidr": vins.ipcidr, "nat_ip": vins.nat_ip, "state": vins.status}

    async def provision(self) -> None:
        """Create the ViNS."""
        if "provision" not in self.plan.stages or not self._owner:
            return
        spec = self.spec
        form = {
            "name": spec.name,
            "rgId": self._owner.id,
            "ipcidr": spec.ipcidr,
            "extNetId": ISOLATED if spec.ext_net_id is None else spec.ext_net_id,
            "extIp": spec.ext_ip_addr,
            "desc": self._marked(spec.annotation, self._owner.id),
        }
        await self.tracker.until(await self._create("vins/createInRG", form), self._usable)
        self.plan.stages.remove("provision")

    async def _candidates(self, since: float) -> list[Vins]:
        vinses = await self.session.vinses(since)
        return [vins for vins in vinses if self.spec.id or (self._owner and vins.rg_id == self._owner.id)]

    def _deletion(self, entity_id: int, *, permanently: bool) -> Call:
        return Call("vins/delete", {"vinsId": entity_id, "force": False, "permanently": permanently})
