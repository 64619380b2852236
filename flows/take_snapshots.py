from typing import Annotated, Unpack

from pydantic import Field

from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun import parameters as p
from vmflow.flowrun.attempt import this_attempt
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flows.running import EVERY_RUN, run_steps
from vmflow.operations.matching import MAX_TARGETS
from vmflow.operations.snapshots.request import (
    MAX_PARALLEL,
    POLICY,
    scheduled_snapshots,
)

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


@vmflow_flow(*EVERY_RUN)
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
    **options: Unpack[RunOptions],
) -> Result:
    """Take a snapshot of each VM that matches labels or tags, and then remove those that the policy no longer keeps."""
    return await run_steps(
        scheduled_snapshots(
            options,
            this_attempt().began_at,  # The snapshots are named for it, so a later attempt finds them.
            namespaces=namespaces,
            selector=selector,
            tags=tags,
            account_name=account_name,
            rg_name=rg_name,
            policy=policy,
            keep_last=keep_last,
            keep_daily=keep_daily,
            keep_weekly=keep_weekly,
            allow_partial=allow_partial,
            max_parallel=max_parallel,
            max_targets=max_targets,
            wait_timeout=wait_timeout,
            kubernetes_connection=kubernetes_connection,
            decort_connection=decort_connection,
        )
    )
