"""The stages of snapshots and restores."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from vmflow.tasks.stage import StageTask, perform

if TYPE_CHECKING:  # A run imports only the kinds that it uses.
    from vmflow.decort.kinds.restore.resource import VmRestore
    from vmflow.decort.kinds.snapshot.resource import VmSnapshot
    from vmflow.kube.kinds.restore.resource import Restore
    from vmflow.kube.kinds.snapshot.resource import Snapshot
    from vmflow.kube.kinds.vm.resource import VirtualMachine


@StageTask
async def wait_for_snapshot(resource: Snapshot | VmSnapshot) -> Any:
    """Wait until a snapshot could be restored, with every disk in it. On DECORT, also until a removed one is gone."""
    return await perform("wait_for_snapshot", resource)


@StageTask
async def wait_for_restore(resource: Restore) -> Restore:
    """Wait until KubeVirt has put back a VM's disks and settings."""
    return await perform("wait_for_restore", resource)


@StageTask
async def roll_back(resource: VmRestore) -> VmRestore:
    """Roll a stopped DECORT VM back to a snapshot, and record that on the VM."""
    return await perform("roll_back", resource)


@StageTask
async def take_snapshot(resource: VirtualMachine) -> VirtualMachine:
    """With `snapshot_before_change`, take a snapshot of a VM that is about to be restarted."""
    return await perform("take_snapshot", resource)


@StageTask
async def finish_restore(resource: VirtualMachine) -> VirtualMachine:
    """Give a VM its power back, if a restore or a rollback stopped it and was interrupted."""
    return await perform("finish_restore", resource)
