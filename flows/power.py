from typing import Annotated, Unpack

from pydantic import Field

from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import (
    AccountName,
    DecortConnection,
    KubernetesConnection,
    MaxTargets,
    Namespaces,
    RgName,
    Selector,
    Tags,
    WaitTimeout,
)
from vmflow.flows.running import EVERY_RUN, run_steps
from vmflow.operations.matching import MAX_TARGETS
from vmflow.operations.power.request import office_hours
from vmflow.operations.power.rules import OfficeHoursAction

Action = Annotated[
    OfficeHoursAction, Field(title="Action", description="Stop what matches, or start what a stop stopped.")
]
Groups = Annotated[
    list[str] | None,
    Field(title="Groups", description="Selectors in the order of starting, such as tier=db. The rest starts last."),
]


@vmflow_flow(*EVERY_RUN, "allow_data_loss")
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
    **options: Unpack[RunOptions],
) -> Result:
    """Stop the VMs that match labels or tags for the night, or start again those that it stopped."""
    return await run_steps(
        office_hours(
            options,
            action=action,
            namespaces=namespaces,
            selector=selector,
            tags=tags,
            account_name=account_name,
            rg_name=rg_name,
            groups=groups,
            max_targets=max_targets,
            wait_timeout=wait_timeout,
            kubernetes_connection=kubernetes_connection,
            decort_connection=decort_connection,
        )
    )
