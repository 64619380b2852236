"""Registers the catalogue with a Prefect server."""

from importlib.metadata import version
from typing import Any

from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.utilities.importtools import import_object

from vmflow.deployments.catalogue import NAME, TAG, Entry, catalogue
from vmflow.flowrun.prefect_internals import describe_deployment


async def deploy(work_pool: str) -> list[str]:
    """Register every deployment for the workers of a pool, and return their names."""
    names = []
    for entry in catalogue():
        deployment = await _deployment(entry, work_pool)
        await deployment.aapply()
        names.append(deployment.full_name)
    return names


async def serve_with(runner: Runner) -> list[str]:
    """Register every deployment for a runner, and return their names."""
    names = []
    for entry in catalogue():
        deployment = await _deployment(entry, None)
        await runner.aadd_deployment(deployment)
        names.append(deployment.full_name)
    return names


async def find_deployment(client: PrefectClient, full_name: str) -> DeploymentResponse | None:
    try:
        return await client.read_deployment_by_name(full_name)
    except ObjectNotFound:
        return None


async def _deployment(entry: Entry, work_pool: str | None) -> RunnerDeployment:
    """One that exists keeps what its user may have changed: parameters, schedules, tags, its limit and its pause."""
    flow = import_object(entry.entrypoint)
    fields: dict[str, Any]
    async with get_client() as client:
        existing = await find_deployment(client, f"{flow.name}/{NAME}")
    if existing:
        # An earlier release preset the example.
        own = {name: value for name, value in existing.parameters.items() if value != entry.example.get(name, ...)}
        fields = {"paused": existing.paused, "parameters": own}
    else:
        fields = {"schedules": _schedules(entry), "tags": [TAG], "concurrency_limit": entry.concurrency_limit}
    deployment = RunnerDeployment(
        name=NAME,
        flow_name=flow.name,
        entrypoint=entry.entrypoint,
        description=entry.description,
        version=version("vmflow"),
        work_pool_name=work_pool,
        **fields,
    )
    describe_deployment(deployment, flow)
    return deployment


def _schedules(entry: Entry) -> list[DeploymentScheduleCreate]:
    return [
        DeploymentScheduleCreate(
            slug=each.slug,
            schedule=CronSchedule(cron=each.cron, timezone="UTC"),
            parameters=each.parameters,
            active=False,
        )
        for each in entry.schedules
    ]
