from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run
from vmflow.kube.kinds.snapshot.spec import KubevirtSnapshotSpec


@vmflow_flow(*ONE_STEP)
async def kubevirt_snapshot(
    spec: SpecOf[KubevirtSnapshotSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Take a snapshot of a KubeVirt VM and wait until it can be restored, or delete one."""
    async with single_run("kubevirt_snapshot", spec, connection, options) as run:
        snapshot = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.apply(snapshot)
            await tasks.wait_for_snapshot(snapshot)
            await tasks.wait_for_deletion(snapshot)
    return run.result()
