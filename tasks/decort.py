"""The stages of the DECORT kinds."""

from vmflow.core.resource import AnyResource
from vmflow.tasks.stage import perform, stage_task


@stage_task
async def provision(resource: AnyResource) -> AnyResource:
    """Create the VM, disk, ViNS or resource group, or restore it from the recycle bin. A new VM is left stopped."""
    return await perform("provision", resource)


@stage_task
async def power_off(resource: AnyResource) -> AnyResource:
    """Stop a VM gracefully, if it is to end stopped or a change needs that."""
    return await perform("power_off", resource)


@stage_task
async def networks(resource: AnyResource) -> AnyResource:
    """Detach a VM's surplus interfaces, and attach the missing ones."""
    return await perform("networks", resource)


@stage_task
async def disks(resource: AnyResource) -> AnyResource:
    """Grow a VM's boot disk, and detach and attach its data disks."""
    return await perform("disks", resource)


@stage_task
async def resize(resource: AnyResource) -> AnyResource:
    """Set a VM's CPU and RAM, or grow a disk."""
    return await perform("resize", resource)


@stage_task
async def placement(resource: AnyResource) -> AnyResource:
    """Set a VM's tags, affinity label, affinity rules and description."""
    return await perform("placement", resource)


@stage_task
async def port_forwards(resource: AnyResource) -> AnyResource:
    """Remove a VM's surplus port forwards, and add the missing ones."""
    return await perform("port_forwards", resource)


@stage_task
async def power(resource: AnyResource) -> AnyResource:
    """Start, resume, pause or reboot a VM, and wait until that has happened."""
    return await perform("power", resource)


@stage_task
async def remove(resource: AnyResource) -> AnyResource:
    """Delete the VM, disk, ViNS or resource group, and wait until it is gone."""
    return await perform("remove", resource)
