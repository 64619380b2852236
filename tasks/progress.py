"""A stage's progress, as a bar in the Prefect UI."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from uuid import UUID

from prefect.artifacts import acreate_progress_artifact, aupdate_progress_artifact

from vmflow.core.waiting import Verdict

_PROGRESS_INTERVAL = 1.0


@contextlib.asynccontextmanager
async def progress_artifact(description: str) -> AsyncIterator[Callable[[Verdict], None]]:
    percent: float | None = None
    artifact: UUID | None = None
    moved, loop = asyncio.Event(), asyncio.get_running_loop()

    def note(verdict: Verdict) -> None:
        nonlocal percent
        if verdict.progress not in (None, percent):
            percent = verdict.progress
            loop.call_soon_threadsafe(moved.set)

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
