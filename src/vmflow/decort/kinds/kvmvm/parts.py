"""The values that a VM's plan is made from and of, and the planning of each part of a VM but its life and power."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vmflow.core.errors import Problem
from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.decort import checks
from vmflow.decort.api.records import (
    Compute,
    Disk,
    Extnet,
    Forward,
    Group,
    Image,
    Interface,
    Rule,
    StoragePolicy,
    Vins,
)
from vmflow.decort.kinds.kvmvm import entries
from vmflow.decort.kinds.kvmvm.entries import Unlisted
from vmflow.decort.kinds.kvmvm.spec import AffinityRule, DecortKvmvmSpec, Network

STAGES = (
    "provision",
    "power_off",
    "networks",
    "disks",
    "resize",
    "placement",
    "port_forwards",
    "power",
    "wait_for_vm",
    "remove",
)


@dataclass(frozen=True, kw_only=True)
class Observed:
    """The VM, and as much of its surroundings as the spec makes it necessary to read."""

    vm: Compute | None
    group: Group | None = None
    group_names: Sequence[str] = ()
    neighbours: Sequence[Compute] = ()
    images: Sequence[Image] = ()
    policies: Sequence[StoragePolicy] | None = None
    vinses: Mapping[int, Vins] = field(default_factory=dict)
    extnets: Mapping[int, Extnet] = field(default_factory=dict)
    disks: Mapping[int, Disk] = field(default_factory=dict)
    forwards: Sequence[Forward] = ()
    restarted: bool = False
    """This run has started or rebooted the VM already."""
    restored: bool = False
    """This run has asked for the VM back from the recycle bin."""
    unlisted: Unlisted = field(default_factory=Unlisted)


class Action(NamedTuple):
    """One call. The VM's own id is added to a `compute/` call when it is sent: a new VM has none yet."""

    stage: str
    call: str
    form: Mapping[str, Any]
    news: str


@dataclass(kw_only=True)
class VmPlan(Plan):
    actions: list[Action] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """Bad input found so far. The planner raises it all at once."""

    def add(self, stage: str, call: str, news: str, **form: Any) -> None:
        self.actions.append(Action(stage, call, form, news))

    def differs(self, option: str, before: Any, after: Any) -> None:
        self.changes.append(change(option, None if self.action == "create" else before, after))


def pair_networks(wanted: Sequence[Network], vm: Compute) -> tuple[list[Interface], list[Network]]:
    """The interfaces to detach, and the networks to attach. An entry with an address gets first pick."""
    surplus = [interface for interface in vm.interfaces if interface.net_type in ("VINS", "EXTNET")]
    missing = []
    for network in sorted(wanted, key=lambda network: network.ip_addr is None):
        on_it = (each for each in surplus if (each.net_type, each.net_id) == (network.type, network.id))
        if match := next((each for each in on_it if network.ip_addr in (None, each.ip_address)), None):
            surplus.remove(match)
        else:
            missing.append(network)
    # The order of attachment is the order of the guest's interfaces, unless a chosen address could take a given one.
    if len({(network.type, network.id) for network in missing}) == len(missing):
        missing.sort(key=list(wanted).index)
    return surplus, missing


def _surplus_interfaces(spec: DecortKvmvmSpec, vm: Compute, unlisted: Unlisted) -> list[Interface]:
    if spec.networks is None:
        return []
    surplus, missing = pair_networks(spec.networks, vm)
    listed, moving = (Counter((str(each.type), each.id) for each in networks) for networks in (spec.networks, missing))
    going = []
    for each in surplus:
        key = each.net_type, each.net_id
        if moving[key] and not spec.keep_unlisted:  # It is listed, with another address.
            moving[key] -= 1
            going.append(each)
            continue
        listed[key] += 1
        if unlisted.goes(entries.network(*key, listed[key]), f"the network {each.net_type} {each.net_id}"):
            going.append(each)
    return going


def plan_networks(plan: VmPlan, spec: DecortKvmvmSpec, vm: Compute, seen: Observed) -> None:
    if spec.networks is None:
        return
    surplus, missing = _surplus_interfaces(spec, vm, seen.unlisted), pair_networks(spec.networks, vm)[1]
    if not surplus and not missing:
        return
    before = [f"{each.net_type} {each.net_id} at {each.ip_address}" for each in vm.interfaces]
    plan.differs("networks", before, [str(network) for network in spec.networks])
    for network in missing:
        _check_network(plan, network, spec.networks.index(network), vm, seen)
    # A running VM may not take a first interface, so it is not left without one where that can be helped.
    is_moving = surplus and len(surplus) == len(vm.interfaces) and vm.tech_status != "STOPPED"
    if is_moving and missing and all((old.net_type, old.net_id) != (missing[0].type, missing[0].id) for old in surplus):
        _attach(plan, missing.pop(0))
    for interface in surplus:
        # Nothing says what becomes of a forward when its address goes, so it does not outlive the address.
        for forward in seen.forwards:
            if forward.local_ip == interface.ip_address and interface.net_type == "VINS":
                _remove_forward(plan, "networks", forward)
        news = f"detaching {interface.net_type} {interface.net_id}"
        plan.add("networks", "compute/netDetach", news, ipAddr=interface.ip_address, mac=interface.mac)
    for network in missing:
        _attach(plan, network)


def _attach(plan: VmPlan, network: Network) -> None:
    form = {"netType": network.type, "netId": network.id, "ipAddr": network.ip_addr}
    plan.add("networks", "compute/netAttach", f"attaching {network}", **form)


def _check_network(plan: VmPlan, network: Network, position: int, vm: Compute, seen: Observed) -> None:
    name = f"{network.type} {network.id}"
    found = (seen.vinses if network.type == "VINS" else seen.extnets).get(network.id)
    if found is None:
        plan.problems.append(Problem(f"the account has no network {name}", ("networks", position, "id")))
    elif network.ip_addr:
        gateway = found.default_gw if isinstance(found, Vins) else ""
        if wrong := checks.address_problem(network.ip_addr, found.ipcidr, name, gateway):
            plan.problems.append(Problem(wrong, ("networks", position, "ip_addr")))
        for other in seen.neighbours:
            addresses = [each.ip_address for each in other.interfaces_on(network.type) if each.net_id == network.id]
            if other.id != vm.id and other.live and network.ip_addr in addresses:
                plan.blocked = f"{network.ip_addr} on {name} belongs to VM {other}; free it, or choose another"


def plan_disks(plan: VmPlan, spec: DecortKvmvmSpec, vm: Compute, seen: Observed) -> None:
    boot = vm.boot_disk
    if boot and spec.boot_disk and spec.boot_disk > boot.size_max:
        plan.differs("boot_disk", boot.size_max, spec.boot_disk)
        news = f"growing the boot disk to {spec.boot_disk} GB"
        plan.add("disks", "disks/resize2", news, diskId=boot.id, size=spec.boot_disk)
    elif boot and spec.boot_disk and spec.boot_disk < boot.size_max:
        plan.notes.append(f"the boot disk stays at {boot.size_max} GB: it only grows")
    if spec.data_disks is None:
        return
    wanted = [disk_id for disk_id in spec.data_disks if not boot or disk_id != boot.id]
    left_out = (each for each in vm.data_disks if each not in wanted)
    wanted[:0] = [each for each in left_out if not seen.unlisted.goes(("data_disks", str(each)), f"the disk {each}")]
    if set(wanted) != set(vm.data_disks):
        plan.differs("data_disks", vm.data_disks, wanted)
    for disk_id in vm.data_disks:
        if disk_id not in wanted:
            plan.add("disks", "compute/diskDetach", f"detaching disk {disk_id}", diskId=disk_id)
    for disk_id in wanted:
        if disk_id not in vm.data_disks:
            _check_disk(plan, disk_id, spec.data_disks.index(disk_id), vm, seen)
            plan.add("disks", "compute/diskAttach", f"attaching disk {disk_id}", diskId=disk_id)


def _check_disk(plan: VmPlan, disk_id: int, position: int, vm: Compute, seen: Observed) -> None:
    disk = seen.disks.get(disk_id)
    if disk is None or not disk.live or disk.type == "B":
        plan.problems.append(Problem(f"the account has no data disk {disk_id}", ("data_disks", position)))
    elif not disk.shareable and (others := [name for key, name in disk.computes.items() if key != str(vm.id)]):
        # Not bad input: an earlier step may detach it.
        plan.blocked = f"disk {disk} is attached to VM {', '.join(others)}; detach it there first"


def plan_size(plan: VmPlan, spec: DecortKvmvmSpec, vm: Compute, seen: Observed) -> str | None:
    """Returns why the VM must be stopped for it, if it must."""
    cpu, ram = spec.cpu or vm.cpus, spec.ram or vm.ram
    if (cpu, ram) == (vm.cpus, vm.ram):
        return None
    for option, before, after in (("cpu", vm.cpus, cpu), ("ram", vm.ram, ram)):
        if before != after:
            plan.differs(option, before, after)
    form = {"cpu": cpu if cpu != vm.cpus else 0, "ram": ram if ram != vm.ram else 0, "force": False}  # 0 keeps
    plan.add("resize", "compute/resize", f"resizing to {cpu} CPUs and {ram} MB", **form)
    if cpu < vm.cpus or ram < vm.ram:
        return "less CPU or RAM needs a stopped VM"
    if not any(image.id == vm.image_id and image.hot_resize for image in seen.images):
        return "the VM's image cannot take more CPU or RAM while it runs"
    return None


def plan_placement(plan: VmPlan, spec: DecortKvmvmSpec, vm: Compute, unlisted: Unlisted) -> None:
    for key, value in (spec.tags or {}).items():
        if vm.tags.get(key) == value:
            continue
        plan.differs(f"tags.{key}", vm.tags.get(key), value)
        if key in vm.tags:  # Adding is not known to overwrite.
            plan.add("placement", "compute/tagRemove", f"removing tag {key}", key=key)
        if value is not None:
            plan.add("placement", "compute/tagAdd", f"setting tag {key}", key=key, value=value)
    if (label := spec.affinity_label) not in (None, vm.affinity_label):
        plan.differs("affinity_label", vm.affinity_label, label)
        if label:
            plan.add("placement", "compute/affinityLabelSet", "setting the affinity label", affinityLabel=label)
        else:
            plan.add("placement", "compute/affinityLabelRemove", "removing the affinity label")
    _plan_rules(plan, "aff_rule", "compute/affinityRule", spec.aff_rule, vm.affinity_rules, unlisted)
    _plan_rules(plan, "aaff_rule", "compute/antiAffinityRule", spec.aaff_rule, vm.anti_affinity_rules, unlisted)


def _plan_rules(
    plan: VmPlan, option: str, call: str, given: list[AffinityRule] | None, actual: list[Rule], unlisted: Unlisted
) -> None:
    if given is None:
        return
    # One that differs from a listed rule only in its value is that rule.
    replaced = [] if unlisted.keep else [entries.rule(option, each) for each in given]
    kept = (
        each for each in actual if (entry := entries.rule(option, each)) not in replaced and not unlisted.goes(entry)
    )
    wanted = list(dict.fromkeys([*kept, *(Rule(**rule.model_dump()) for rule in given)]))
    if set(wanted) == set(actual):
        return
    plan.differs(option, [rule.model_dump() for rule in actual], [rule.model_dump() for rule in wanted])
    if len(set(actual)) < len(actual):
        # Removal is by content, and may take one copy or all.
        plan.add("placement", f"{call}sClear", f"clearing {option}")
        actual = []
    for verb, news, rules, others in (("Remove", "removing", actual, wanted), ("Add", "adding", wanted, actual)):
        for rule in rules:
            if rule not in others:
                plan.add("placement", f"{call}{verb}", f"{news} {option} on {rule.key}", **rule.model_dump())


def plan_forwards(plan: VmPlan, spec: DecortKvmvmSpec, vm: Compute, seen: Observed) -> None:
    if spec.port_forwards is None:
        return
    wanted = {f"{rule.ext_port}:{rule.int_port}/{rule.proto}": rule for rule in spec.port_forwards}
    detached = _surplus_interfaces(spec, vm, seen.unlisted)
    lost = {each.ip_address for each in detached if each.net_type == "VINS"}
    addresses = {"", *(interface.ip_address for interface in vm.interfaces_on("VINS"))}
    ports = {(rule.ext_port, rule.proto) for rule in spec.port_forwards}
    forwards = [
        each
        for each in seen.forwards
        if (each.public_port_start, each.protocol.lower()) in ports
        or seen.unlisted.goes(entries.forward(each.public_port_start, each.protocol), f"the forward {_shown(each)}")
    ]
    kept = set()
    for forward in forwards:
        if forward.local_ip in lost:
            continue
        if _shown(forward) in wanted and forward.local_ip in addresses:
            kept.add(_shown(forward))
        else:
            _remove_forward(plan, "port_forwards", forward)
    if kept != wanted.keys() or len(kept) != len(forwards):
        plan.differs("port_forwards", [_shown(forward) for forward in forwards], list(wanted))
    if kept == wanted.keys():
        return

    present = [interface.net_id for interface in vm.interfaces_on("VINS") if interface not in detached]
    on = [network.id for network in spec.networks or () if network.type == "VINS"]
    if unlisted := [vins_id for vins_id in present if vins_id not in on]:
        on = unlisted + on
    gateway = next((vins_id for vins_id in on if vins_id in seen.vinses and seen.vinses[vins_id].nat_ip), None)
    if gateway is None:
        needs = "the VM must be on a ViNS that has an external network"
        if spec.networks is None:  # They may only be unknown as yet, and come from an earlier step.
            plan.blocked = f"for port_forwards, {needs}"
        elif all(vins_id in seen.vinses for vins_id in on):
            plan.problems.append(Problem(f"{needs}; add one to networks", ("port_forwards",)))
    for shown, rule in wanted.items():
        if shown in kept:
            continue
        if len(on) > 1:  # Which ViNS the VM's own call would pick is not documented.
            form = {"vinsId": gateway, "extPortStart": rule.ext_port, "intPort": rule.int_port, "proto": rule.proto}
            plan.add("port_forwards", "vins/natRuleAdd", f"forwarding {shown}", **form)
        else:
            form = {"publicPortStart": rule.ext_port, "localBasePort": rule.int_port, "proto": rule.proto}
            plan.add("port_forwards", "compute/pfwAdd", f"forwarding {shown}", **form)


def _shown(forward: Forward) -> str:
    is_range = forward.public_port_end > forward.public_port_start
    public = f"{forward.public_port_start}-{forward.public_port_end}" if is_range else forward.public_port_start
    return f"{public}:{forward.local_port}/{forward.protocol.lower()}"


def _remove_forward(plan: VmPlan, stage: str, forward: Forward) -> None:
    news = f"removing the forward {_shown(forward)}"
    if forward.vins_id:
        plan.add(stage, "vins/natRuleDel", news, vinsId=forward.vins_id, ruleId=forward.id)
    else:
        plan.add(stage, "compute/pfwDel", news, ruleId=forward.id)
