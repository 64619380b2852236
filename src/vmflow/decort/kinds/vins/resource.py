"""`decort_vins`: a private network in a resource group."""

import ipaddress
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.plan import Plan, Use
from vmflow.core.values import Integer, Text
from vmflow.decort import checks
from vmflow.decort.api.records import BINNED, Compute, Entity, Extnet, Group, Vins
from vmflow.decort.resource import DecortResource
from vmflow.decort.spec import Address, InGroup, Presence

__all__ = ["DecortVinsSpec", "PrivateNetwork"]

_ISOLATED, _DEFAULT_EXTNET = -1, 0


def _segment(text: str) -> str:
    try:
        if "/" in text:
            return str(ipaddress.IPv4Network(text))
    except ValueError:
        pass
    raise ValueError("expected a network's own address and its prefix, such as 192.168.5.0/24")


class DecortVinsSpec(InGroup):
    """A ViNS: a private network in a DECORT resource group."""

    aliases: ClassVar[dict[str, str]] = {"vins_name": "name", "vins_id": "id"}

    state: Presence = Field("present", description="`absent` deletes the ViNS for good, if no VM is on it.")
    ipcidr: Annotated[Text, AfterValidator(_segment)] | None = Field(
        None, description="Its segment, such as 192.168.5.0/24. Unset: the platform chooses. It cannot be changed."
    )
    ext_net_id: Annotated[Integer, Field(ge=_ISOLATED)] | None = Field(
        None,
        description="The external network of its gateway: an id, 0 for the default one, or -1 for none. "
        "Unset: a new ViNS has none. It cannot be changed.",
    )
    ext_ip_addr: Address | None = Field(
        None, description="The gateway's external address. Unset: the platform chooses. It cannot be changed."
    )
    annotation: Text | None = Field(None, description="A description. At creation only.")

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self.ext_ip_addr and self.ext_net_id in (None, _ISOLATED):
            yield "ext_ip_addr", "needs an external network; give ext_net_id too"


@dataclass(frozen=True)
class Observed:
    vins: Vins | None
    group: Group | None = None
    group_names: Sequence[str] = ()
    extnets: Sequence[Extnet] = ()
    vms: Sequence[Compute] = ()
    """Every VM that the login can see: one from another group may be on this ViNS."""


def plan_vins(spec: DecortVinsSpec, seen: Observed) -> Plan:
    vins = seen.vins if seen.vins and seen.vins.live else None
    if spec.removes:
        return _plan_removal(spec, vins, seen.vms) if vins else Plan()
    if vins:
        checks.require_usable(vins, "ViNS")
        _refuse_changes(spec, vins)
        return Plan(notes=checks.fixed_at_creation({"annotation": (spec.annotation, vins.desc)}))
    name = checks.require_name(spec, "ViNS")
    if seen.group or not spec.rg_id:
        _check_gateway(spec, seen.extnets)
    checks.require_group(spec, seen.group, seen.group_names)
    given = spec.model_dump(include={"ipcidr", "ext_net_id", "ext_ip_addr", "annotation"})
    return Plan(action="create", changes=checks.creation(name=name, **given), stages=["provision"])


def _check_gateway(spec: DecortVinsSpec, extnets: Sequence[Extnet]) -> None:
    if spec.ext_net_id in (None, _ISOLATED, _DEFAULT_EXTNET):
        return
    extnet = next((each for each in extnets if each.id == spec.ext_net_id), None)
    if extnet is None:
        known = ", ".join(map(str, extnets)) or "none"
        raise checks.invalid("ext_net_id", f"unknown external network {spec.ext_net_id}; the account has: {known}")
    if spec.ext_ip_addr and (wrong := checks.address_problem(spec.ext_ip_addr, extnet.ipcidr, f"EXTNET {extnet.id}")):
        raise checks.invalid("ext_ip_addr", wrong)


def _refuse_changes(spec: DecortVinsSpec, vins: Vins) -> None:
    ext_net_id = vins.gateway_net if vins.nat_ip else _ISOLATED
    if spec.ext_net_id == _DEFAULT_EXTNET and vins.nat_ip:
        ext_net_id = _DEFAULT_EXTNET
    actual = {"ipcidr": vins.ipcidr, "ext_net_id": ext_net_id, "ext_ip_addr": vins.nat_ip}
    problems = [
        Problem(f"is {value} on ViNS {vins} and cannot be changed; remove the ViNS first, or use a new name", (option,))
        for option, value in actual.items()
        if getattr(spec, option) not in (None, value)
    ]
    if problems:
        raise InvalidInput(*problems)


def _plan_removal(spec: DecortVinsSpec, vins: Vins, vms: Sequence[Compute]) -> Plan:
    named = {vm.id for vm in vins.computes}
    users: dict[int, Entity] = {vm.id: vm for vm in vins.computes}
    for vm in vms:
        if vm.id in named or any(interface.net_id == vins.id for interface in vm.interfaces_on("VINS")):
            users[vm.id] = vm
    running = [f"VM {vm}" for vm in users.values() if vm.live]
    binned = [f"VM {vm} in the recycle bin" for vm in users.values() if vm.status == BINNED]
    if spec.is_teardown and binned and not running:
        return Plan(notes=[f"kept, because it is the network of {', '.join(binned)}"])
    plan = checks.deletion(vins, [*running, *binned])
    if spec.is_teardown and running and not spec.allow_data_loss:
        plan.notes.append("it will be kept if VMs in the recycle bin stay connected to it")
    return plan


class PrivateNetwork(DecortResource[DecortVinsSpec, Vins]):
    kind = "decort_vins"
    spec_type = DecortVinsSpec
    stages = ("provision", "remove")
    output_names = frozenset({"id", "name", "account_id", "rg_id", "ipcidr", "nat_ip", "state"})
    noun = "ViNS"
    record_type = Vins

    @classmethod
    def uses(cls, spec: DecortVinsSpec) -> list[Use]:
        return [] if spec.id else [Use(spec.group, "need")]

    async def observe(self) -> None:
        cloud, spec = self.session, self.spec
        self._owner, names = (None, []) if spec.id else await self._group(spec)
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
            "extNetId": _ISOLATED if spec.ext_net_id is None else spec.ext_net_id,
            "extIp": spec.ext_ip_addr,
            "desc": spec.annotation,
        }
        await self._until(await self._create("vins/createInRG", form), self._usable)
        self.plan.stages.remove("provision")

    async def _neighbours(self, since: float) -> list[Vins]:
        vinses = await self.session.vinses(since)
        return [vins for vins in vinses if self.spec.id or (self._owner and vins.rg_id == self._owner.id)]

    async def _delete(self, entity_id: int, *, permanently: bool) -> None:
        await self._write("vins/delete", {"vinsId": entity_id, "force": False, "permanently": permanently})
