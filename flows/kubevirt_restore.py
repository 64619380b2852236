from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run
from vmflow.kube.kinds.restore.spec import KubevirtRestoreSpec


@vmflow_flow(*ONE_STEP)
async def kubevirt_restore(
    spec: SpecOf[KubevirtRestoreSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Put a KubeVirt VM and its disks back as they were in a snapshot. What was written since is lost."""
    async with single_run("kubevirt_restore", spec, connection, options) as run:
        restore = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.stop_vm(restore)
            await tasks.apply(restore)
            await tasks.wait_for_restore(restore)
            await tasks.start_vm(restore)
            await tasks.wait_for_vm(restore)
    return run.result()
