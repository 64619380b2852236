from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.snapshot.spec import DecortSnapshotSpec
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run


@vmflow_flow(*ONE_STEP)
async def decort_snapshot(
    spec: SpecOf[DecortSnapshotSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Take a snapshot of a DECORT VM, or delete one."""
    async with single_run("decort_snapshot", spec, connection, options) as run:
        snapshot = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.provision(snapshot)
            await tasks.remove(snapshot)
            await tasks.wait_for_snapshot(snapshot)
    return run.result()
