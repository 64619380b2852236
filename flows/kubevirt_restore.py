"""`kubevirt_restore`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.kube.kinds.restore.resource import Restore
from vmflow.kube.kinds.restore.spec import KubevirtRestoreSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(Restore)
async def restore_tasks(restore: Restore, step: StepTasks) -> None:
    await step.plan(tasks.build, restore)
    await step.run(tasks.stop_vm, restore)
    await step.run(tasks.apply, restore)
    await step.run(tasks.wait_for_restore, restore)
    await step.run(tasks.start_vm, restore)
    await step.run(tasks.wait_for_vm, restore)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def kubevirt_restore(
    spec: p.SpecOf[KubevirtRestoreSpec],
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
    """Put a KubeVirt VM and its disks back as they were in a snapshot. What was written since is lost."""
    return await execute_step(Restore, locals())
