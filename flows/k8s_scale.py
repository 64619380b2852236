from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run
from vmflow.kube.kinds.scale.spec import K8sScaleSpec


@vmflow_flow(*ONE_STEP)
async def k8s_scale(
    spec: SpecOf[K8sScaleSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Scale a workload, and wait until exactly that many replicas are ready."""
    async with single_run("k8s_scale", spec, connection, options) as run:
        scale = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.apply(scale)
            await tasks.wait_for_replicas(scale)
    return run.result()
