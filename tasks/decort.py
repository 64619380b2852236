"""The stages of the DECORT kinds."""

from prefect import task

from vmflow.tasks.resource import Resource
from vmflow.tasks.stage import ALIKE, WEEK, run_stage


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def provision(resource: Resource) -> Resource:
    """Create the object, or restore it from the recycle bin. A new VM is left stopped.

    Example:
        ```python
        disk = await tasks.build({"decort_disk": {"name": "data", "account_name": "demo", "size": 10}})
        disk = await tasks.provision(disk)
        ```
    """
    return await run_stage("provision", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def power_off(resource: Resource) -> Resource:
    """Stop a VM gracefully, if it is to end stopped or a change needs that.

    Example:
        ```python
        vm = await tasks.build({"decort_kvmvm": {"id": 1001, "state": "poweredoff"}})
        vm = await tasks.power_off(vm)
        ```
    """
    return await run_stage("power_off", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def networks(resource: Resource) -> Resource:
    """Detach a VM's surplus interfaces, and attach the missing ones.

    Example:
        ```python
        vm = await tasks.build({"decort_kvmvm": {"id": 1001, "networks": [{"type": "VINS", "id": 20}]}})
        vm = await tasks.networks(vm)
        ```
    """
    return await run_stage("networks", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def disks(resource: Resource) -> Resource:
    """Grow a VM's boot disk, and detach and attach its data disks.

    Example:
        ```python
        vm = await tasks.build({"decort_kvmvm": {"id": 1001, "boot_disk": 40}})
        vm = await tasks.disks(vm)
        ```
    """
    return await run_stage("disks", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def resize(resource: Resource) -> Resource:
    """Set a VM's CPU and RAM, or grow a disk.

    Example:
        ```python
        vm = await tasks.build({"decort_kvmvm": {"id": 1001, "cpu": 4}})
        vm = await tasks.resize(vm)
        ```
    """
    return await run_stage("resize", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def placement(resource: Resource) -> Resource:
    """Set a VM's tags, affinity label, affinity rules and description.

    Example:
        ```python
        vm = await tasks.build({"decort_kvmvm": {"id": 1001, "tags": {"env": "dev"}}})
        vm = await tasks.placement(vm)
        ```
    """
    return await run_stage("placement", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def port_forwards(resource: Resource) -> Resource:
    """Remove a VM's surplus port forwards, and add the missing ones.

    Example:
        ```python
        vm = await tasks.build({"decort_kvmvm": {"id": 1001, "port_forwards": [{"ext_port": 2222, "int_port": 22}]}})
        vm = await tasks.port_forwards(vm)
        ```
    """
    return await run_stage("port_forwards", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def power(resource: Resource) -> Resource:
    """Start, resume, pause or reboot a VM, and wait until that has happened.

    Example:
        ```python
        vm = await tasks.build({"decort_kvmvm": {"id": 1001, "state": "poweredon"}})
        vm = await tasks.power(vm)
        ```
    """
    return await run_stage("power", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def remove(resource: Resource) -> Resource:
    """Delete the object. For all but a snapshot, wait until it is gone.

    Example:
        ```python
        vm = await tasks.build({"decort_kvmvm": {"id": 1001, "state": "absent"}})
        vm = await tasks.remove(vm)
        ```
    """
    return await run_stage("remove", resource)
