"""Registers deployments with a Prefect server. One that exists keeps what its user may have changed."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.utilities.callables import parameter_schema
from prefect.utilities.importtools import import_object

from vmflow.core.errors import InvalidInput
from vmflow.core.spec import unknown_name
from vmflow.deployments.catalogue import NAME, TAG, Entry, catalogue
from vmflow.flowrun.schedules import DEFAULTS


def chosen(only: Sequence[str] | None) -> list[Entry]:
    entries = {entry.name: entry for entry in catalogue()}
    names = [each.replace("_", "-").removesuffix(f"/{NAME}") for each in only or entries]
    if unknown := [each for each in names if each not in entries]:
        raise InvalidInput(*(f"--only: {unknown_name(f'deployment {each}', each, entries)}" for each in unknown))
    return [entries[each] for each in dict.fromkeys(names)]


async def deploy(entries: Sequence[Entry], pool: str) -> list[str]:
    """Gives their names."""
    async with get_client() as client:
        for entry in entries:
            existing = await find_deployment(client, f"{entry.name}/{NAME}")
            # An earlier release preset the example.
            stored = existing.parameters if existing else {}
            await save(
                client,
                f"{entry.name}/{NAME}",
                existing,
                pool=pool,
                schedules=_schedules(entry, existing),
                parameters={name: value for name, value in stored.items() if value != entry.example.get(name, ...)},
                description=entry.description,
                entrypoint=entry.entrypoint,
                parameter_openapi_schema=parameter_schema(import_object(entry.entrypoint)).model_dump(
                    exclude_unset=True
                ),
            )
    return [f"{entry.name}/{NAME}" for entry in entries]


async def find_deployment(client: PrefectClient, full_name: str) -> DeploymentResponse | None:
    try:
        return await client.read_deployment_by_name(full_name)
    except ObjectNotFound:
        return None


def schedules_of(existing: DeploymentResponse | None) -> list[DeploymentScheduleCreate]:
    fields = {"slug", "schedule", "active", "parameters", "max_scheduled_runs"}
    return [
        DeploymentScheduleCreate(**each.model_dump(include=fields)) for each in (existing.schedules if existing else ())
    ]


async def save(
    client: PrefectClient, full_name: str, existing: DeploymentResponse | None, *, pool: str, **fields: Any
) -> None:
    """Tags, parameters, job variables, a limit and a pause stay as they are."""
    flow_name, _, name = full_name.partition("/")
    kept: dict[str, Any] = {"tags": [TAG]}
    if existing:
        limit = existing.global_concurrency_limit and existing.global_concurrency_limit.limit
        # 0.1.0 set that limit unasked. A restarted server forgets its leases, and the run's own locks do the job.
        was_ours = limit == 1 and existing.version == "0.1.0" and existing.schedules
        kept = existing.model_dump(include={"parameters", "paused", "job_variables"}) | {
            "tags": sorted({TAG, *existing.tags}),
            "concurrency_limit": None if was_ours else limit,
            "concurrency_options": existing.concurrency_options,
            "work_queue_name": existing.work_queue_name if existing.work_pool_name == pool else None,
        }
    await client.create_deployment(
        flow_id=await client.create_flow_from_name(flow_name),
        name=name,
        version=version("vmflow"),
        work_pool_name=pool,
        pull_steps=[],
        enforce_parameter_schema=True,
        **kept | fields,
    )


def _schedules(entry: Entry, existing: DeploymentResponse | None) -> list[DeploymentScheduleCreate]:
    if existing is None:
        return [
            DeploymentScheduleCreate(
                slug=each.slug,
                schedule=CronSchedule(cron=each.cron, timezone="UTC"),
                parameters=each.parameters,
                active=False,
            )
            for each in entry.schedules
        ]
    schedules = schedules_of(existing)
    for each in schedules if existing.version == "0.1.0" else ():
        # That release stored the defaults with the schedule, where they won over the user's parameters.
        defaults = DEFAULTS.get((entry.flow, each.slug or ""), {})
        if defaults.items() <= each.parameters.items() and each.parameters.keys() - defaults.keys() <= {"action"}:
            each.parameters = {name: value for name, value in each.parameters.items() if name not in defaults}
    return schedules
