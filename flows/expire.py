from typing import Annotated, Unpack

from pydantic import Field

from vmflow.core.result import Result
from vmflow.engine.options import RunOptions
from vmflow.flowrun import parameters as p
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flows.running import EVERY_RUN, run_steps
from vmflow.operations.expire import Expiry
from vmflow.operations.matching import MAX_TARGETS

AllNamespaces = Annotated[bool, Field(title="All namespaces", description="KubeVirt: look in the whole cluster.")]


@vmflow_flow(*EVERY_RUN, "allow_data_loss")
async def expire(
    namespaces: p.Namespaces = None,
    all_namespaces: AllNamespaces = False,
    account_name: p.AccountName = None,
    rg_name: p.RgName = None,
    max_targets: p.MaxTargets = MAX_TARGETS,
    kubernetes_connection: p.KubernetesConnection = None,
    decort_connection: p.DecortConnection = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Remove the environments that have outlived their expires_after. Disks are kept unless data loss is allowed."""
    return await run_steps(
        Expiry(
            options,
            namespaces=namespaces,
            all_namespaces=all_namespaces,
            account_name=account_name,
            rg_name=rg_name,
            max_targets=max_targets,
            kubernetes_connection=kubernetes_connection,
            decort_connection=decort_connection,
        )
    )
