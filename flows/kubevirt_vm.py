from typing import Unpack

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import ConnectionName, SpecOf
from vmflow.flows.running import ONE_STEP, single_run
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec


@vmflow_flow(*ONE_STEP)
async def kubevirt_vm(
    spec: SpecOf[KubevirtVmSpec], connection: ConnectionName = None, **options: Unpack[RunOptions]
) -> Result:
    """Create, change, start, stop, restart or delete a KubeVirt VM."""
    async with single_run("kubevirt_vm", spec, connection, options) as run:
        vm = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.finish_restore(vm)
            await tasks.wait_for_disks(vm)
            await tasks.take_snapshot(vm)
            await tasks.apply(vm)
            await tasks.start_vm(vm)
            await tasks.stop_vm(vm)
            await tasks.restart_vm(vm)
            await tasks.wait_for_vm(vm)
            await tasks.wait_for_deletion(vm)
    return run.result()
