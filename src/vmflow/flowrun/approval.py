"""A person's yes or no to a plan."""

import asyncio
from uuid import UUID, uuid4

from prefect.exceptions import ObjectNotFound
from prefect.flow_runs import apause_flow_run
from prefect.input import Keyset, RunInput
from pydantic import Field, ValidationError

from vmflow.core.errors import NotApplied
from vmflow.core.result import Result
from vmflow.flowrun.artifacts import publish_plan
from vmflow.flowrun.events import announce
from vmflow.report.markdown import question
from vmflow.report.text import at_stake, overview

_POLL_SECONDS = 1
# The server's own deadline comes later than ours, because its message would replace the one that says what happened.
_SERVER_MARGIN = 600
WAITING = "vmflow.approval.waiting"


async def ask(plan: Result, in_full: str, seconds: int) -> None:
    """Pause the run, and raise unless the answer is yes."""

    class Approval(RunInput):
        approve: bool = Field(default=False, title="Apply this plan", description="Leave it off to reject the plan.")

        @classmethod
        async def asave(cls, keyset: Keyset, flow_run_id: UUID | None = None) -> None:
            # Prefect pauses first and stores the form second. The server refuses an answer until both are done.
            await super().asave(keyset, flow_run_id)
            announce(WAITING, plan.pipeline, {"message": f"{at_stake(plan)} {overview(plan)}"})

    await publish_plan(in_full)
    try:
        async with asyncio.timeout(seconds):
            answer = await apause_flow_run(
                wait_for_input=Approval.with_initial_data(description=question(plan)),
                timeout=seconds + _SERVER_MARGIN,
                poll_interval=_POLL_SECONDS,
                # Under a key that it has seen, Prefect would hand a retried run the answer to its earlier plan.
                key=uuid4().hex,
            )
    except TimeoutError:
        raise NotApplied(f"nobody approved the plan within {seconds} s, so nothing was applied") from None
    except (ValidationError, ObjectNotFound):
        answer = None  # It was set running without the form.
    if answer is None or not answer.approve:
        raise NotApplied("the plan was rejected, so nothing was applied")
