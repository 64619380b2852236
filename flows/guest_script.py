from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run
from vmflow.guest.script_spec import GuestScriptSpec


@vmflow_flow(*ONE_STEP)
async def guest_script(
    spec: SpecOf[GuestScriptSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Run a script, once, in the guest of a KubeVirt or DECORT VM."""
    async with single_run("guest_script", spec, connection, options) as run:
        script = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.run_script(script)
    return run.result()
