"""Scheduled snapshots. Each is taken, or removed, by the tasks in the flow module of its kind."""

from typing import Annotated

from prefect import flow
from pydantic import Field

from vmflow.core.result import Result
from vmflow.engine.matching import MAX_TARGETS
from vmflow.engine.snapshots import MAX_PARALLEL, POLICY, SnapshotsRequest, snapshots_pipeline
from vmflow.execution.options import RunOptions
from vmflow.runtime import parameters as p
from vmflow.runtime.execution import execute
from vmflow.runtime.forms import with_form

Policy = Annotated[
    str, Field(title="Policy", description="A name for these snapshots. Only those of the same name are ever removed.")
]
KeepLast = Annotated[
    int | None, Field(title="Keep last", description="Keep this many of the newest. With no keep, all are kept.", ge=0)
]
KeepDaily = Annotated[int | None, Field(title="Keep daily", description="Keep the first of this many days.", ge=0)]
KeepWeekly = Annotated[int | None, Field(title="Keep weekly", description="Keep the first of this many weeks.", ge=0)]
AllowPartial = Annotated[
    bool, Field(title="Allow partial", description="Accept snapshots that lack some of a VM's disks.")
]


@with_form
@flow(validate_parameters=False, persist_result=False)
async def take_snapshots(
    namespaces: p.Namespaces = None,
    selector: p.Selector = None,
    tags: p.Tags = None,
    account_name: p.AccountName = None,
    rg_name: p.RgName = None,
    policy: Policy = POLICY,
    keep_last: KeepLast = None,
    keep_daily: KeepDaily = None,
    keep_weekly: KeepWeekly = None,
    allow_partial: AllowPartial = False,
    max_parallel: p.MaxParallel = MAX_PARALLEL,
    max_targets: p.MaxTargets = MAX_TARGETS,
    wait_timeout: p.WaitTimeout = None,
    kubernetes_connection: p.KubernetesConnection = None,
    decort_connection: p.DecortConnection = None,
    dry_run: p.DryRun = False,
    require_approval: p.RequireApproval = False,
    approval_timeout: p.ApprovalTimeout = p.APPROVAL_TIMEOUT,
    workflow_callback: p.WorkflowCallback = None,
    workflow_context: p.WorkflowContext = None,
    max_lateness: p.MaxLateness = p.DEFAULT_MAX_LATENESS,
) -> Result:
    """Take a snapshot of each VM that matches labels or tags, and then remove those that the policy no longer keeps."""
    request = {name: value for name, value in locals().items() if name in SnapshotsRequest.model_fields}
    options = RunOptions.among(locals())
    return await execute(lambda sessions: snapshots_pipeline(SnapshotsRequest.parse(request), sessions), options)
