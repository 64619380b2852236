from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run
from vmflow.kube.kinds.disk.spec import KubevirtDvSpec


@vmflow_flow(*ONE_STEP)
async def kubevirt_dv(
    spec: SpecOf[KubevirtDvSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Create, fill, grow or delete a CDI DataVolume."""
    async with single_run("kubevirt_dv", spec, connection, options) as run:
        volume = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.apply(volume)
            await tasks.wait_for_bound(volume)
            await tasks.upload(volume)
            await tasks.wait_for_import(volume)
            await tasks.wait_for_deletion(volume)
    return run.result()
