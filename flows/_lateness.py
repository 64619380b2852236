"""A schedule says what is wanted at one time. A run that starts hours later would replay a stale wish."""

from datetime import UTC, datetime
from typing import Annotated, Any

from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.states import Completed
from pydantic import Field

from vmflow.core.spec import Options
from vmflow.core.values import Seconds

DEFAULT_MAX_LATENESS = 900

MaxLateness = Annotated[
    float,
    Field(
        title="Lateness limit", description="Skip a run from a schedule that starts more than this many seconds late."
    ),
]


class _Limit(Options):
    max_lateness: Seconds = DEFAULT_MAX_LATENESS


def skipped_if_late(max_lateness: float | None) -> State[Any] | None:
    """The state for the flow to return at once, if a schedule made this run and it began too late.

    A run that a person or an API call asked for is never skipped, however long it was queued.
    """
    limit = _Limit.parse({"max_lateness": max_lateness}).max_lateness
    context = FlowRunContext.get()
    run = context.flow_run if context else None
    if run is None or not run.auto_scheduled or run.expected_start_time is None:
        return None
    late = (datetime.now(UTC) - run.expected_start_time).total_seconds()
    if late <= limit:
        return None
    return Completed(
        name="Skipped", message=f"It began {late:.0f} s late, and the limit is {limit:g} s. Nothing was done."
    )
