"""Snapshots of a VM. The label is the key for every write."""

from collections.abc import Callable

from vmflow.sandbox.decort import records
from vmflow.sandbox.decort.calls.computes import running, steady
from vmflow.sandbox.decort.endpoints import listing, write
from vmflow.sandbox.decort.errors import Refusal, require
from vmflow.sandbox.decort.model import Compute, Snapshot
from vmflow.sandbox.decort.records import Record
from vmflow.sandbox.decort.state import State


def _labelled(vm: Compute, label: str) -> Snapshot:
    if found := next((each for each in vm.snapshots if each.label == label), None):
        return found
    raise Refusal("missing", f"compute {vm.id} has no snapshot {label}")


def _carry_out(state: State, vm: Compute, passing: str, work: Callable[[], None]) -> None:
    if state.guesses.snapshot_passes_a_state:
        state.transition(vm, passing, vm.tech_status, "tech_status")
        state.later(work)
    else:
        work()


@write("compute/snapshotCreate")
def create(state: State, computeId: int, label: str) -> str:
    vm = steady(state, computeId)
    require(all(each.label != label for each in vm.snapshots), f"snapshot {label} already exists", "duplicate")
    snapshot = Snapshot(label=label, data={disk.id: disk.data for disk in state.disks_of(vm)})
    _carry_out(state, vm, "SNAPSHOTTING", lambda: vm.snapshots.append(snapshot))
    return snapshot.guid


@listing("compute/snapshotList", paged="never")
def list_snapshots(state: State, computeId: int) -> list[Record]:
    return records.snapshots(state.find(state.computes, computeId, "compute"))


@write("compute/snapshotDelete")
def delete(state: State, computeId: int, label: str) -> bool:
    vm = steady(state, computeId)
    snapshot = _labelled(vm, label)
    _carry_out(state, vm, "MERGING", lambda: vm.snapshots.remove(snapshot))
    return True


@write("compute/snapshotRollback")
def roll_back(state: State, computeId: int, label: str) -> bool:
    vm, guesses = steady(state, computeId), state.guesses
    snapshot = _labelled(vm, label)
    require(guesses.rolls_back_running or not running(vm), f"compute {vm.id} must be stopped", "wrong_state")

    def work() -> None:
        vm.rollbacks += 1
        for disk_id, data in snapshot.data.items():
            state.disks[disk_id].data = data
        for disk in state.disks_of(vm) if guesses.rollback_detaches_later_disks else ():
            if disk.id not in snapshot.data:
                disk.compute_id, disk.status = 0, "CREATED"
        if guesses.rollback_drops_later_snapshots:
            del vm.snapshots[vm.snapshots.index(snapshot) + 1 :]
        if guesses.rollback_starts or running(vm):
            vm.tech_status, vm.boots = "STARTED", vm.boots + 1

    _carry_out(state, vm, "REVERTING", work)
    return True
