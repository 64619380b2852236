"""The life of a VM: creation, the recycle bin, power and size."""

import json
from functools import partial
from typing import Any, Literal

from vmflow.sandbox.decort import records
from vmflow.sandbox.decort.calls.catalogue import check_policy
from vmflow.sandbox.decort.endpoints import listing, read, write
from vmflow.sandbox.decort.errors import Refusal, require
from vmflow.sandbox.decort.model import Compute, Group
from vmflow.sandbox.decort.records import Record
from vmflow.sandbox.decort.state import State

FILTERS = "by_id=id name accountId rgId rgName techStatus ipAddress=_ips extNetName=_extNetNames extNetId=_extNetIds"
STEADY_POWER = ("STARTED", "STOPPED", "PAUSED", "DOWN")
OLD, NEW = ["3.8.6"], ["3.8.8", "4.6"]
SHARED = {"netType": OLD, "netId": OLD, "ipAddr": OLD, "interfaces": NEW, "storage_policy_id": ["4.6"]}

Network = tuple[str, int, str]


def steady(state: State, compute_id: int, *statuses: str) -> Compute:
    """The VM, if it can take a change now: enabled, and in no passing state."""
    vm = state.usable(state.computes, compute_id, "compute", *(statuses or ["ENABLED"]))
    require(vm.tech_status in STEADY_POWER, f"compute {vm.id} is {vm.tech_status}", "wrong_state")
    return vm


def running(vm: Compute) -> bool:
    return vm.tech_status not in ("STOPPED", "DOWN")


def check_network(state: State, account_id: int, net_type: str, net_id: int) -> None:
    if net_type == "EXTNET":
        state.usable(state.extnets, net_id, "external network")
    else:
        vins = state.usable(state.vinses, net_id, "ViNS")
        require(vins.account_id == account_id, f"ViNS {net_id} belongs to another account")


def _check_size(cpu: int, ram: int) -> None:
    require(1 <= cpu <= 128, "cpu must be from 1 to 128")
    require(ram >= 128, "ram must be at least 128 MB")


def _check_name(state: State, rg_id: int, name: str) -> None:
    names = [vm.name for vm in state.computes.values() if vm.rg_id == rg_id and vm.status != "DESTROYED"]
    require(name not in names, f"compute {name} already exists in resource group {rg_id}", "duplicate")


def _json_object(name: str, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise Refusal("invalid", f"{name} must be a JSON object")
    return value


def _parse_interface(text: str) -> Network:
    item = _json_object("each of interfaces", text)
    require(item.get("netType") in ("VINS", "EXTNET"), "interfaces: netType must be one of VINS, EXTNET")
    require(isinstance(item.get("netId"), int), "interfaces: netId must be an integer")
    return item["netType"], item["netId"], str(item.get("ipAddr") or "")


def _default_networks(group: Group) -> list[Network]:
    net_type = {"PRIVATE": "VINS", "PUBLIC": "EXTNET"}.get(group.def_net_type)
    return [(net_type, group.def_net_id, "")] if net_type else []


def create(
    architecture: str,
    state: State,
    rgId: int,
    name: str,
    cpu: int,
    ram: int,
    imageId: int,
    bootDisk: int = 0,
    sepId: int = 1,
    pool: str = "vmstor",
    netType: Literal["VINS", "EXTNET", "NONE", ""] = "",
    netId: int = 0,
    ipAddr: str = "",
    interfaces: list[str] | None = None,
    userdata: str = "{}",
    desc: str = "",
    start: bool | None = None,
    IS: str = "",
    ipaType: str = "",
    driver: Literal["KVM_X86", "SVA_KVM_X86"] = "KVM_X86",
    customFields: str = "{}",
    storage_policy_id: int = 0,
) -> int:
    group, image = state.usable(state.groups, rgId, "resource group"), state.usable(state.images, imageId, "image")
    state.usable(state.accounts, group.account_id, "account")
    check_policy(state, storage_policy_id, group.account_id)
    require(group.has_policies or not storage_policy_id, f"storage policy {storage_policy_id} is not in group {rgId}")
    require(image.account_id in (0, group.account_id), f"image {imageId} belongs to another account")
    require(image.architecture == architecture, f"image {imageId} is for {image.architecture}, not {architecture}")
    size = bootDisk or image.size
    require(size >= image.size, f"bootDisk of {size} GB is smaller than the image's {image.size} GB")
    _check_size(cpu, ram)
    _check_name(state, rgId, name)
    _json_object("customFields", customFields)
    cloud_config = _json_object("userdata", userdata)

    networks: list[Network]
    if interfaces is not None:
        networks = [] if interfaces == ["[]"] else [_parse_interface(text) for text in interfaces]
    elif state.version != "3.8.6" or (not netType and state.guesses.default_net_type == "group"):
        networks = _default_networks(group)
    else:
        networks = [] if netType in ("", "NONE") else [(netType, netId, ipAddr)]
    for net_type, net_id, _ in networks:
        check_network(state, group.account_id, net_type, net_id)
    public = sum(network[0] == "EXTNET" for network in networks)
    state.check_quota(group.account_id, rgId, CU_C=cpu, CU_M=ram, CU_D=size, CU_I=public)
    starts = state.guesses.default_start if start is None else start
    require(networks or not starts or state.guesses.starts_without_interface, "no interface to start with")

    vm = state.add_compute(name, rgId, imageId, size, networks, cpu=cpu, ram=ram, desc=desc, userdata=cloud_config)
    boot = state.disks_of(vm)[0]
    boot.sep_id, boot.pool, boot.storage_policy_id = sepId or 1, pool, storage_policy_id
    if starts:
        _boot(state, vm)
    return vm.id


write("kvmx86/create", only=SHARED | {"driver": NEW, "customFields": NEW})(partial(create, "X86_64"))
write("kvmppc/create", only=SHARED | {"driver": [], "customFields": []})(partial(create, "PPC64_LE"))


@listing("compute/list", f"{FILTERS} status")
def list_computes(state: State, includedeleted: bool = False) -> list[Record]:
    return [records.listed_compute(state, vm) for vm in state.listed(state.computes.values(), includedeleted)]


@listing("compute/listDeleted", FILTERS)
def list_deleted(state: State) -> list[Record]:
    return [records.listed_compute(state, vm) for vm in state.listed(state.computes.values(), True) if not vm.live]


@read("compute/get")
def get(state: State, computeId: int) -> Record:
    return records.compute(state, state.find(state.computes, computeId, "compute"))


def discard_compute(state: State, vm: Compute, permanently: bool, detach_disks: bool) -> None:
    for disk in state.disks_of(vm):
        if detach_disks and disk.type != "B":
            disk.compute_id, disk.status = 0, "CREATED"
        elif permanently:
            disk.compute_id, disk.status = 0, "DESTROYED"
        else:
            disk.status = "DELETED"
    if permanently or not state.guesses.deleted_keeps_interfaces:
        state.unplug(vm, vm.interfaces)
        for vins in state.vinses.values():
            vins.forwards = [rule for rule in vins.forwards if rule.vm_id != vm.id]
    vm.tech_status = "STOPPED"
    state.discard(vm, permanently)


@write("compute/delete")
def delete(state: State, computeId: int, permanently: bool | None = None, detachDisks: bool | None = None) -> bool:
    for_good = state.guesses.default_permanently if permanently is None else permanently
    statuses = ["ENABLED", "DISABLED", "ERROR", "CREATED", "MODELED", *(["DELETED"] if for_good else [])]
    vm = steady(state, computeId, *statuses)
    discard_compute(state, vm, for_good, state.guesses.default_detach_disks if detachDisks is None else detachDisks)
    return True


@write("compute/restore")
def restore(state: State, computeId: int) -> bool | str:
    vm = state.usable(state.computes, computeId, "compute", "DELETED")
    state.usable(state.groups, vm.rg_id, "resource group")
    disks = state.disks_of(vm)
    state.check_quota(vm.account_id, vm.rg_id, CU_C=vm.cpu, CU_M=vm.ram, CU_D=sum(disk.size for disk in disks))
    for disk in disks:
        disk.status = "ASSIGNED"
    vm.status, vm.tech_status, vm.deleted = state.guesses.status_after_restore, "STOPPED", 0
    return f"compute {vm.id} restored" if state.guesses.restore_reply_is_text else True


@write("compute/enable")
def enable(state: State, computeId: int) -> bool:
    steady(state, computeId, "DISABLED", *([] if state.guesses.repeats_refused else ["ENABLED"])).status = "ENABLED"
    return True


@write("compute/disable")
def disable(state: State, computeId: int) -> bool:
    vm = steady(state, computeId, "ENABLED", *([] if state.guesses.repeats_refused else ["DISABLED"]))
    vm.status = "DISABLED"
    if state.guesses.disable_stops and running(vm):
        state.transition(vm, "STOPPING", "STOPPED", "tech_status")
    return True


@write("compute/update")
def update(state: State, computeId: int, name: str = "", desc: str = "") -> bool:
    vm = steady(state, computeId)
    if name and name != vm.name:
        _check_name(state, vm.rg_id, name)
    vm.name, vm.desc = name or vm.name, desc or vm.desc
    return True


def _boot(state: State, vm: Compute) -> None:
    vm.boots += 1
    state.transition(vm, "STARTING", "STARTED", "tech_status")


def _must_move(state: State, vm: Compute, verb: str, sources: list[str], target: str = "") -> bool:
    """Whether a power call has anything to do. It is refused from any other state than these."""
    if vm.tech_status == target and not state.guesses.repeats_refused:
        return False
    require(vm.tech_status in sources, f"cannot {verb} compute {vm.id}: it is {vm.tech_status}", "wrong_state")
    return True


@write("compute/start")
def start(state: State, computeId: int, altBootId: int = 0) -> bool:
    vm = steady(state, computeId)
    if altBootId:
        state.usable(state.images, altBootId, "image")
    if _must_move(state, vm, "start", ["STOPPED", "DOWN"], "STARTED"):
        connected = vm.interfaces or state.guesses.starts_without_interface
        require(connected, f"compute {vm.id} has no interface to start with", "wrong_state")
        _boot(state, vm)
    return True


@write("compute/stop")
def stop(state: State, computeId: int, force: bool = False) -> bool:
    vm = steady(state, computeId)
    sources = ["STARTED", "DOWN", *(["PAUSED"] if state.guesses.stop_when_paused else [])]
    if _must_move(state, vm, "stop", sources, "STOPPED"):
        state.transition(vm, "STOPPING", "STOPPED", "tech_status")
    return True


@write("compute/pause")
def pause(state: State, computeId: int) -> bool:
    if _must_move(state, vm := steady(state, computeId), "pause", ["STARTED"], "PAUSED"):
        state.transition(vm, "PAUSING", "PAUSED", "tech_status")
    return True


@write("compute/resume")
def resume(state: State, computeId: int) -> bool:
    if _must_move(state, vm := steady(state, computeId), "resume", ["PAUSED"], "STARTED"):
        state.transition(vm, "STARTING", "STARTED", "tech_status")
    return True


@write("compute/reboot")
@write("compute/reset")
def reboot(state: State, computeId: int) -> bool:
    _must_move(state, vm := steady(state, computeId), "restart", ["STARTED"])
    _boot(state, vm)
    return True


@write("compute/resize")
def resize(state: State, computeId: int, cpu: int = 0, ram: int = 0, force: bool = False) -> bool:
    vm = steady(state, computeId)
    cpu, ram = cpu or vm.cpu, ram or vm.ram
    _check_size(cpu, ram)
    state.check_quota(vm.account_id, vm.rg_id, CU_C=cpu - vm.cpu, CU_M=ram - vm.ram)
    shrinks = cpu < vm.cpu or ram < vm.ram
    if running(vm) and (cpu, ram) != (vm.cpu, vm.ram) and (shrinks or not state.images[vm.image_id].hot_resize):
        why = "to shrink" if shrinks else "to grow: its image has no hot resize"
        require(force and state.guesses.forced_resize_restarts, f"compute {vm.id} must be stopped {why}", "wrong_state")
        _boot(state, vm)
    vm.cpu, vm.ram = cpu, ram
    return True
