"""`kubevirt_dv`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.kube.kinds.disk.resource import DataVolume
from vmflow.kube.kinds.disk.spec import KubevirtDvSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(DataVolume)
async def volume_tasks(volume: DataVolume, step: StepTasks) -> None:
    await step.plan(tasks.build, volume)
    await step.run(tasks.apply, volume)
    await step.run(tasks.wait_for_bound, volume)
    await step.run(tasks.upload, volume)
    await step.run(tasks.wait_for_import, volume)
    await step.run(tasks.wait_for_deletion, volume)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def kubevirt_dv(
    spec: p.SpecOf[KubevirtDvSpec],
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
    """Create, fill, grow or delete a CDI DataVolume."""
    return await execute_step(DataVolume, locals())
