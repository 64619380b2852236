from prefect import flow

from vmflow.core.result import Result
from vmflow.runtime.execution import execute
from vmflow.runtime.lateness import DEFAULT_MAX_LATENESS, MaxLateness
from vmflow.runtime.parameters import (
    APPROVAL_TIMEOUT,
    AllowDataLoss,
    AllowRestart,
    ApprovalTimeout,
    CleanUpOnFailure,
    DryRun,
    PipelineSource,
    RequireApproval,
    RunOptions,
    Vars,
    WorkflowCallback,
    WorkflowContext,
)
from vmflow.runtime.trust import given_pipeline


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
) -> Result:
    """Make everything in a pipeline exist and be ready."""
    options = RunOptions(
        dry_run=dry_run,
        allow_restart=allow_restart,
        allow_data_loss=allow_data_loss,
        require_approval=require_approval,
        approval_timeout=approval_timeout,
        clean_up_on_failure=clean_up_on_failure,
        workflow_callback=workflow_callback,
        workflow_context=workflow_context,
        max_lateness=max_lateness,
    )
    return await execute(lambda: given_pipeline(pipeline, vars), options)
