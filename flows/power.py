from typing import Annotated

from prefect import flow
from pydantic import Field

import vmflow.tasks.office_hours  # noqa: F401  (registers its task)
from vmflow.core.office_hours import PowerAction
from vmflow.core.result import Result
from vmflow.engine.office_hours import MAX_TARGETS, PowerRequest, power_pipeline
from vmflow.runtime.execution import execute
from vmflow.runtime.lateness import DEFAULT_MAX_LATENESS, MaxLateness
from vmflow.runtime.parameters import (
    APPROVAL_TIMEOUT,
    AllowDataLoss,
    ApprovalTimeout,
    DryRun,
    RequireApproval,
    RunOptions,
    WorkflowCallback,
    WorkflowContext,
)
from vmflow.vault import PrefectVault

_BLOCK = "The name of a credentials block. Unset: the worker's environment."

Action = Annotated[PowerAction, Field(title="Action", description="Stop what matches, or start what a stop stopped.")]
Namespaces = Annotated[list[str] | None, Field(title="Namespaces", description="KubeVirt: where to look.")]
Selector = Annotated[
    str | None,
    Field(title="Label selector", description="KubeVirt: which VMs, replica sets and pools, such as env=dev."),
]
Tags = Annotated[dict[str, str] | None, Field(title="Tags", description="DECORT: the VMs that have all of these.")]
AccountName = Annotated[str | None, Field(title="Account", description="DECORT: the account to look in.")]
RgName = Annotated[str | None, Field(title="Resource group", description="DECORT: look only in this one.")]
Groups = Annotated[
    list[str] | None,
    Field(title="Groups", description="Selectors in the order of starting, such as tier=db. The rest starts last."),
]
MaxTargets = Annotated[int, Field(title="Most targets", description="Refuse to do anything if more than this match.")]
WaitTimeout = Annotated[
    float | None, Field(title="Wait timeout", description="Seconds that each match may take. Unset: 300.")
]
KubernetesConnection = Annotated[str | None, Field(title="Kubernetes connection", description=_BLOCK)]
DecortConnection = Annotated[str | None, Field(title="DECORT connection", description=_BLOCK)]


@flow(validate_parameters=False, persist_result=False)
async def power(
    action: Action,
    namespaces: Namespaces = None,
    selector: Selector = None,
    tags: Tags = None,
    account_name: AccountName = None,
    rg_name: RgName = None,
    groups: Groups = None,
    max_targets: MaxTargets = MAX_TARGETS,
    wait_timeout: WaitTimeout = None,
    kubernetes_connection: KubernetesConnection = None,
    decort_connection: DecortConnection = None,
    dry_run: DryRun = False,
    allow_data_loss: AllowDataLoss = False,
    require_approval: RequireApproval = False,
    approval_timeout: ApprovalTimeout = APPROVAL_TIMEOUT,
    workflow_callback: WorkflowCallback = None,
    workflow_context: WorkflowContext = None,
    max_lateness: MaxLateness = DEFAULT_MAX_LATENESS,
) -> Result:
    """Stop the VMs that match labels or tags for the night, or start again those that it stopped."""
    request = {name: value for name, value in locals().items() if name in PowerRequest.model_fields}
    options = RunOptions(
        dry_run=dry_run,
        allow_data_loss=allow_data_loss,
        require_approval=require_approval,
        approval_timeout=approval_timeout,
        workflow_callback=workflow_callback,
        workflow_context=workflow_context,
        max_lateness=max_lateness,
    )
    return await execute(lambda: power_pipeline(PowerRequest.parse(request), PrefectVault()), options)
