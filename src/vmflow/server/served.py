"""What 0.1.0 has published as served stands in no work pool. `vmflow serve` takes it into its own."""

import asyncio
import contextlib
from datetime import UTC, datetime
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import FlowFilter, FlowFilterName
from prefect.client.schemas.responses import DeploymentResponse, SetStateStatus
from prefect.states import Crashed, Pending

from vmflow.deployments import SERVED_POOL
from vmflow.deployments.catalogue import catalogue
from vmflow.server.worker import run_forked

_SECONDS_BETWEEN_LOOKS = 60
_PUBLISHED = ("pipeline", "pipeline-drift")


async def adopt_served() -> None:
    """A run that was asked for before its deployment moved is in no queue, so it is started from here."""
    async with get_client() as client, asyncio.TaskGroup() as runs:
        while True:
            with contextlib.suppress(httpx.HTTPError):  # The worker reports a server that is away.
                served = await _served(client)
                due = await client.get_scheduled_flow_runs_for_deployments(served, datetime.now(UTC)) if served else []
                for run in due:
                    if run.work_queue_id is None:
                        runs.create_task(_carry_out(client, run.id))
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)


async def _served(client: PrefectClient) -> list[UUID]:
    names = [*_PUBLISHED, *(entry.name for entry in catalogue())]
    found: list[DeploymentResponse] = []
    while page := await client.read_deployments(
        flow_filter=FlowFilter(name=FlowFilterName(any_=names)), offset=len(found)
    ):
        found += page
    served = []
    for each in found:
        if each.work_pool_name is None and (each.entrypoint or "").startswith("vmflow.flows.published."):
            await client.update_deployment(each.id, DeploymentUpdate(work_pool_name=SERVED_POOL))
        elif each.work_pool_name != SERVED_POOL:
            continue
        served.append(each.id)
    return served


async def _carry_out(client: PrefectClient, run_id: UUID) -> None:
    with contextlib.suppress(httpx.HTTPError):
        is_ours = (await client.set_flow_run_state(run_id, Pending())).status is SetStateStatus.ACCEPT
        if is_ours and (status := await run_forked(client, run_id, {})):
            await client.set_flow_run_state(run_id, Crashed(message=f"Its process exited with {status}."))
