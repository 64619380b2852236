"""A person's yes or no to a plan."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import UUID, uuid4

from prefect.exceptions import ObjectNotFound, Pause
from prefect.flow_runs import apause_flow_run, asuspend_flow_run
from prefect.input import Keyset, RunInput
from pydantic import Field, ValidationError

from vmflow.core.errors import NotApplied, Postponed
from vmflow.core.result import Result
from vmflow.flowrun.artifacts import publish_plan
from vmflow.flowrun.attempt import this_attempt
from vmflow.flowrun.events import announce
from vmflow.report.markdown import question
from vmflow.report.text import at_stake, overview

_POLL_SECONDS = 1
# The server's own deadline comes later than ours, because its message would replace the one that says what happened.
_SERVER_MARGIN = 600
WAITING = "vmflow.approval.waiting"


def _form_for(plan: Result) -> Any:
    class Approval(RunInput):
        approve: bool = Field(default=False, title="Apply this plan", description="Leave it off to reject the plan.")

        @classmethod
        async def asave(cls, keyset: Keyset, flow_run_id: UUID | None = None) -> None:
            # Prefect pauses first and stores the form second. The server refuses an answer until both are done.
            await super().asave(keyset, flow_run_id)
            announce(WAITING, plan.pipeline, {"message": f"{at_stake(plan)} {overview(plan)}"})

    return Approval


async def ask(plan: Result, in_full: str, seconds: int, before_leaving: Callable[[], Awaitable[None]]) -> None:
    """Raise unless the answer is yes. A run that can start anew is suspended, and finds the answer with `answered`."""
    attempt = this_attempt()
    form = _form_for(plan).with_initial_data(description=question(plan, await publish_plan(in_full)))
    # Under a key that it has seen, Prefect would hand a retried run the answer to its earlier plan.
    key = uuid4().hex
    if attempt.can_start_anew and attempt.run and not attempt.run.parent_task_run_id:
        await before_leaving()
        try:
            await asuspend_flow_run(wait_for_input=form, timeout=seconds, key=key)
        except Pause as signal:
            raise Postponed(signal) from None
    try:
        async with asyncio.timeout(seconds):
            await _require_yes(
                apause_flow_run(
                    wait_for_input=form, timeout=seconds + _SERVER_MARGIN, poll_interval=_POLL_SECONDS, key=key
                )
            )
    except TimeoutError:
        raise NotApplied(f"nobody approved the plan within {seconds} s, so nothing was applied") from None


async def answered(plan: Result) -> bool:
    """Whether the run has come back from being suspended with a question. Raises unless the answer is yes."""
    keysets = [state.state_details.run_input_keyset for state in this_attempt().states if state.name == "Suspended"]
    if keyset := next(filter(None, reversed(keysets)), None):
        await _require_yes(_form_for(plan).aload(keyset))
    return keyset is not None


async def _require_yes(answer: Awaitable[Any]) -> None:
    try:
        is_yes = (await answer).approve
    except (ValidationError, ObjectNotFound, AttributeError):
        is_yes = False  # It was set running without the form.
    if not is_yes:
        raise NotApplied("the plan was rejected, so nothing was applied")
