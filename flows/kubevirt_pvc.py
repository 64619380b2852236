from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run
from vmflow.kube.kinds.disk.spec import KubevirtPvcSpec


@vmflow_flow(*ONE_STEP)
async def kubevirt_pvc(
    spec: SpecOf[KubevirtPvcSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Create, fill, grow or delete a PersistentVolumeClaim."""
    async with single_run("kubevirt_pvc", spec, connection, options) as run:
        claim = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.apply(claim)
            await tasks.wait_for_bound(claim)
            await tasks.upload(claim)
            await tasks.wait_for_import(claim)
            await tasks.wait_for_deletion(claim)
    return run.result()
