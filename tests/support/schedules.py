"""A run that a real schedule made in the past, with this process in the worker's place."""

import uuid
from datetime import UTC, datetime, timedelta

from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowFilter
from prefect.client.schemas.schedules import IntervalSchedule
from prefect.flow_engine import run_flow_async


async def run_as_scheduled(flow, late, **parameters):
    """The final state of a run that fell due `late` ago."""
    due = datetime.now(UTC) - late
    daily = DeploymentScheduleCreate(schedule=IntervalSchedule(interval=timedelta(days=1), anchor_date=due))
    async with get_client() as client:
        flow_id = await client.create_flow_from_name(f"scheduled-{uuid.uuid4().hex[:8]}")
        deployment = await client.create_deployment(flow_id, "daily", schedules=[daily])
        window = {"start_time": str(due - timedelta(minutes=1)), "end_time": str(due + timedelta(minutes=1))}
        await client.request("POST", f"/deployments/{deployment}/schedule", json=window)
        runs = await client.read_flow_runs(flow_filter=FlowFilter(id={"any_": [flow_id]}))
        run = min(runs, key=lambda run: run.expected_start_time)
        state = await run_flow_async(flow, run, parameters, return_type="state")
        await client.delete_flow(flow_id)
    return state
