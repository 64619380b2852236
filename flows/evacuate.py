"""Node maintenance: the tasks that move one guest, and the flow."""

from typing import Annotated

from prefect import flow
from pydantic import Field

from vmflow import tasks
from vmflow.core.result import Result
from vmflow.engine.evacuation import MAX_PARALLEL, MOST_GUESTS, EvacuationRequest, evacuation_pipeline
from vmflow.execution.options import RunOptions
from vmflow.kube.evacuation.resource import Evacuee
from vmflow.runtime import parameters as p
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute
from vmflow.runtime.forms import with_form
from vmflow.tasks.evacuation import wait_for_move

Node = Annotated[str, Field(title="Node", description="The node to move the guests off. Cordon it first.")]
Namespaces = Annotated[list[str] | None, Field(title="Namespaces", description="Only these. Unset: the whole cluster.")]
WaitTimeout = Annotated[
    float | None, Field(title="Wait timeout", description="Seconds that each guest may take. Unset: 1800.")
]
FailAfter = Annotated[
    float | None, Field(title="Fail after", description="Seconds that a guest may have nowhere to go. Unset: 60.")
]


@tasks_of(Evacuee)
async def guest_tasks(guest: Evacuee, step: StepTasks) -> None:
    await step.plan(tasks.build, guest)
    await step.run(tasks.apply, guest)
    await step.run(wait_for_move, guest)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def evacuate(
    node: Node,
    namespaces: Namespaces = None,
    max_parallel: p.MaxParallel = MAX_PARALLEL,
    max_targets: p.MaxTargets = MOST_GUESTS,
    wait_timeout: WaitTimeout = None,
    fail_after: FailAfter = None,
    kubernetes_connection: p.KubernetesConnection = None,
    dry_run: p.DryRun = False,
    allow_restart: p.AllowRestart = False,
    require_approval: p.RequireApproval = False,
    approval_timeout: p.ApprovalTimeout = p.APPROVAL_TIMEOUT,
    workflow_callback: p.WorkflowCallback = None,
    workflow_context: p.WorkflowContext = None,
    max_lateness: p.MaxLateness = p.DEFAULT_MAX_LATENESS,
) -> Result:
    """Live-migrate the VMs off a node. Those that cannot migrate are restarted, if that is allowed."""
    request = {name: value for name, value in locals().items() if name in EvacuationRequest.model_fields}
    options = RunOptions.among(locals())
    return await execute(lambda sessions: evacuation_pipeline(EvacuationRequest.parse(request), sessions), options)
