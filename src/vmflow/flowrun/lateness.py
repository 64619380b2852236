"""A schedule says what is wanted at one time. A run that starts hours later would replay a stale wish."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from datetime import UTC, datetime

from prefect.context import FlowRunContext

from vmflow.core.errors import TooLate
from vmflow.core.spec import Options
from vmflow.core.values import Seconds
from vmflow.engine.options import MAX_LATENESS
from vmflow.flowrun.attempt import RERUN, this_attempt


class _Limit(Options):
    max_lateness: Seconds = MAX_LATENESS


def refuse_if_late(max_lateness: object) -> None:
    limit, late = _limit(max_lateness), _seconds_late()
    if late is not None and late > limit:
        raise TooLate(f"It began {late:.0f} s late, and the limit is {limit:g} s.")


@contextlib.asynccontextmanager
async def unless_too_late(max_lateness: float | None) -> AsyncIterator[None]:
    """Around the wait for a lock, so that scheduled runs do not pile up behind a slow one."""
    limit, late = _limit(max_lateness), _seconds_late()
    try:
        async with asyncio.timeout(None if late is None else limit - late) as deadline:
            yield
    except TimeoutError:
        if not deadline.expired():
            raise
        raise TooLate(f"Its turn had not come {limit:g} s after it was due.") from None


def _limit(max_lateness: object) -> float:
    return _Limit.parse({"max_lateness": max_lateness}).max_lateness


def _seconds_late() -> float | None:
    """None for a run that a person or an API call asked for: it is never skipped, however long it was queued."""
    context = FlowRunContext.get()
    run = context.flow_run if context else None
    if run is None or not run.auto_scheduled or run.expected_start_time is None:
        return None
    attempt = this_attempt()
    if attempt.was_suspended:  # Somebody who has just approved the plan still wants it.
        return None
    due = max([run.expected_start_time, *(state.timestamp for state in attempt.states if state.name == RERUN)])
    return (datetime.now(UTC) - due).total_seconds()
