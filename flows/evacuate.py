from typing import Annotated, Unpack

from pydantic import Field

from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun import parameters as p
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flows.running import EVERY_RUN, run_steps
from vmflow.operations.evacuate.request import (
    MAX_PARALLEL,
    MOST_GUESTS,
    evacuation,
)

Node = Annotated[str, Field(title="Node", description="The node to move the guests off. Cordon it first.")]
Namespaces = Annotated[list[str] | None, Field(title="Namespaces", description="Only these. Unset: the whole cluster.")]
WaitTimeout = Annotated[
    float | None, Field(title="Wait timeout", description="Seconds that each guest may take. Unset: 1800.")
]
FailAfter = Annotated[
    float | None, Field(title="Fail after", description="Seconds that a guest may have nowhere to go. Unset: 60.")
]


@vmflow_flow(*EVERY_RUN, "allow_restart")
async def evacuate(
    node: Node,
    namespaces: Namespaces = None,
    max_parallel: p.MaxParallel = MAX_PARALLEL,
    max_targets: p.MaxTargets = MOST_GUESTS,
    wait_timeout: WaitTimeout = None,
    fail_after: FailAfter = None,
    kubernetes_connection: p.KubernetesConnection = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Live-migrate the VMs off a node. Those that cannot migrate are restarted, if that is allowed."""
    return await run_steps(
        evacuation(
            options,
            node=node,
            namespaces=namespaces,
            max_parallel=max_parallel,
            max_targets=max_targets,
            wait_timeout=wait_timeout,
            fail_after=fail_after,
            kubernetes_connection=kubernetes_connection,
        )
    )
