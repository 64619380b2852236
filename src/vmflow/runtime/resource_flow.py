"""The flow of one kind is a pipeline of one step."""

from collections.abc import Coroutine, Mapping
from typing import Any

from prefect import Flow, flow

from vmflow.core.resource import AnyResource
from vmflow.core.result import Result
from vmflow.core.spec import Spec
from vmflow.runtime.execution import execute
from vmflow.runtime.lateness import DEFAULT_MAX_LATENESS, MaxLateness
from vmflow.runtime.parameters import (
    APPROVAL_TIMEOUT,
    AllowDataLoss,
    AllowRestart,
    ApprovalTimeout,
    CleanUpOnFailure,
    ConnectionName,
    DryRun,
    RequireApproval,
    RunOptions,
    WorkflowCallback,
    WorkflowContext,
)
from vmflow.runtime.trust import given_step

ResultFlow = Flow[..., Coroutine[Any, Any, Result]]


def resource_flow(kind: type[AnyResource], description: str) -> ResultFlow:
    async def run(
        spec: Spec | Mapping[str, Any],
        connection: ConnectionName = None,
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
        return await execute(lambda: given_step(kind.kind, spec, connection), options)

    run.__name__ = run.__qualname__ = kind.kind
    run.__module__ = "vmflow.flows"
    run.__doc__ = description
    # The engine validates, with better messages; Prefect would print every parameter, secrets included.
    return flow(name=kind.kind.replace("_", "-"), validate_parameters=False, persist_result=False)(run)
