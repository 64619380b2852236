"""`kubevirt_rs`: its tasks in order, and its flow. `StepTasks` gives each task its retries and its timeout."""

from prefect import flow

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.kube.kinds.replicaset.resource import ReplicaSet
from vmflow.kube.kinds.replicaset.spec import KubevirtRsSpec
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute_step
from vmflow.runtime.forms import with_form


@tasks_of(ReplicaSet)
async def replica_set_tasks(replica_set: ReplicaSet, step: StepTasks) -> None:
    await step.plan(tasks.build, replica_set)
    await step.run(tasks.apply, replica_set)
    await step.run(tasks.roll, replica_set)
    await step.run(tasks.wait_for_replicas, replica_set)
    await step.run(tasks.wait_for_deletion, replica_set)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def kubevirt_rs(
    spec: p.SpecOf[KubevirtRsSpec],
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
    """Create, change, scale or delete a replica set of KubeVirt VMIs."""
    return await execute_step(ReplicaSet, locals())
