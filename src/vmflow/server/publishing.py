"""A pipeline as a deployment of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from prefect import Flow, get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from pydantic import ValidationError

from vmflow.core.errors import InvalidInput
from vmflow.deployments import SERVED_POOL
from vmflow.deployments.catalogue import NAME
from vmflow.engine.callbacks import callback_address
from vmflow.flowrun.publication import Publication
from vmflow.flows import published
from vmflow.pipeline.published import Offer
from vmflow.server.register import find_deployment, save, schedules_of
from vmflow.server.setup import create_work_pool
from vmflow.server.variables_form import form

_FLOWS: tuple[Flow[..., Any], ...] = (published.pipeline, published.pipeline_drift)
_OUR_SCHEDULE = "published-"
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
    """If it is not given, the deployment stays where it is, or goes where the others are."""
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
        target = _Target(client, name, pool, offers, shows_defaults=publication.repository is None)
        about = _description(publication)
        lines = [await target.register(published.pipeline, about, schedules)]
        if place.checks_drift:
            comparison = f"Compares what exists with the pipeline of `pipeline/{name}`."
            lines.append(await target.register(published.pipeline_drift, comparison, drift_schedules))
        elif check := await _own(client, published.pipeline_drift, name):
            await client.delete_deployment(check.id)
            lines.append(f"Removed {published.pipeline_drift.name}/{name}, since --drift was not given.")
    where = (
        f"The workers of the pool {pool} carry out its runs."
        if pool != SERVED_POOL
        else "`vmflow serve` carries out its runs."
    )
    return [*lines, about, f"Variables: {', '.join(each.name for each in offers) or 'none'}.", where]


@dataclass(frozen=True)
class _Target:
    client: PrefectClient
    name: str
    pool: str
    offers: Sequence[Offer]
    shows_defaults: bool
    """One in git can change."""

    async def register(self, flow: Flow[..., Any], about: str, schedules: list[DeploymentScheduleCreate]) -> str:
        """What was added in the UI stays: schedules, tags, parameters, limits, and a pause."""
        existing = await _own(self.client, flow, self.name)
        before = schedules_of(existing)
        ours = [each for each in before if (each.slug or "").startswith(_OUR_SCHEDULE)]
        await save(
            self.client,
            f"{flow.name}/{self.name}",
            existing,
            pool=self.pool,
            schedules=[*(each for each in before if each not in ours), *(_as_left(each, ours) for each in schedules)],
            description=about,
            entrypoint=_entrypoint(flow),
            parameter_openapi_schema=form(
                self.offers, dry_run=flow is published.pipeline, shows_defaults=self.shows_defaults
            ),
        )
        when = f", with {len(schedules)} schedule{'s' * (len(schedules) > 1)}" if schedules else ""
        return f"{'Updated' if existing else 'Published'} {flow.name}/{self.name}{when}."


def _as_left(new: DeploymentScheduleCreate, before: list[DeploymentScheduleCreate]) -> DeploymentScheduleCreate:
    """A schedule that somebody has turned off, or given parameters such as `dry_run`, stays so."""
    same = [each for each in before if each.schedule == new.schedule] or [
        each for each in before if each.slug == new.slug
    ]
    return new.model_copy(update=same[0].model_dump(include={"active", "parameters"})) if same else new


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


async def _pool(client: PrefectClient, name: str, given: str | None) -> str:
    own, _ = [await _own(client, flow, name) for flow in _FLOWS]
    if given is None:
        model = own or await find_deployment(client, f"run-pipeline/{NAME}")
        given = (model and model.work_pool_name) or SERVED_POOL
    if given == SERVED_POOL:
        await create_work_pool(given)
    try:
        return (await client.read_work_pool(given)).name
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
