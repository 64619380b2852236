"""Disks, free or attached."""

from typing import Literal

from vmflow.sandbox.decort import records
from vmflow.sandbox.decort.calls.catalogue import check_policy
from vmflow.sandbox.decort.calls.computes import running, steady
from vmflow.sandbox.decort.endpoints import Reply, listing, read, write
from vmflow.sandbox.decort.errors import require
from vmflow.sandbox.decort.model import GID, Compute, Disk
from vmflow.sandbox.decort.records import Record
from vmflow.sandbox.decort.state import State

MAX_DATA_DISKS = 12


@write("disks/create", only={"storage_policy_id": ["4.6"]})
def create(
    state: State,
    accountId: int,
    gid: int,
    name: str,
    type: Literal["B", "D", "T"],
    size: int = 0,
    description: str = "",
    sep_id: int = 1,
    pool: str = "vmstor",
    iops: int = 2000,
    ssdSize: int = 0,
    storage_policy_id: int = 0,
) -> int:
    state.usable(state.accounts, accountId, "account")
    require(gid == GID, f"location {gid} not found", "missing")
    require(size >= 0, "size must not be negative")
    check_policy(state, storage_policy_id, accountId)
    state.check_quota(accountId, CU_D=size)
    disk = state.add_disk(name, size, accountId, type=type, desc=description, sep_id=sep_id or 1, pool=pool)
    disk.storage_policy_id = storage_policy_id
    if state.guesses.disk_passes_creating:
        state.transition(disk, "CREATING", "CREATED")
    return disk.id


@read("disks/get")
def get(state: State, diskId: int) -> Record:
    return records.disk(state, state.find(state.disks, diskId, "disk"))


@listing("disks/list", "by_id=id name accountName status diskMaxSize=sizeMax shared=shareable sepId pool")
def list_disks(state: State, accountId: int = 0, type: str = "") -> list[Record]:
    disks = state.listed(state.disks.values(), state.guesses.deleted_disks_in_list)
    return [records.listed_disk(state, d) for d in disks if accountId in (0, d.account_id) and type in ("", d.type)]


@listing("disks/listDeleted", "by_id=id name accountName diskMaxSize=sizeMax shared=shareable")
def list_deleted(state: State, accountId: int = 0, type: str = "") -> list[Record]:
    disks = (disk for disk in state.listed(state.disks.values(), True) if not disk.live)
    return [records.listed_disk(state, d) for d in disks if accountId in (0, d.account_id) and type in ("", d.type)]


@write("disks/restore")
def restore(state: State, diskId: int, reason: str) -> bool:
    disk = state.usable(state.disks, diskId, "disk", "DELETED")
    require(not disk.compute_id, f"disk {diskId} is deleted along with compute {disk.compute_id}", "wrong_state")
    state.check_quota(disk.account_id, CU_D=disk.size)
    disk.status, disk.deleted = "CREATED", 0
    return True


@write("disks/resize2")
def resize(state: State, diskId: int, size: int) -> Reply:
    disk = state.usable(state.disks, diskId, "disk")
    vm = steady(state, disk.compute_id) if disk.compute_id else None
    require(size > disk.size, f"disk {diskId} has {disk.size} GB and can only grow")
    state.check_quota(disk.account_id, vm.rg_id if vm else 0, CU_D=size - disk.size)
    disk.size = size
    return Reply(state.guesses.hot_disk_resize_status if vm and running(vm) else 200, True)


@write("disks/delete")
def delete(state: State, diskId: int, detach: bool = False, permanently: bool | None = None, reason: str = "") -> bool:
    for_good = state.guesses.default_permanently if permanently is None else permanently
    disk = state.usable(state.disks, diskId, "disk", "CREATED", "ASSIGNED", *(["DELETED"] if for_good else []))
    if disk.compute_id:
        require(detach, f"disk {diskId} is attached to compute {disk.compute_id}", "wrong_state")
        detach_disk(state, disk.compute_id, diskId)
    state.discard(disk, for_good)
    if not for_good:
        disk.status = "DELETED"  # disks have no DELETING
    return True


def _attached(state: State, vm: Compute, disk_id: int) -> Disk:
    disk = state.find(state.disks, disk_id, "disk")
    require(disk.compute_id == vm.id, f"disk {disk_id} is not attached to compute {vm.id}", "wrong_state")
    return disk


def _check_room(state: State, vm: Compute, disk_type: str) -> None:
    require(disk_type == "D", f"compute {vm.id} already has a boot disk")
    require(len(state.disks_of(vm)) <= MAX_DATA_DISKS, f"a compute has at most {MAX_DATA_DISKS} data disks")


@write("compute/diskAttach")
def attach_disk(state: State, computeId: int, diskId: int, diskType: Literal["D", "B"] = "D") -> bool:
    vm, disk = steady(state, computeId), state.usable(state.disks, diskId, "disk")
    require(not disk.compute_id, f"disk {diskId} is attached to compute {disk.compute_id}", "wrong_state")
    require(disk.account_id == vm.account_id, f"disk {diskId} belongs to another account")
    _check_room(state, vm, diskType)
    state.check_quota(rg_id=vm.rg_id, CU_D=disk.size)
    disk.compute_id, disk.status, disk.type = vm.id, "ASSIGNED", diskType
    return True


@write("compute/diskDetach")
def detach_disk(state: State, computeId: int, diskId: int) -> bool:
    disk = _attached(state, vm := steady(state, computeId), diskId)
    require(disk.type != "B", "the boot disk cannot be detached")
    require(state.guesses.hot_detach or not running(vm), f"compute {vm.id} must be stopped to detach", "wrong_state")
    disk.compute_id, disk.status = 0, "CREATED"
    return True


@write("compute/diskResize")
def resize_attached(state: State, computeId: int, diskId: int, size: int) -> bool:
    resize(state, _attached(state, steady(state, computeId), diskId).id, size)
    return True


@write("compute/diskAdd")
def add_disk(
    state: State,
    computeId: int,
    diskName: str,
    size: int,
    diskType: Literal["D", "B"] = "D",
    sepId: int = 0,
    pool: str = "vmstor",
    desc: str = "",
    imageId: int = 0,
) -> int:
    vm = steady(state, computeId)
    require(size > 0, "size must be positive")
    _check_room(state, vm, diskType)
    state.check_quota(vm.account_id, vm.rg_id, CU_D=size)
    place = {"sep_id": sepId or state.disks_of(vm)[0].sep_id, "pool": pool}
    return state.add_disk(diskName, size, vm.account_id, compute_id=vm.id, desc=desc, image_id=imageId, **place).id


@write("compute/diskDel")
def delete_attached(state: State, computeId: int, diskId: int, permanently: bool) -> bool:
    detach_disk(state, computeId, diskId)
    return delete(state, diskId, permanently=permanently)
