"""What makes a stage of a resource a Prefect task: its name, retries, log and progress bar."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, cast
from uuid import UUID

from prefect import Task, get_run_logger, task
from prefect.artifacts import acreate_progress_artifact, aupdate_progress_artifact
from prefect.cache_policies import NO_CACHE

from vmflow.core.errors import TransientError
from vmflow.core.resource import AnyResource
from vmflow.core.retry import DEFAULT_RETRIES, JITTER, RETRY_DELAYS
from vmflow.core.waiting import Verdict

StageTask = Task[..., Coroutine[Any, Any, AnyResource]]

STAGE_TASKS: dict[str, StageTask] = {}

# A backstop only. Requests and waits keep deadlines of their own, and those name the cause.
_BACKSTOP_SECONDS = 6 * 3600
_PROGRESS_INTERVAL = 1.0


def _can_pass(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.data, TransientError)


def stage_task(function: Callable[..., Coroutine[Any, Any, AnyResource]]) -> StageTask:
    """Make a task of a function that is named for its stage."""
    title = function.__name__.replace("_", " ")

    def run_name(parameters: dict[str, Any]) -> str:
        return f"{title}: {parameters['resource'].label}"

    STAGE_TASKS[function.__name__] = task(
        task_run_name=cast(Callable[[], str], run_name),  # Prefect types the form with parameters too narrowly
        retries=DEFAULT_RETRIES,
        retry_delay_seconds=list(RETRY_DELAYS),
        retry_jitter_factor=JITTER,
        retry_condition_fn=_can_pass,
        timeout_seconds=_BACKSTOP_SECONDS,
        # Whatever the calling flow persists, a second call must act again.
        cache_policy=NO_CACHE,
        persist_result=False,
    )(function)
    return STAGE_TASKS[function.__name__]


async def perform(stage: str, resource: AnyResource) -> AnyResource:
    """Perform the stage, logging each change of state and showing progress as an artifact."""
    logger = get_run_logger()
    last_reason = ""

    def log(verdict: Verdict) -> None:
        nonlocal last_reason
        if verdict.reason != last_reason:
            last_reason = verdict.reason
            (logger.warning if verdict.state == "fault" else logger.info)("%s: %s", resource.label, verdict.reason)

    async with _progress_artifact(resource.label) as show_progress:
        resource.listeners += [log, show_progress]
        try:
            return await resource.perform(stage)
        finally:
            del resource.listeners[-2:]


@contextlib.asynccontextmanager
async def _progress_artifact(description: str) -> AsyncIterator[Callable[[Verdict], None]]:
    percent: float | None = None
    artifact: UUID | None = None
    moved = asyncio.Event()

    def note(verdict: Verdict) -> None:
        nonlocal percent
        if verdict.progress not in (None, percent):
            percent = verdict.progress
            moved.set()

    async def publish(value: float) -> None:
        nonlocal artifact
        # A progress bar is never a reason to fail, or to repeat, the work.
        with contextlib.suppress(Exception):
            async with asyncio.timeout(10):
                if artifact is None:
                    artifact = await acreate_progress_artifact(value, description=description)
                else:
                    await aupdate_progress_artifact(artifact, value)

    async def follow() -> None:
        while await moved.wait():
            moved.clear()
            async with publishing:
                await publish(percent or 0.0)
            await asyncio.sleep(_PROGRESS_INTERVAL)

    publishing = asyncio.Lock()
    follower = asyncio.create_task(follow())
    try:
        yield note
        async with publishing:
            follower.cancel()
            if percent is not None:
                await publish(100.0)
    finally:
        follower.cancel()
