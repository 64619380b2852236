"""ViNSes, external networks, the interfaces of a VM and port forwards."""

from ipaddress import IPv4Network
from typing import Literal

from vmflow.sandbox.decort import records
from vmflow.sandbox.decort.calls.computes import check_network, running, steady
from vmflow.sandbox.decort.endpoints import listing, read, write
from vmflow.sandbox.decort.errors import Refusal, require
from vmflow.sandbox.decort.model import Forward, Vins
from vmflow.sandbox.decort.records import Record
from vmflow.sandbox.decort.state import State


@listing("extnet/list", "by_id=id name network=ipcidr vlanId=_vlanId vnfDevId=_vnfDevId status")
def list_extnets(state: State, accountId: int = 0) -> list[Record]:
    return [records.short_extnet(extnet) for extnet in state.listed(state.extnets.values())]


@read("extnet/get")
def get_extnet(state: State, net_id: int) -> Record:
    return records.extnet(state, state.find(state.extnets, net_id, "external network"))


@read("extnet/getDefault")
def default_extnet(state: State) -> int:
    defaults = [extnet.id for extnet in state.extnets.values() if extnet.default]
    require(defaults, "there is no default external network", "missing")
    return defaults[0]


def uplink(state: State, ext_net_id: int, address: str) -> int:
    """The external network that a new gateway can join: -1 is none, and 0 the default one."""
    if ext_net_id < 0:
        require(not address, "extIp needs an external network")
        return -1
    extnet = state.usable(state.extnets, ext_net_id or default_extnet(state), "external network")
    state.allot(extnet, address)
    return extnet.id


def checked_cidr(text: str) -> str:
    try:
        require(not text or IPv4Network(text).prefixlen <= 30, f"ipcidr {text} is too small")
    except ValueError as error:
        raise Refusal("invalid", f"ipcidr: {error}") from None
    return text and str(IPv4Network(text))


@listing("vins/list", "by_id=id name accountId rgId extIp=externalIP")
def list_vinses(state: State, includeDeleted: bool = False) -> list[Record]:
    return [records.short_vins(state, vins) for vins in state.listed(state.vinses.values(), includeDeleted)]


@read("vins/search")
def search(state: State, accountId: int = 0, rgId: int = 0, name: str = "", show_all: bool = False) -> list[Record]:
    return [
        records.short_vins(state, vins)
        for vins in state.listed(state.vinses.values(), show_all)
        if accountId in (0, vins.account_id) and rgId in (0, vins.rg_id) and name in vins.name
    ]


@read("vins/get")
def get_vins(state: State, vinsId: int) -> Record:
    return records.vins(state, state.find(state.vinses, vinsId, "ViNS"))


@write("vins/createInRG", only={"routes": ["3.8.8", "4.6"]})
def create_vins(
    state: State,
    name: str,
    rgId: int,
    ipcidr: str = "",
    extNetId: int | None = None,
    extIp: str = "",
    desc: str = "",
    preReservationsNum: int = 0,
    routes: list[str] | None = None,
) -> int:
    state.usable(state.groups, rgId, "resource group")
    names = [vins.name for vins in state.vinses.values() if vins.rg_id == rgId and vins.status != "DESTROYED"]
    require(name not in names, f"ViNS {name} already exists in resource group {rgId}", "duplicate")
    ext_net_id = uplink(state, state.guesses.default_ext_net_id if extNetId is None else extNetId, extIp)
    return state.add_vins(name, rgId, checked_cidr(ipcidr), ext_net_id, ext_ip=extIp, desc=desc).id


@write("vins/delete")
def delete_vins(state: State, vinsId: int, force: bool = False, permanently: bool | None = None) -> bool:
    for_good = state.guesses.default_permanently if permanently is None else permanently
    statuses = ["CREATED", "ENABLED", "DISABLED", *(["DELETED"] if for_good else [])]
    vins = state.usable(state.vinses, vinsId, "ViNS", *statuses)
    users = ", ".join(vm.name for vm in state.connected(vins) if vm.live)
    require(force or not users, f"ViNS {vinsId} has connected computes: {users}", "wrong_state")
    for vm in state.connected(vins):
        state.unplug(vm, [nic for nic in vm.interfaces if nic.net_id == vinsId])
    vins.forwards = []
    if (group := state.groups[vins.rg_id]).def_net_id == vinsId:
        group.def_net_type, group.def_net_id = "NONE", -1
    state.discard(vins, for_good)
    return True


@write("compute/netAttach")
def attach(state: State, computeId: int, netType: Literal["VINS", "EXTNET"], netId: int, ipAddr: str = "") -> Record:
    vm = steady(state, computeId)
    check_network(state, vm.account_id, netType, netId)
    possible = vm.interfaces or not running(vm) or state.guesses.first_interface_hot
    require(possible, f"compute {vm.id} must be stopped to get its first interface", "wrong_state")
    state.check_quota(vm.account_id, vm.rg_id, CU_I=netType == "EXTNET")
    vm.interfaces.append(state.new_interface(netType, netId, ipAddr, vm.interfaces))
    return records.interface(state, vm, vm.interfaces[-1])


@write("compute/netDetach")
def detach(state: State, computeId: int, ipAddr: str = "", mac: str = "") -> bool:
    vm = steady(state, computeId)
    require(ipAddr or mac, "ipAddr or mac is required")
    found = [nic for nic in vm.interfaces if ipAddr in ("", nic.ip) and mac in ("", nic.mac)]
    require(found, f"compute {vm.id} has no such interface", "missing")
    require(state.guesses.hot_detach or not running(vm), f"compute {vm.id} must be stopped to detach", "wrong_state")
    state.unplug(vm, found[:1], keep_rules=state.guesses.rules_survive_detach)
    return True


def _forward(state: State, vins: Vins, address: str, local: int, start: int, end: int, protocol: str) -> int:
    end = start if end == -1 else end
    require(1 <= start <= end <= 65535 and 1 <= local <= 65535, "ports must be from 1 to 65535, the start first")
    require(vins.ext_ip, f"ViNS {vins.id} has no gateway", "wrong_state")
    vm_id = state.taken(vins).get(address, 0)
    require(vm_id, f"no compute has address {address} in ViNS {vins.id}")
    for rule in vins.forwards:
        clear = rule.protocol != protocol or end < rule.start or start > rule.end
        require(clear, f"{protocol} port {max(start, rule.start)} is already forwarded by rule {rule.id}", "duplicate")
    if end > start and not state.guesses.range_keeps_local_port:
        local = start
    rule_id = state.next_id()
    vins.forwards.append(
        Forward(id=rule_id, vm_id=vm_id, local_ip=address, local_port=local, start=start, end=end, protocol=protocol)
    )
    return rule_id


@write("compute/pfwAdd")
def add_forward(
    state: State,
    computeId: int,
    publicPortStart: int,
    localBasePort: int,
    proto: Literal["tcp", "udp"],
    publicPortEnd: int = -1,
) -> int:
    gateway = state.gateway_of(steady(state, computeId))
    if gateway is None:
        raise Refusal("wrong_state", f"compute {computeId} is on no ViNS with a gateway")
    vins, nic = gateway
    return _forward(state, vins, nic.ip, localBasePort, publicPortStart, publicPortEnd, proto)


def _forwards_of(state: State, vm_id: int) -> list[tuple[Vins, Forward]]:
    return [(vins, rule) for vins in state.vinses.values() for rule in vins.forwards if rule.vm_id == vm_id]


@write("compute/pfwDel")
def delete_forward(
    state: State,
    computeId: int,
    ruleId: int = 0,
    publicPortStart: int = 0,
    publicPortEnd: int = 0,
    localBasePort: int = 0,
    proto: Literal["tcp", "udp", ""] = "",
) -> bool:
    def meant(rule: Forward) -> bool:
        if ruleId:
            return rule.id == ruleId
        ports = publicPortStart == rule.start and publicPortEnd in (0, -1, rule.end)
        return ports and localBasePort in (0, rule.local_port) and proto in ("", rule.protocol)

    found = [(vins, rule) for vins, rule in _forwards_of(state, steady(state, computeId).id) if meant(rule)]
    require(found, f"compute {computeId} has no such port forward", "missing")
    for vins, rule in found:
        vins.forwards.remove(rule)
    return True


@listing("compute/pfwList", paged="never")
def list_forwards(state: State, computeId: int) -> list[Record]:
    vm = state.find(state.computes, computeId, "compute")
    return [records.forward(rule) for _, rule in _forwards_of(state, vm.id) if rule.id not in state.hidden]


@write("vins/natRuleAdd")
def add_nat_rule(
    state: State,
    vinsId: int,
    intIp: str,
    intPort: int,
    extPortStart: int,
    extPortEnd: int = -1,
    proto: Literal["tcp", "udp"] = "tcp",
) -> int:
    return _forward(state, state.usable(state.vinses, vinsId, "ViNS"), intIp, intPort, extPortStart, extPortEnd, proto)


@write("vins/natRuleDel")
def delete_nat_rule(state: State, vinsId: int, ruleId: int) -> bool:
    vins = state.usable(state.vinses, vinsId, "ViNS")
    require(ruleId == -1 or any(rule.id == ruleId for rule in vins.forwards), f"rule {ruleId} not found", "missing")
    vins.forwards = [rule for rule in vins.forwards if ruleId not in (-1, rule.id)]
    return True


@listing("vins/natRuleList", paged="never")
def list_nat_rules(state: State, vinsId: int) -> list[Record]:
    rules = records.nat_rules(state, state.find(state.vinses, vinsId, "ViNS"))
    return [rule for rule in rules if rule["id"] not in state.hidden]
