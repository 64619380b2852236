"""`kubevirt_vm`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.kube.kinds.vm.resource import VirtualMachine
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(VirtualMachine)
async def vm_tasks(vm: VirtualMachine, step: StepTasks) -> None:
    await step.plan(tasks.build, vm)
    await step.run(tasks.finish_restore, vm)
    await step.run(tasks.wait_for_disks, vm)
    await step.run(tasks.take_snapshot, vm)
    await step.run(tasks.apply, vm)
    await step.run(tasks.start_vm, vm)
    await step.run(tasks.stop_vm, vm)
    await step.run(tasks.restart_vm, vm)
    await step.run(tasks.wait_for_vm, vm)
    await step.run(tasks.wait_for_deletion, vm)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def kubevirt_vm(
    spec: p.SpecOf[KubevirtVmSpec],
    connection: p.ConnectionName = None,
    dry_run: p.DryRun = False,
    allow_restart: p.AllowRestart = False,
    allow_data_loss: p.AllowDataLoss = False,
    require_approval: p.RequireApproval = False,
    approval_timeout: p.ApprovalTimeout = p.APPROVAL_TIMEOUT,
    clean_up_on_failure: p.CleanUpOnFailure = False,
    workflow_callback: p.WorkflowCallback = None,
    workflow_context: p.WorkflowContext = None,
    max_lateness: p.MaxLateness = p.DEFAULT_MAX_LATENESS,
) -> Result:
    """Create, change, start, stop, restart or delete a KubeVirt VM."""
    return await execute_step(VirtualMachine, locals())
