from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run
from vmflow.kube.kinds.replicaset.spec import KubevirtRsSpec


@vmflow_flow(*ONE_STEP)
async def kubevirt_rs(
    spec: SpecOf[KubevirtRsSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Create, change, scale or delete a replica set of KubeVirt VMIs."""
    async with single_run("kubevirt_rs", spec, connection, options) as run:
        replica_set = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.apply(replica_set)
            await tasks.roll(replica_set)
            await tasks.wait_for_replicas(replica_set)
            await tasks.wait_for_deletion(replica_set)
    return run.result()
