"""A run and its server keep an eye on each other, whether or not a worker stands behind the run."""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Coroutine, Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import httpx
from prefect.client.base import ServerType
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.objects import FlowRun, State
from prefect.events import emit_event
from prefect.exceptions import Abort, TerminationSignal
from prefect.states import Cancelled

from vmflow.engine.signals import stop
from vmflow.flowrun.attempt import Attempt, crashes_in, this_attempt
from vmflow.flowrun.terminal import TERMINAL

HEARTBEAT = "vmflow.run.heartbeat"
HEARTBEAT_SECONDS = 20
_SECONDS_TO_ASK = 10


def seconds_between_looks(client: PrefectClient) -> float:
    """Prefect Cloud limits the requests of an account."""
    return 10 if client.server_type is ServerType.CLOUD else 2


@contextlib.contextmanager
def heartbeats(run: FlowRun) -> Iterator[None]:
    """Prefect's own come every 180 s, unless each worker is told otherwise. A thread sends these, whatever the work."""
    resource = {"prefect.resource.id": f"prefect.flow-run.{run.id}", "prefect.resource.name": run.name}
    ended = threading.Event()

    def beat() -> None:
        emit_event(HEARTBEAT, resource)
        while not ended.wait(HEARTBEAT_SECONDS):
            emit_event(HEARTBEAT, resource)

    thread = threading.Thread(target=contextvars.copy_context().run, args=[beat], daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        emit_event("vmflow.run.left", resource)


async def sign_of_life(run_id: UUID, client: PrefectClient) -> None:
    """A heartbeat as a label, which the server stores before it answers. A worker's sweep reads it."""
    with contextlib.suppress(httpx.HTTPError):
        await client.update_flow_run_labels(run_id, {HEARTBEAT: datetime.now(UTC).isoformat(timespec="seconds")})


async def _signs_of_life(run: FlowRun, client: PrefectClient) -> None:
    while run.deployment_id:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        await sign_of_life(run.id, client)


def release_events(run: FlowRun, attempt: Attempt) -> None:
    """Prefect's scheduler emits no event for a run's first state. If the run starts within five minutes of that state,
    the server holds its later events back for a quarter of an hour, and with them every automation. This is that event.
    """
    if run.auto_scheduled and attempt.round == 1:
        emit_event("vmflow.scheduled", {"prefect.resource.id": f"prefect.flow-run.{run.id}"}, id=attempt.states[0].id)


async def unless_cancelled(work: Coroutine[Any, Any, State[Any]], run: FlowRun, client: PrefectClient) -> State[Any]:
    """The work's final state, or Cancelled. Left to Prefect, a cancellation would be logged as a crash."""
    task = asyncio.current_task()
    assert task is not None
    listening = asyncio.create_task(_interrupt(task, run.id, client))
    living = asyncio.create_task(_signs_of_life(run, client))
    try:
        return await work
    except (asyncio.CancelledError, KeyboardInterrupt, TerminationSignal):
        listening.cancel()
        while task.uncancel():
            pass
        news = "cancelled" if TERMINAL.get() else await _news_of(run.id, client)
        if news == "cancelled":
            return Cancelled(message="Interrupted. No new write was begun.")
        if news == "given up":
            raise Abort("The server has taken this attempt for dead, so it leaves the work to the next.") from None
        raise
    finally:
        listening.cancel()
        living.cancel()


async def _interrupt(task: asyncio.Task[Any], flow_run_id: UUID, client: PrefectClient) -> None:
    if client.server_type is not ServerType.EPHEMERAL:
        await cancellation_of(flow_run_id, client)
        stop(task)


async def cancellation_of(flow_run_id: UUID, client: PrefectClient) -> None:
    """Returns once somebody has cancelled the flow run, or it has been handed to another attempt."""
    while True:
        await asyncio.sleep(seconds_between_looks(client))
        if await _news_of(flow_run_id, client):
            return


async def _news_of(flow_run_id: UUID, client: PrefectClient) -> str | None:
    attempt = this_attempt()
    # A server that is away must not stop the work.
    with contextlib.suppress(Exception):
        async with asyncio.timeout(_SECONDS_TO_ASK):
            states = await client.read_flow_run_states(flow_run_id)
        last = max(states, key=lambda state: state.timestamp)
        if last.is_cancelling() or last.is_cancelled():
            return "cancelled"
        if attempt.run and attempt.run.id == flow_run_id and crashes_in(states) > attempt.crashes:
            return "given up"
    return None
