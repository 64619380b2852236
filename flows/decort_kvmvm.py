from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.kvmvm.spec import DecortKvmvmSpec
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run


@vmflow_flow(*ONE_STEP)
async def decort_kvmvm(
    spec: SpecOf[DecortKvmvmSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Create, change, power or delete a DECORT virtual machine."""
    async with single_run("decort_kvmvm", spec, connection, options) as run:
        vm = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.provision(vm)
            await tasks.power_off(vm)
            await tasks.networks(vm)
            await tasks.disks(vm)
            await tasks.resize(vm)
            await tasks.placement(vm)
            await tasks.port_forwards(vm)
            await tasks.power(vm)
            await tasks.wait_for_vm(vm)
            await tasks.remove(vm)
    return run.result()
