"""Expiry. Each object is removed by the tasks in the flow module of its kind."""

from typing import Annotated

from prefect import flow
from pydantic import Field

from vmflow.core.result import Result
from vmflow.engine.expiry import ExpiryRequest
from vmflow.engine.matching import MAX_TARGETS
from vmflow.execution.expiry import Expiry
from vmflow.execution.options import RunOptions
from vmflow.runtime import parameters as p
from vmflow.runtime.execution import as_flow
from vmflow.runtime.forms import with_form

AllNamespaces = Annotated[bool, Field(title="All namespaces", description="KubeVirt: look in the whole cluster.")]


@with_form
@flow(validate_parameters=False, persist_result=False)
async def expire(
    namespaces: p.Namespaces = None,
    all_namespaces: AllNamespaces = False,
    account_name: p.AccountName = None,
    rg_name: p.RgName = None,
    max_targets: p.MaxTargets = MAX_TARGETS,
    kubernetes_connection: p.KubernetesConnection = None,
    decort_connection: p.DecortConnection = None,
    dry_run: p.DryRun = False,
    allow_data_loss: p.AllowDataLoss = False,
    require_approval: p.RequireApproval = False,
    approval_timeout: p.ApprovalTimeout = p.APPROVAL_TIMEOUT,
    workflow_callback: p.WorkflowCallback = None,
    workflow_context: p.WorkflowContext = None,
    max_lateness: p.MaxLateness = p.DEFAULT_MAX_LATENESS,
) -> Result:
    """Remove the environments that have outlived their expires_after. Disks are kept unless data loss is allowed."""
    request = {name: value for name, value in locals().items() if name in ExpiryRequest.model_fields}
    return await as_flow(Expiry(request, RunOptions.among(locals())))
