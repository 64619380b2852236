"""What a run says of itself first: its name, and what it is aimed at."""

import asyncio
import contextlib
import re

from prefect import get_run_logger
from prefect.client.orchestration import PrefectClient
from prefect.context import FlowRunContext

from vmflow.core.escapes import one_line
from vmflow.core.result import Destination
from vmflow.core.secrets import scrub
from vmflow.engine.run import Run
from vmflow.report.text import places

_MOST_NAMESPACES = 10
_RENAME_SECONDS = 10
# The server and both UIs each make up names of this form. Nothing tells them from typed ones, so they are kept.
_MAY_BE_MADE_UP = re.compile(r"[^\W\d]+\d*-\D+")


async def name_run(client: PrefectClient, title: str) -> None:
    """Prefect's `flow_run_name` is settled before the pipeline is read. A name is no reason to fail."""
    context = FlowRunContext.get()
    if not (context and (run := context.flow_run)) or (context.flow and context.flow.flow_run_name):
        return
    name = one_line(scrub(title))[:200]
    if run.deployment_id and not run.auto_scheduled:
        if not _MAY_BE_MADE_UP.fullmatch(run.name):
            return
        name = f"{name} · {run.name}"
    run.name = name
    with contextlib.suppress(Exception):
        async with asyncio.timeout(_RENAME_SECONDS):
            await client.update_flow_run(run.id, name=name)


async def log_destinations(run: Run, *, destroy: bool, dry_run: bool) -> None:
    where = [_place(run, name, destination) for name, destination in (await run.destinations()).items()]
    line = f"{'Destroying' if destroy else 'Applying'} {run.pipeline.name} on {'; '.join(where) or 'nothing'}"
    get_run_logger().info("%s", one_line(scrub(line + (". Dry run: nothing is written." if dry_run else "."))))


def _place(run: Run, name: str, destination: Destination) -> str:
    connection = run.pipeline.connections[name]
    steps = (step for step in run.pipeline.steps.values() if step.connection == name)
    scopes = sorted({step.ref.scope for step in steps if step.ref and step.ref.scope})
    place = places({connection.platform: destination}) + (f" (block {connection.block})" if connection.block else "")
    if connection.platform != "kubernetes" or not scopes:
        return place
    more = f" and {len(scopes) - _MOST_NAMESPACES} more" if len(scopes) > _MOST_NAMESPACES else ""
    return f"{place}, namespace{'s' * (len(scopes) > 1)} {', '.join(scopes[:_MOST_NAMESPACES])}{more}"
