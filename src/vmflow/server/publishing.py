"""A pipeline as a deployment of its own, and the runner's part in serving those."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from uuid import UUID

import httpx
from prefect import Flow, get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate
from prefect.client.schemas.filters import FlowFilter, FlowFilterName
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from pydantic import ValidationError

from vmflow.core.errors import InvalidInput
from vmflow.deployments.catalogue import NAME, TAG
from vmflow.engine.callbacks import callback_address
from vmflow.flowrun.prefect_internals import also_serve, stop_serving
from vmflow.flowrun.publication import Publication
from vmflow.flows import published
from vmflow.pipeline.published import Offer
from vmflow.server.register import find_deployment
from vmflow.server.variables_form import form

SERVED = ""
_FLOWS: tuple[Flow[..., Any], ...] = (published.pipeline, published.pipeline_drift)
_OUR_SCHEDULE = "published-"
_SECONDS_BETWEEN_LOOKS = 3
_CONSENTS = {
    "require_approval": "waits for approval before it changes anything",
    "allow_restart": "may restart guests",
    "allow_data_loss": "may destroy data",
    "adopt": "takes over the objects that it describes",
    "prune": "removes what it owns and no longer names",
    "clean_up_on_failure": "removes what it created if a step fails",
}


@dataclass(frozen=True)
class Placement:
    name: str | None
    pool: str | None
    """`SERVED` for none. If it is not given, the deployment stays where it is, or goes where the others are."""
    cron: Sequence[str]
    drift_cron: Sequence[str]
    checks_drift: bool
    timezone: str


async def publish(publication: Publication, place: Placement) -> list[str]:
    """Gives what to tell the publisher. Nothing is stored unless all is in order."""
    schedules, drift_schedules = (_schedules(each, place.timezone) for each in (place.cron, place.drift_cron))
    if callback := publication.options.get("workflow_callback"):
        callback_address(callback)
    async with publication.opened() as (file, _):
        offers, name = file.offers(), _name(place.name, file.own_name())
    if (required := [each.name for each in offers if each.is_required]) and (schedules or drift_schedules):
        raise InvalidInput(f"a schedule has no value for {', '.join(required)}; give --var, or a default under vars")
    async with get_client() as client:
        pool = await _pool(client, name, place.pool)
        await publication.model_copy(update={"offered": [each.name for each in offers]}).save(name)
        target = _Target(client, name, pool, offers, is_prefilled=publication.repository is None)
        about = _description(publication)
        lines = [await target.register(published.pipeline, about, schedules)]
        if place.checks_drift:
            comparison = f"Compares what exists with the pipeline of `pipeline/{name}`."
            lines.append(await target.register(published.pipeline_drift, comparison, drift_schedules))
        elif check := await _own(client, published.pipeline_drift, name):
            await client.delete_deployment(check.id)
            lines.append(f"Removed {published.pipeline_drift.name}/{name}, since --drift was not given.")
    where = f"The workers of the pool {pool} carry out its runs." if pool else "`vmflow serve` carries out its runs."
    return [*lines, about, f"Variables: {', '.join(each.name for each in offers) or 'none'}.", where]


@dataclass(frozen=True)
class _Target:
    client: PrefectClient
    name: str
    pool: str | None
    offers: Sequence[Offer]
    is_prefilled: bool

    async def register(self, flow: Flow[..., Any], about: str, schedules: list[DeploymentScheduleCreate]) -> str:
        """What was added in the UI stays: schedules, tags, parameters, limits, and a pause."""
        existing = await _own(self.client, flow, self.name)
        kept: dict[str, Any] = {"tags": [TAG], "schedules": schedules, "concurrency_limit": 1 if schedules else None}
        if existing:
            limit = existing.global_concurrency_limit
            theirs = [
                DeploymentScheduleCreate(**each.model_dump(include={"slug", "schedule", "active", "parameters"}))
                for each in existing.schedules
                if not (each.slug or "").startswith(_OUR_SCHEDULE)
            ]
            kept = existing.model_dump(include={"parameters", "paused", "job_variables"}) | {
                "tags": sorted({TAG, *existing.tags}),
                "schedules": [*theirs, *schedules],
                "concurrency_limit": limit.limit if limit else kept["concurrency_limit"],
                "concurrency_options": existing.concurrency_options,
                "work_queue_name": existing.work_queue_name if existing.work_pool_name == self.pool else None,
            }
        await self.client.create_deployment(
            flow_id=await self.client.create_flow_from_name(flow.name),
            name=self.name,
            version=version("vmflow"),
            description=about,
            entrypoint=_entrypoint(flow),
            work_pool_name=self.pool,
            pull_steps=[],
            parameter_openapi_schema=form(self.offers, dry_run=flow is published.pipeline, prefilled=self.is_prefilled),
            enforce_parameter_schema=True,
            **kept,
        )
        if existing and existing.work_pool_name and not self.pool:
            await self.client.update_deployment(existing.id, DeploymentUpdate(work_pool_name=None))
        when = f", with {len(schedules)} schedule{'s' * (len(schedules) > 1)}" if schedules else ""
        return f"{'Updated' if existing else 'Published'} {flow.name}/{self.name}{when}."


async def serve_published(runner: Runner) -> None:
    """Keeps the runner serving those that are in no pool, as they come and go."""
    named = FlowFilter(name=FlowFilterName(any_=[flow.name for flow in _FLOWS]))
    served: dict[UUID, str] = {}
    async with get_client() as client:
        while True:
            with contextlib.suppress(httpx.HTTPError):  # The runner itself reports a server that is away.
                found: list[DeploymentResponse] = []
                while page := await client.read_deployments(flow_filter=named, offset=len(found)):
                    found += page
                ours = (each for each in found if each.entrypoint in [*map(_entrypoint, _FLOWS)])
                before, served = served, {each.id: each.name for each in ours if not each.work_pool_name}
                for gone in before.keys() - served.keys():
                    stop_serving(runner, gone)
                for deployment_id, name in served.items():
                    also_serve(runner, deployment_id, name)
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)


def _entrypoint(flow: Flow[..., Any]) -> str:
    return f"{published.__name__}.{flow.fn.__name__}"


def _name(given: str | None, own: str) -> str:
    """It is part of a block's name too, which takes few characters."""
    name = re.sub("[^a-z0-9]+", "-", own.lower()).strip("-") if given is None else given
    if not re.fullmatch("[a-z0-9][a-z0-9-]{0,99}", name):
        raise InvalidInput("--name: expected lower-case letters, digits and dashes, at most 100")
    return name


def _schedules(crons: Sequence[str], timezone: str) -> list[DeploymentScheduleCreate]:
    try:
        return [
            DeploymentScheduleCreate(
                slug=f"{_OUR_SCHEDULE}{number}", schedule=CronSchedule(cron=cron, timezone=timezone)
            )
            for number, cron in enumerate(crons, 1)
        ]
    except ValidationError as error:
        examples = {"cron": "five fields, such as '0 2 * * *'", "timezone": "a name such as Europe/Berlin"}
        fields = (str(each["loc"][0]) for each in error.errors())
        raise InvalidInput(*(f"--{field}: expected {examples[field]}" for field in fields)) from None


async def _pool(client: PrefectClient, name: str, given: str | None) -> str | None:
    own, _ = [await _own(client, flow, name) for flow in _FLOWS]
    if given is None:
        model = own or await find_deployment(client, f"run-pipeline/{NAME}")
        return model.work_pool_name if model else None
    try:
        return (await client.read_work_pool(given)).name if given != SERVED else None
    except ObjectNotFound:
        raise InvalidInput(f"there is no work pool {given}; `vmflow setup --pool {given}` creates it") from None


async def _own(client: PrefectClient, flow: Flow[..., Any], name: str) -> DeploymentResponse | None:
    found = await find_deployment(client, f"{flow.name}/{name}")
    if found and found.entrypoint != _entrypoint(flow):
        raise InvalidInput(f"the deployment {flow.name}/{name} is not vmflow's; give another --name")
    return found


def _description(publication: Publication) -> str:
    git = publication.repository
    source = f", as it is in {git.ref or 'the default branch'} of {git.url}" if git else ""
    terms = [words for option, words in _CONSENTS.items() if publication.options.get(option)]
    return f"Applies `{publication.path}`{source}." + (f" A run {'; '.join(terms)}." if terms else "")
