"""No worker stands behind a run of the command line, so the run itself hears of a cancellation and records it."""

import asyncio
import contextlib
from collections.abc import Coroutine
from typing import Any, cast

from prefect.client.base import ServerType
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.exceptions import TerminationSignal
from prefect.states import Cancelled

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
    client = cast(PrefectClient, context.client)  # as in any async flow
    while not run.cancelling():
        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        # A server that is away must not stop the work.
        with contextlib.suppress(Exception):
            state = (await client.read_flow_run(context.flow_run.id)).state
            if state and (state.is_cancelling() or state.is_cancelled()) and not run.cancelling():
                run.cancel()
