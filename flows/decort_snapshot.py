"""`decort_snapshot`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.snapshot.resource import VmSnapshot
from vmflow.decort.kinds.snapshot.rotation import ScheduledVmSnapshot
from vmflow.decort.kinds.snapshot.spec import DecortSnapshotSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(ScheduledVmSnapshot)
@tasks_of(VmSnapshot)
async def snapshot_tasks(snapshot: VmSnapshot, step: StepTasks) -> None:
    await step.plan(tasks.build, snapshot)
    await step.run(tasks.provision, snapshot)
    await step.run(tasks.remove, snapshot)
    await step.run(tasks.wait_for_snapshot, snapshot)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def decort_snapshot(
    spec: p.SpecOf[DecortSnapshotSpec],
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
    """Take a snapshot of a DECORT VM, or delete one."""
    return await execute_step(VmSnapshot, locals())
