"""The stages of snapshots and restores."""

from prefect import task

from vmflow.tasks.resource import Resource
from vmflow.tasks.stage import ALIKE, WEEK, run_stage


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_snapshot(resource: Resource) -> Resource:
    """Wait until a snapshot could be restored, with every disk in it. On DECORT, also until a removed one is gone.

    Example:
        ```python
        snapshot = await tasks.build({"kubevirt_snapshot": {"name": "today", "namespace": "vms", "vm": "db"}})
        snapshot = await tasks.apply(snapshot)
        snapshot = await tasks.wait_for_snapshot(snapshot)
        ```
    """
    return await run_stage("wait_for_snapshot", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_restore(resource: Resource) -> Resource:
    """Wait until KubeVirt has put back a VM's disks and settings.

    Example:
        ```python
        consent = {"allow_restart": True, "allow_data_loss": True}
        options = {"namespace": "vms", "vm": "db", "snapshot": "before", **consent}
        restore = await tasks.build({"kubevirt_restore": options})
        restore = await tasks.stop_vm(restore)
        restore = await tasks.apply(restore)
        restore = await tasks.wait_for_restore(restore)
        ```
    """
    return await run_stage("wait_for_restore", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def roll_back(resource: Resource) -> Resource:
    """Roll a stopped DECORT VM back to a snapshot, and record that on the VM.

    Example:
        ```python
        consent = {"allow_restart": True, "allow_data_loss": True}
        restore = await tasks.build({"decort_restore": {"vm_id": 1001, "snapshot": "before", **consent}})
        restore = await tasks.power_off(restore)
        restore = await tasks.roll_back(restore)
        ```
    """
    return await run_stage("roll_back", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def take_snapshot(resource: Resource) -> Resource:
    """With `snapshot_before_change`, take a snapshot of a VM that is about to be restarted.

    Example:
        ```python
        options = {"name": "db", "namespace": "vms", "state": "restarted", "snapshot_before_change": True}
        vm = await tasks.build({"kubevirt_vm": options})
        vm = await tasks.take_snapshot(vm)
        ```
    """
    return await run_stage("take_snapshot", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def finish_restore(resource: Resource) -> Resource:
    """Give a VM its power back, if a restore or a rollback stopped it and was interrupted.

    Example:
        ```python
        vm = await tasks.build({"kubevirt_vm": {"name": "db", "namespace": "vms"}})
        vm = await tasks.finish_restore(vm)
        ```
    """
    return await run_stage("finish_restore", resource)
