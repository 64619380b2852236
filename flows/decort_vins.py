"""`decort_vins`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.decort.kinds.vins.resource import PrivateNetwork
from vmflow.decort.kinds.vins.spec import DecortVinsSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(PrivateNetwork)
async def network_tasks(network: PrivateNetwork, step: StepTasks) -> None:
    await step.plan(tasks.build, network)
    await step.run(tasks.provision, network)
    await step.run(tasks.remove, network)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def decort_vins(
    spec: p.SpecOf[DecortVinsSpec],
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
    """Create or delete a DECORT private network (ViNS)."""
    return await execute_step(PrivateNetwork, locals())
