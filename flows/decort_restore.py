from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.restore.spec import DecortRestoreSpec
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run


@vmflow_flow(*ONE_STEP)
async def decort_restore(
    spec: SpecOf[DecortRestoreSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Put a DECORT VM's disks back as they were in a snapshot. What was written since is lost."""
    async with single_run("decort_restore", spec, connection, options) as run:
        restore = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.power_off(restore)
            await tasks.roll_back(restore)
            await tasks.power(restore)
            await tasks.wait_for_vm(restore)
    return run.result()
