"""`k8s`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.kube.kinds.k8s.resource import AnyObject
from vmflow.kube.kinds.k8s.spec import K8sSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(AnyObject)
async def object_tasks(obj: AnyObject, step: StepTasks) -> None:
    await step.plan(tasks.build, obj)
    await step.run(tasks.apply, obj)
    await step.run(tasks.wait_for_object, obj)
    await step.run(tasks.wait_for_deletion, obj)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def k8s(
    spec: p.SpecOf[K8sSpec],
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
    """Create, change or delete any Kubernetes objects, and wait until they are ready."""
    return await execute_step(AnyObject, locals())
