from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.rg.spec import DecortRgSpec
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run


@vmflow_flow(*ONE_STEP)
async def decort_rg(
    spec: SpecOf[DecortRgSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Create or delete a DECORT resource group."""
    async with single_run("decort_rg", spec, connection, options) as run:
        group = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.provision(group)
            await tasks.remove(group)
    return run.result()
