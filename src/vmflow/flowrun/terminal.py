"""No worker stands behind a run of the command line, so the run itself hears of a cancellation and records it."""

import asyncio
import contextlib
from collections.abc import Coroutine
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from prefect.client.base import ServerType
from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.exceptions import TerminationSignal
from prefect.states import Cancelled

from vmflow.engine.terminal import Terminal

TERMINAL: ContextVar[Terminal | None] = ContextVar("terminal", default=None)
"""Set by a command around its call of a flow."""

_SECONDS_BETWEEN_LOOKS = 2


async def unless_cancelled(work: Coroutine[Any, Any, State[Any]]) -> State[Any]:
    """The work's final state, or Cancelled if it was interrupted. Left to Prefect, Ctrl-C would count as a crash."""
    run = asyncio.current_task()
    assert run is not None
    listening = asyncio.create_task(_pass_on_cancellation(run))
    try:
        return await work
    except (asyncio.CancelledError, KeyboardInterrupt, TerminationSignal):
        while run.uncancel():
            pass
        return Cancelled(message="Interrupted. No new write was begun.")
    finally:
        listening.cancel()


async def _pass_on_cancellation(run: asyncio.Task[Any]) -> None:
    context = FlowRunContext.get()
    if context is None or context.flow_run is None or context.client.server_type is ServerType.EPHEMERAL:
        return
    async with get_client() as client:
        await cancellation_of(context.flow_run.id, client)
    if not run.cancelling():
        run.cancel()


async def cancellation_of(flow_run_id: UUID, client: PrefectClient) -> None:
    """Returns once somebody has cancelled the flow run."""
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        # A server that is away must not stop the work.
        with contextlib.suppress(Exception):
            state = (await client.read_flow_run(flow_run_id)).state
            if state and (state.is_cancelling() or state.is_cancelled()):
                return
