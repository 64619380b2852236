"""`decort_restore`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.restore.resource import VmRestore
from vmflow.decort.kinds.restore.spec import DecortRestoreSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(VmRestore)
async def restore_tasks(restore: VmRestore, step: StepTasks) -> None:
    await step.plan(tasks.build, restore)
    await step.run(tasks.power_off, restore)
    await step.run(tasks.roll_back, restore)
    await step.run(tasks.power, restore)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def decort_restore(
    spec: p.SpecOf[DecortRestoreSpec],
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
    """Put a DECORT VM's disks back as they were in a snapshot. What was written since is lost."""
    return await execute_step(VmRestore, locals())
