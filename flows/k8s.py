from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run
from vmflow.kube.kinds.k8s.spec import K8sSpec


@vmflow_flow(*ONE_STEP)
async def k8s(spec: SpecOf[K8sSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]) -> Result:
    """Create, change or delete any Kubernetes objects, and wait until they are ready."""
    async with single_run("k8s", spec, connection, options) as run:
        obj = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.apply(obj)
            await tasks.wait_for_object(obj)
            await tasks.wait_for_deletion(obj)
    return run.result()
