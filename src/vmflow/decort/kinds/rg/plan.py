"""What to do about a resource group, given its spec and what was observed. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.decort import checks
from vmflow.decort.api.records import BINNED, Compute, Group, Location, Vins
from vmflow.decort.kinds.rg.spec import DecortRgSpec

QUOTAS = {
    # option: (parameter of rg/create, key in the record)
    "cpu": ("maxCPUCapacity", "CU_C"),
    "ram": ("maxMemoryCapacity", "CU_M"),
    "disk": ("maxVDiskCapacity", "CU_D"),
    "ext_ips": ("maxNumPublicIP", "CU_I"),
}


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
    limits = {f"quotas.{name}": (given, group.resource_limits.get(QUOTAS[name][1])) for name, given in quotas.items()}
    fixed = {"gid": (spec.gid, group.gid), "annotation": (spec.annotation, group.desc), **limits}
    return Plan(pending=checks.fixed_at_creation(fixed))


def _plan_removal(spec: DecortRgSpec, group: Group, seen: Observed) -> Plan:
    running = [f"VM {vm}" for vm in seen.vms if vm.live]
    binned = [f"VM {vm} in the recycle bin" for vm in seen.vms if vm.status == BINNED]
    if spec.is_teardown and binned and not running:
        return Plan(notes=[f"kept, because deleting it would destroy {', '.join(binned)}"])
    plan = checks.deletion(group, [*running, *binned, *(f"ViNS {vins}" for vins in seen.vinses if vins.live)])
    if spec.is_teardown and running and not spec.allow_data_loss:
        plan.notes.append("it will be kept if its VMs go to the recycle bin, so that they can be restored")
    return plan
