from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.vins.spec import DecortVinsSpec
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run


@vmflow_flow(*ONE_STEP)
async def decort_vins(
    spec: SpecOf[DecortVinsSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Create or delete a DECORT private network (ViNS)."""
    async with single_run("decort_vins", spec, connection, options) as run:
        network = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.provision(network)
            await tasks.remove(network)
    return run.result()
