"""`decort_disk`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.disk.resource import DataDisk
from vmflow.decort.kinds.disk.spec import DecortDiskSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(DataDisk)
async def disk_tasks(disk: DataDisk, step: StepTasks) -> None:
    await step.plan(tasks.build, disk)
    await step.run(tasks.provision, disk)
    await step.run(tasks.resize, disk)
    await step.run(tasks.remove, disk)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def decort_disk(
    spec: p.SpecOf[DecortDiskSpec],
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
    """Create, grow or delete a DECORT data disk."""
    return await execute_step(DataDisk, locals())
