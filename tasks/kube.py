"""The stages of the Kubernetes kinds."""

from vmflow.core.resource import AnyResource
from vmflow.tasks.stage import perform, stage_task


@stage_task
async def apply(resource: AnyResource) -> AnyResource:
    """Create, update, scale or delete the object, as planned. Writes nothing if nothing differs."""
    return await perform("apply", resource)


@stage_task
async def wait_for_bound(resource: AnyResource) -> AnyResource:
    """Wait until a disk's claim is bound at its full size, or is being filled, or is deferred until its first use."""
    return await perform("wait_for_bound", resource)


@stage_task
async def upload(resource: AnyResource) -> AnyResource:
    """Stream a local image into a disk that is waiting for one. A filled disk is sent nothing."""
    return await perform("upload", resource)


@stage_task
async def wait_for_import(resource: AnyResource) -> AnyResource:
    """Wait until CDI has filled a disk from its source."""
    return await perform("wait_for_import", resource)


@stage_task
async def wait_for_replicas(resource: AnyResource) -> AnyResource:
    """Wait until exactly the wanted number of VMIs or pods exist, and all of them are ready."""
    return await perform("wait_for_replicas", resource)


@stage_task
async def wait_for_deletion(resource: AnyResource) -> AnyResource:
    """Wait until the object is gone, along with the VMIs or the claim that it owned."""
    return await perform("wait_for_deletion", resource)


@stage_task
async def roll(resource: AnyResource) -> AnyResource:
    """With consent, replace the VMIs of an old template in batches, and halt at the first that does not come up."""
    return await perform("roll", resource)


@stage_task
async def wait_for_disks(resource: AnyResource) -> AnyResource:
    """Hold a VM back until the bare claims that it mounts are filled. KubeVirt does that for DataVolumes only."""
    return await perform("wait_for_disks", resource)


@stage_task
async def start_vm(resource: AnyResource) -> AnyResource:
    """Ask KubeVirt to start a VM, unless it is running, or `apply` has already seen to that."""
    return await perform("start_vm", resource)


@stage_task
async def stop_vm(resource: AnyResource) -> AnyResource:
    """Ask KubeVirt to stop a VM, unless it is stopped, or `apply` has already seen to that."""
    return await perform("stop_vm", resource)


@stage_task
async def restart_vm(resource: AnyResource) -> AnyResource:
    """Restart a VM once: for `state: restarted`, or with consent for a change that its guest cannot take."""
    return await perform("restart_vm", resource)


@stage_task
async def wait_for_vm(resource: AnyResource) -> AnyResource:
    """Wait until a VM is stopped, or running, with its agent or an address if `wait_for` asks for that."""
    return await perform("wait_for_vm", resource)
