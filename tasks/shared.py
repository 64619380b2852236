"""What the tasks of one flow run share in a process: logins, watches and some locks.

A connection belongs to one event loop, and Prefect gives each submitted task a loop of its own. So all the work is done
on one more loop, in the background, and a task only waits for it.
"""

import asyncio
import concurrent.futures
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import TypeVar
from uuid import UUID

from prefect.client.orchestration import PrefectClient, get_client
from prefect.context import TaskRunContext

from vmflow.core.errors import NotApplied
from vmflow.core.resource import Session
from vmflow.core.result import Destination
from vmflow.core.secrets import scrub_http_logs
from vmflow.engine.host import Host
from vmflow.engine.locks.joint import JointLock
from vmflow.engine.locks.lock import Lock
from vmflow.engine.sessions import Sessions
from vmflow.flowrun.server_lock import lock_for
from vmflow.flowrun.vault import PrefectVault
from vmflow.flowrun.watching import cancellation_of
from vmflow.pipeline.model import Connection, Secrets

T = TypeVar("T")

# Long enough for the next task of a flow to find its connection open.
_IDLE_SECONDS = 20
_MOST_RUNS_REMEMBERED = 256
_CANCELLED = "the flow run was cancelled; no new write was begun, and a rerun finishes the work"

_open: dict[UUID, "Shared"] = {}
_starting = threading.Lock()


class Shared:
    def __init__(self, flow_run_id: UUID | None, *, has_prefect: bool) -> None:
        self.sessions = Sessions(PrefectVault())
        self._flow_run_id = flow_run_id
        self._client: PrefectClient | None = get_client() if has_prefect else None
        self._opened = contextlib.AsyncExitStack()
        self._opening = asyncio.create_task(self._open())
        self._joint: dict[str, JointLock] = {}
        self._at_work: set[asyncio.Task[object]] = set()
        self._is_cancelled = False
        self._background: asyncio.Task[None] | None = None
        """While tasks are at work it listens for a cancellation, and otherwise it waits to close."""

    async def session(self, connection: Connection, key: str, secrets: Secrets) -> tuple[Session, Destination]:
        """`key` is the same for connections that are written the same."""
        session = await self.sessions.open(replace(connection, name=key), secrets)
        destination = await session.destination()
        if self._flow_run_id:
            require_same(_first_destinations(self._flow_run_id).setdefault(key, destination), destination)
        return session, destination

    def own_lock(self, name: str) -> Lock:
        return lock_for(name, self._client) if self._client else Host().new_lock(name)

    def joint_lock(self, name: str) -> Lock:
        """The tasks hold it together, as the steps of a pipeline do."""
        return self._joint.setdefault(name, JointLock(name, self.own_lock))

    async def serve(self, work: Callable[["Shared"], Coroutine[None, None, T]]) -> T:
        if self._is_cancelled:
            raise NotApplied(_CANCELLED)
        task = asyncio.current_task()
        assert task is not None
        if not self._at_work:
            self._in_the_background(self._listen())
        self._at_work.add(task)
        try:
            await asyncio.shield(self._opening)
            return await work(self)
        except asyncio.CancelledError:
            if self._is_cancelled:
                raise NotApplied(_CANCELLED) from None
            raise
        finally:
            self._at_work.remove(task)
            if self._flow_run_id is None:
                await self._close(after=0)
            elif not self._at_work:
                self._in_the_background(self._close(after=_IDLE_SECONDS))

    def _in_the_background(self, work: Coroutine[None, None, None]) -> None:
        if self._background:
            self._background.cancel()
        self._background = asyncio.create_task(work)

    async def _open(self) -> None:
        scrub_http_logs()
        if self._client:
            await self._opened.enter_async_context(self._client)
        await self._opened.enter_async_context(self.sessions)

    async def _listen(self) -> None:
        """Prefect does not interrupt a task in another thread or process, which would then write on."""
        if self._flow_run_id and self._client:
            await cancellation_of(self._flow_run_id, self._client)
            self._is_cancelled = True
            for task in self._at_work:
                if not task.cancelling():
                    task.cancel()

    async def _close(self, after: float) -> None:
        await asyncio.sleep(after)
        if self._flow_run_id:
            del _open[self._flow_run_id]
        await self._opened.aclose()


def require_same(first: Destination, now: Destination) -> None:
    if now != first:
        was, leads = (
            f"{each.address}" + (f" (context {each.context})" if each.context else "") for each in (first, now)
        )
        raise NotApplied(f"the connection led to {was} at first, and leads to {leads} now, so nothing more was done")


async def with_shared(work: Callable[[Shared], Coroutine[None, None, T]]) -> T:
    """Do the work on the background loop. If the caller is cancelled, so is the work, whose clean-up is awaited."""
    context = TaskRunContext.get()
    flow_run_id = context.task_run.flow_run_id if context else None
    ended: concurrent.futures.Future[None] = concurrent.futures.Future()
    started: list[asyncio.Task[T]] = []

    async def serve() -> T:
        shared = (flow_run_id and _open.get(flow_run_id)) or Shared(flow_run_id, has_prefect=context is not None)
        if flow_run_id:
            _open[flow_run_id] = shared
        return await shared.serve(work)

    def start() -> None:
        started.append(asyncio.create_task(serve()))
        started[0].add_done_callback(lambda _: ended.set_result(None))

    with _starting:
        loop = _background_loop(os.getpid())
    loop.call_soon_threadsafe(start)
    waiting = asyncio.wrap_future(ended)
    try:
        await asyncio.shield(waiting)
    except BaseException:
        loop.call_soon_threadsafe(lambda: started[0].cancelling() or started[0].cancel())
        await asyncio.shield(waiting)
        raise
    return started[0].result()


@functools.cache
def _background_loop(_process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="vmflow", daemon=True).start()
    return loop


@functools.lru_cache(_MOST_RUNS_REMEMBERED)
def _first_destinations(_flow_run_id: UUID) -> dict[str, Destination]:
    """They outlast the connections: `kubectl config use-context` must not move a flow that is between two tasks."""
    return {}
