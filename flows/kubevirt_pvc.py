"""`kubevirt_pvc`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.kube.kinds.disk.resource import Pvc
from vmflow.kube.kinds.disk.spec import KubevirtPvcSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(Pvc)
async def claim_tasks(claim: Pvc, step: StepTasks) -> None:
    await step.plan(tasks.build, claim)
    await step.run(tasks.apply, claim)
    await step.run(tasks.wait_for_bound, claim)
    await step.run(tasks.upload, claim)
    await step.run(tasks.wait_for_import, claim)
    await step.run(tasks.wait_for_deletion, claim)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def kubevirt_pvc(
    spec: p.SpecOf[KubevirtPvcSpec],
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
    """Create, fill, grow or delete a PersistentVolumeClaim."""
    return await execute_step(Pvc, locals())
