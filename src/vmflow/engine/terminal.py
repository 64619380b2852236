"""What a command brings to its run, and hears of it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import NamedTuple

from vmflow.core.result import Result
from vmflow.core.secrets import scrub_http_logs
from vmflow.engine.options import RunOptions
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions, Vault
from vmflow.engine.steps.runner import Listener
from vmflow.pipeline.model import Pipeline


class FirstPlan(NamedTuple):
    """Begun before the run: while Prefect starts, or to show it to the operator. The run keeps its connections."""

    run: asyncio.Task[Run]
    plan: asyncio.Task[Result]
    is_confirmed: bool = False


@dataclass
class Terminal:
    display: Listener
    pipeline: Pipeline | None = None
    """The file, which the command has read already, and on its operator's word."""
    first_plan: FirstPlan | None = None
    result: Result | None = None
    conclusion: tuple[str, str] | None = None
    is_owed: bool = False
    """A step that waited has left something pending."""


@contextlib.asynccontextmanager
async def planning_ahead(
    pipeline: Pipeline, options: RunOptions, vault: Vault, *, destroy: bool, is_thorough: bool
) -> AsyncIterator[FirstPlan]:
    scrub_http_logs()
    async with Sessions(vault) as sessions, contextlib.AsyncExitStack() as opened:

        async def open_run() -> Run:
            run = Run(pipeline, destroy=destroy, sessions=sessions, is_thorough=is_thorough, **options)
            return await opened.enter_async_context(run)

        async def plan() -> Result:
            return await (await opening).plan()

        opening = asyncio.create_task(open_run())
        planning = asyncio.create_task(plan())
        try:
            yield FirstPlan(opening, planning)
        finally:
            opening.cancel()
            planning.cancel()
            await asyncio.gather(opening, planning, return_exceptions=True)
