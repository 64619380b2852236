"""What to do about a ViNS, given its spec and what was observed. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.plan import Plan
from vmflow.decort import checks
from vmflow.decort.api.records import BINNED, Compute, Entity, Extnet, Group, Vins
from vmflow.decort.kinds.vins.spec import DEFAULT_EXTNET, ISOLATED, DecortVinsSpec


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
        return Plan(pending=checks.fixed_at_creation({"annotation": (spec.annotation, vins.desc)}))
    name = checks.require_name(spec, "ViNS")
    if seen.group or not spec.rg_id:
        _check_gateway(spec, seen.extnets)
    checks.require_group(spec, seen.group, seen.group_names)
    given = spec.model_dump(include={"ipcidr", "ext_net_id", "ext_ip_addr", "annotation"})
    return Plan(action="create", changes=checks.creation(name=name, **given), stages=["provision"])


def _check_gateway(spec: DecortVinsSpec, extnets: Sequence[Extnet]) -> None:
    if spec.ext_net_id in (None, ISOLATED, DEFAULT_EXTNET):
        return
    extnet = next((each for each in extnets if each.id == spec.ext_net_id), None)
    if extnet is None:
        known = ", ".join(map(str, extnets)) or "none"
        raise checks.invalid("ext_net_id", f"unknown external network {spec.ext_net_id}; the account has: {known}")
    if spec.ext_ip_addr and (wrong := checks.address_problem(spec.ext_ip_addr, extnet.ipcidr, f"EXTNET {extnet.id}")):
        raise checks.invalid("ext_ip_addr", wrong)


def _refuse_changes(spec: DecortVinsSpec, vins: Vins) -> None:
    ext_net_id = vins.gateway_net if vins.nat_ip else ISOLATED
    if spec.ext_net_id == DEFAULT_EXTNET and vins.nat_ip:
        ext_net_id = DEFAULT_EXTNET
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
