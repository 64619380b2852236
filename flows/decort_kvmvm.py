"""`decort_kvmvm`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.kvmvm.resource import Kvmvm
from vmflow.decort.kinds.kvmvm.spec import DecortKvmvmSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(Kvmvm)
async def vm_tasks(vm: Kvmvm, step: StepTasks) -> None:
    await step.plan(tasks.build, vm)
    await step.run(tasks.provision, vm)
    await step.run(tasks.power_off, vm)
    await step.run(tasks.networks, vm)
    await step.run(tasks.disks, vm)
    await step.run(tasks.resize, vm)
    await step.run(tasks.placement, vm)
    await step.run(tasks.port_forwards, vm)
    await step.run(tasks.power, vm)
    await step.run(tasks.remove, vm)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def decort_kvmvm(
    spec: p.SpecOf[DecortKvmvmSpec],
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
    """Create, change, power or delete a DECORT virtual machine."""
    return await execute_step(Kvmvm, locals())
