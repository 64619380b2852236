"""The engine hands each step of a pipeline to the tasks in the flow module of its kind."""

from prefect import flow

from vmflow.core.result import Result
from vmflow.execution.options import RunOptions
from vmflow.runtime.execution import execute
from vmflow.runtime.forms import with_form
from vmflow.runtime.parameters import (
    APPROVAL_TIMEOUT,
    DEFAULT_MAX_LATENESS,
    MAX_PRUNE,
    Adopt,
    AllowDataLoss,
    AllowRestart,
    ApprovalTimeout,
    CleanUpOnFailure,
    DryRun,
    MaxLateness,
    MaxPrune,
    Only,
    PipelineSource,
    Prune,
    RequireApproval,
    SavedPlanSource,
    Vars,
    WorkflowCallback,
    WorkflowContext,
)
from vmflow.runtime.trust import given_pipeline


@with_form
@flow(validate_parameters=False, persist_result=False)
async def run_pipeline(
    pipeline: PipelineSource,
    vars: Vars = None,
    dry_run: DryRun = False,
    allow_restart: AllowRestart = False,
    allow_data_loss: AllowDataLoss = False,
    require_approval: RequireApproval = False,
    approval_timeout: ApprovalTimeout = APPROVAL_TIMEOUT,
    clean_up_on_failure: CleanUpOnFailure = False,
    workflow_callback: WorkflowCallback = None,
    workflow_context: WorkflowContext = None,
    max_lateness: MaxLateness = DEFAULT_MAX_LATENESS,
    adopt: Adopt = False,
    prune: Prune = False,
    max_prune: MaxPrune = MAX_PRUNE,
    only: Only = None,
    plan: SavedPlanSource = None,
) -> Result:
    """Make everything in a pipeline exist and be ready."""
    options = RunOptions.among(locals())
    return await execute(lambda _: given_pipeline(pipeline, vars), options)
