from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.disk.spec import DecortDiskSpec
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run


@vmflow_flow(*ONE_STEP)
async def decort_disk(
    spec: SpecOf[DecortDiskSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Create, grow or delete a DECORT data disk."""
    async with single_run("decort_disk", spec, connection, options) as run:
        disk = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.provision(disk)
            await tasks.resize(disk)
            await tasks.remove(disk)
    return run.result()
