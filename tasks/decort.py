"""The stages of the DECORT kinds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from vmflow.tasks.stage import StageTask, perform

if TYPE_CHECKING:  # A run imports only the kinds that it uses.
    from vmflow.decort.kinds.disk.resource import DataDisk
    from vmflow.decort.kinds.kvmvm.resource import Kvmvm
    from vmflow.decort.kinds.restore.resource import VmRestore
    from vmflow.decort.kinds.snapshot.resource import VmSnapshot
    from vmflow.decort.resource import DecortResource


@StageTask
async def provision(resource: DecortResource[Any, Any] | VmSnapshot) -> Any:
    """Create the object, or restore it from the recycle bin. A new VM is left stopped."""
    return await perform("provision", resource)


@StageTask
async def power_off(resource: Kvmvm | VmRestore) -> Any:
    """Stop a VM gracefully, if it is to end stopped or a change needs that."""
    return await perform("power_off", resource)


@StageTask
async def networks(resource: Kvmvm) -> Kvmvm:
    """Detach a VM's surplus interfaces, and attach the missing ones."""
    return await perform("networks", resource)


@StageTask
async def disks(resource: Kvmvm) -> Kvmvm:
    """Grow a VM's boot disk, and detach and attach its data disks."""
    return await perform("disks", resource)


@StageTask
async def resize(resource: Kvmvm | DataDisk) -> Any:
    """Set a VM's CPU and RAM, or grow a disk."""
    return await perform("resize", resource)


@StageTask
async def placement(resource: Kvmvm) -> Kvmvm:
    """Set a VM's tags, affinity label, affinity rules and description."""
    return await perform("placement", resource)


@StageTask
async def port_forwards(resource: Kvmvm) -> Kvmvm:
    """Remove a VM's surplus port forwards, and add the missing ones."""
    return await perform("port_forwards", resource)


@StageTask
async def power(resource: Kvmvm | VmRestore) -> Any:
    """Start, resume, pause or reboot a VM, and wait until that has happened."""
    return await perform("power", resource)


@StageTask
async def remove(resource: DecortResource[Any, Any] | VmSnapshot) -> Any:
    """Delete the object. For all but a snapshot, wait until it is gone."""
    return await perform("remove", resource)
