"""The stages of the Kubernetes kinds."""

from prefect import task

from vmflow.tasks.resource import Resource
from vmflow.tasks.stage import ALIKE, WEEK, run_stage


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def apply(resource: Resource) -> Resource:
    """Create, update, scale or delete the object, as planned. Writes nothing if nothing differs.

    Example:
        ```python
        disk = await tasks.build({"kubevirt_pvc": {"name": "data", "namespace": "vms", "size": "1Gi"}})
        disk = await tasks.apply(disk)
        ```
    """
    return await run_stage("apply", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_bound(resource: Resource) -> Resource:
    """Wait until a disk's claim is bound at its full size, or is being filled, or is deferred until its first use.

    Example:
        ```python
        disk = await tasks.build({"kubevirt_pvc": {"name": "data", "namespace": "vms", "size": "1Gi"}})
        disk = await tasks.apply(disk)
        disk = await tasks.wait_for_bound(disk)
        ```
    """
    return await run_stage("wait_for_bound", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def upload(resource: Resource) -> Resource:
    """Stream a local image into a disk that is waiting for one. A filled disk is sent nothing.

    Example:
        ```python
        options = {"name": "data", "namespace": "vms", "size": "1Gi", "cdi_source": {"upload": {"path": "disk.img"}}}
        disk = await tasks.build({"kubevirt_dv": options})
        disk = await tasks.apply(disk)
        disk = await tasks.wait_for_bound(disk)
        disk = await tasks.upload(disk)
        ```
    """
    return await run_stage("upload", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_import(resource: Resource) -> Resource:
    """Wait until CDI has filled a disk from its source.

    Example:
        ```python
        options = {"name": "data", "namespace": "vms", "size": "1Gi", "cdi_source": {"blank": True}}
        disk = await tasks.build({"kubevirt_dv": options})
        disk = await tasks.apply(disk)
        disk = await tasks.wait_for_bound(disk)
        disk = await tasks.wait_for_import(disk)
        ```
    """
    return await run_stage("wait_for_import", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_replicas(resource: Resource) -> Resource:
    """Wait until exactly the wanted number of VMIs or pods exist, and all of them are ready.

    Example:
        ```python
        web = await tasks.build({"kubevirt_rs": {"name": "web", "namespace": "vms", "replicas": 3}})
        web = await tasks.apply(web)
        web = await tasks.wait_for_replicas(web)
        ```
    """
    return await run_stage("wait_for_replicas", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_deletion(resource: Resource) -> Resource:
    """Wait until the object is gone, along with the VMIs or the claim that it owned.

    Example:
        ```python
        web = await tasks.build({"kubevirt_rs": {"name": "web", "namespace": "vms", "state": "absent"}})
        web = await tasks.apply(web)
        web = await tasks.wait_for_deletion(web)
        ```
    """
    return await run_stage("wait_for_deletion", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_object(resource: Resource) -> Resource:
    """Wait until an object of any kind is ready, or has its `wait_condition`.

    Example:
        ```python
        settings = await tasks.build({"k8s": {"kind": "ConfigMap", "name": "settings", "namespace": "vms"}})
        settings = await tasks.apply(settings)
        settings = await tasks.wait_for_object(settings)
        ```
    """
    return await run_stage("wait_for_object", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def roll(resource: Resource) -> Resource:
    """With consent, replace the VMIs of an old template in batches, and halt at the first that does not come up.

    Example:
        ```python
        options = {"name": "web", "namespace": "vms", "memory": "2Gi", "allow_restart": True}
        web = await tasks.build({"kubevirt_rs": options})
        web = await tasks.apply(web)
        web = await tasks.roll(web)
        ```
    """
    return await run_stage("roll", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_disks(resource: Resource) -> Resource:
    """Hold a VM back until the bare claims that it mounts are filled. KubeVirt does that for DataVolumes only.

    Example:
        ```python
        vm = await tasks.build({"kubevirt_vm": {"name": "db", "namespace": "vms", "state": "started"}})
        vm = await tasks.wait_for_disks(vm)
        ```
    """
    return await run_stage("wait_for_disks", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def start_vm(resource: Resource) -> Resource:
    """Ask KubeVirt to start a VM, unless it is running, or `apply` has already seen to that.

    Example:
        ```python
        vm = await tasks.build({"kubevirt_vm": {"name": "db", "namespace": "vms", "state": "started"}})
        vm = await tasks.apply(vm)
        vm = await tasks.start_vm(vm)
        ```
    """
    return await run_stage("start_vm", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def stop_vm(resource: Resource) -> Resource:
    """Ask KubeVirt to stop a VM, unless it is stopped, or `apply` has already seen to that.

    Example:
        ```python
        vm = await tasks.build({"kubevirt_vm": {"name": "db", "namespace": "vms", "state": "stopped"}})
        vm = await tasks.apply(vm)
        vm = await tasks.stop_vm(vm)
        ```
    """
    return await run_stage("stop_vm", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def restart_vm(resource: Resource) -> Resource:
    """Restart a VM once: for `state: restarted`, or with consent for a change that its guest cannot take.

    Example:
        ```python
        vm = await tasks.build({"kubevirt_vm": {"name": "db", "namespace": "vms", "state": "restarted"}})
        vm = await tasks.restart_vm(vm)
        ```
    """
    return await run_stage("restart_vm", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_vm(resource: Resource) -> Resource:
    """Wait until a VM is stopped, or its guest has reached what `wait_for` asks for.

    Example:
        ```python
        vm = await tasks.build({"kubevirt_vm": {"name": "db", "namespace": "vms", "wait_for": "address"}})
        vm = await tasks.wait_for_vm(vm)
        ```
    """
    return await run_stage("wait_for_vm", resource)
