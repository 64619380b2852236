"""Resource groups."""

from typing import Literal

from vmflow.sandbox.decort import records
from vmflow.sandbox.decort.calls.computes import discard_compute
from vmflow.sandbox.decort.calls.networks import checked_cidr, uplink
from vmflow.sandbox.decort.endpoints import listing, read, write
from vmflow.sandbox.decort.errors import require
from vmflow.sandbox.decort.model import GID
from vmflow.sandbox.decort.records import Record
from vmflow.sandbox.decort.state import State

LABEL = "resource group"


@listing("account/listRG", "rgId=id name vinsId=_vins vmId=_vms status", paged="after 3.8.6")
def list_account_groups(state: State, accountId: int) -> list[Record]:
    state.find(state.accounts, accountId, "account")
    return [records.short_group(state, rg) for rg in state.listed(state.groups.values()) if rg.account_id == accountId]


@listing(
    "rg/list",
    "by_id=id name accountId accountName status lockStatus createdAfter=createdTime createdBefore=createdTime",
)
def list_groups(state: State, includedeleted: bool = False) -> list[Record]:
    return [records.listed_group(state, group) for group in state.listed(state.groups.values(), includedeleted)]


@read("rg/get")
def get(state: State, rgId: int, reason: str = "") -> Record:
    return records.group(state, state.find(state.groups, rgId, LABEL))


@listing(
    "rg/listComputes",
    "computeId=id name accountId status techStatus ipAddress=_ips extNetName=_extNetNames extNetId=_extNetIds",
    paged="after 3.8.6",
    only={"reason": ["3.8.6"]},
)
def list_computes(state: State, rgId: int, reason: str = "") -> list[Record]:
    state.find(state.groups, rgId, LABEL)
    vms = state.listed(state.computes.values(), state.guesses.deleted_in_rg_computes)
    return [records.short_compute(state, vm) for vm in vms if vm.rg_id == rgId]


@listing("rg/listVins", "vinsId=id name accountId extIp=externalIP", paged="after 3.8.6", only={"reason": ["3.8.6"]})
def list_vinses(state: State, rgId: int, reason: str = "") -> list[Record]:
    state.find(state.groups, rgId, LABEL)
    return [records.short_vins(state, vins) for vins in state.listed(state.vinses.values()) if vins.rg_id == rgId]


@write("rg/create")
def create(
    state: State,
    accountId: int,
    gid: int,
    name: str,
    def_net: Literal["PRIVATE", "PUBLIC", "NONE"] = "PRIVATE",
    ipcidr: str = "",
    extNetId: int = 0,
    extIp: str = "",
    owner: str = "",
    desc: str = "",
    reason: str = "",
    registerComputes: bool = False,
    maxCPUCapacity: int = -1,
    maxMemoryCapacity: int = -1,
    maxVDiskCapacity: int = -1,
    maxNumPublicIP: int = -1,
    maxNetworkPeerTransfer: int = -1,
) -> int:
    state.usable(state.accounts, accountId, "account")
    require(gid == GID, f"location {gid} not found", "missing")
    require(len(name) >= 2, "name must have at least 2 characters")
    names = [rg.name for rg in state.groups.values() if rg.account_id == accountId and rg.status != "DESTROYED"]
    require(name not in names, f"{LABEL} {name} already exists in account {accountId}", "duplicate")
    cidr, ext_net_id = checked_cidr(ipcidr), -1 if def_net == "NONE" else uplink(state, extNetId, extIp)
    quotas = (maxCPUCapacity, maxMemoryCapacity, maxVDiskCapacity, maxNumPublicIP, maxNetworkPeerTransfer)
    limits = dict(zip(("CU_C", "CU_M", "CU_D", "CU_I", "CU_NP"), quotas, strict=True))
    group = state.add_group(name, accountId, desc=desc, def_net_type=def_net, def_net_id=ext_net_id, limits=limits)
    group.has_policies = state.guesses.new_groups_have_policies
    if def_net == "PRIVATE":
        group.def_net_id = state.add_vins(f"{name}-default", group.id, cidr, ext_net_id, ext_ip=extIp).id
    return group.id


@write("rg/delete")
def delete(state: State, rgId: int, force: bool = False, permanently: bool | None = None, reason: str = "") -> bool:
    for_good = state.guesses.default_permanently if permanently is None else permanently
    group = state.usable(state.groups, rgId, LABEL, "CREATED", "DISABLED", *(["DELETED"] if for_good else []))
    vms = [vm for vm in state.computes.values() if vm.rg_id == rgId and vm.status != "DESTROYED"]
    vinses = [vins for vins in state.vinses.values() if vins.rg_id == rgId and vins.status != "DESTROYED"]
    held = ", ".join(item.name for item in (*vms, *vinses) if item.live)
    require(force or not held, f"{LABEL} {rgId} is not empty: {held}", "wrong_state")
    for vm in vms:
        if vm.live or for_good:
            discard_compute(state, vm, for_good, detach_disks=False)
    for vins in vinses:
        if vins.live or for_good:
            state.discard(vins, for_good)
    state.discard(group, for_good)
    return True


def _switch(state: State, rg_id: int, source: str, passing: str, target: str) -> bool:
    group = state.usable(state.groups, rg_id, LABEL, source, *([] if state.guesses.repeats_refused else [target]))
    if group.status != target:
        state.transition(group, passing, target)
    return True


@write("rg/enable")
def enable(state: State, rgId: int, reason: str = "") -> bool:
    return _switch(state, rgId, "DISABLED", "ENABLING", "CREATED")


@write("rg/disable")
def disable(state: State, rgId: int, reason: str = "") -> bool:
    return _switch(state, rgId, "CREATED", "DISABLING", "DISABLED")


@write("rg/restore")
def restore(state: State, rgId: int, reason: str = "") -> bool:
    group = state.usable(state.groups, rgId, LABEL, "DELETED")
    group.status, group.deleted = "DISABLED" if state.guesses.status_after_restore == "DISABLED" else "CREATED", 0
    return True
