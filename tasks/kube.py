"""The stages of the Kubernetes kinds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from vmflow.tasks.stage import StageTask, perform

if TYPE_CHECKING:  # A run imports only the kinds that it uses.
    from vmflow.kube.kinds.disk.resource import Disk
    from vmflow.kube.kinds.k8s.resource import AnyObject
    from vmflow.kube.kinds.replicaset.resource import ReplicaSet
    from vmflow.kube.kinds.restore.resource import Restore
    from vmflow.kube.kinds.scale.resource import Scale
    from vmflow.kube.kinds.snapshot.resource import Snapshot
    from vmflow.kube.kinds.vm.resource import VirtualMachine
    from vmflow.kube.office_hours.resource import OfficeHoursSet
    from vmflow.kube.resource import KubeResource


@StageTask
async def apply(resource: KubeResource[Any]) -> Any:
    """Create, update, scale or delete the object, as planned. Writes nothing if nothing differs."""
    return await perform("apply", resource)


@StageTask
async def wait_for_bound(resource: Disk) -> Disk:
    """Wait until a disk's claim is bound at its full size, or is being filled, or is deferred until its first use."""
    return await perform("wait_for_bound", resource)


@StageTask
async def upload(resource: Disk) -> Disk:
    """Stream a local image into a disk that is waiting for one. A filled disk is sent nothing."""
    return await perform("upload", resource)


@StageTask
async def wait_for_import(resource: Disk) -> Disk:
    """Wait until CDI has filled a disk from its source."""
    return await perform("wait_for_import", resource)


@StageTask
async def wait_for_replicas(resource: ReplicaSet | Scale | OfficeHoursSet) -> Any:
    """Wait until exactly the wanted number of VMIs or pods exist, and all of them are ready."""
    return await perform("wait_for_replicas", resource)


@StageTask
async def wait_for_deletion(resource: AnyObject | Disk | ReplicaSet | Snapshot | VirtualMachine) -> Any:
    """Wait until the object is gone, along with the VMIs or the claim that it owned."""
    return await perform("wait_for_deletion", resource)


@StageTask
async def wait_for_object(resource: AnyObject) -> AnyObject:
    """Wait until an object of any kind is ready, or has its `wait_condition`."""
    return await perform("wait_for_object", resource)


@StageTask
async def roll(resource: ReplicaSet) -> ReplicaSet:
    """With consent, replace the VMIs of an old template in batches, and halt at the first that does not come up."""
    return await perform("roll", resource)


@StageTask
async def wait_for_disks(resource: VirtualMachine) -> VirtualMachine:
    """Hold a VM back until the bare claims that it mounts are filled. KubeVirt does that for DataVolumes only."""
    return await perform("wait_for_disks", resource)


@StageTask
async def start_vm(resource: VirtualMachine | Restore) -> Any:
    """Ask KubeVirt to start a VM, unless it is running, or `apply` has already seen to that."""
    return await perform("start_vm", resource)


@StageTask
async def stop_vm(resource: VirtualMachine | Restore) -> Any:
    """Ask KubeVirt to stop a VM, unless it is stopped, or `apply` has already seen to that."""
    return await perform("stop_vm", resource)


@StageTask
async def restart_vm(resource: VirtualMachine) -> VirtualMachine:
    """Restart a VM once: for `state: restarted`, or with consent for a change that its guest cannot take."""
    return await perform("restart_vm", resource)


@StageTask
async def wait_for_vm(resource: VirtualMachine | Restore) -> Any:
    """Wait until a VM is stopped, or running, with its agent or an address if `wait_for` asks for that."""
    return await perform("wait_for_vm", resource)
