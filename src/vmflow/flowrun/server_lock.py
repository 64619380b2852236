"""A lock on the Prefect server, which runs on any machine share."""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from uuid import UUID
from weakref import WeakKeyDictionary

import httpx
from prefect.client.base import ServerType
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitCreate, GlobalConcurrencyLimitUpdate
from prefect.context import SettingsContext, get_settings_context
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound

from vmflow.core.errors import PlatformError, TransientError
from vmflow.core.retry import request_delay, retry, seconds_asked
from vmflow.core.settings import settings
from vmflow.engine.locks.file import FileLock
from vmflow.engine.locks.lock import Lock, stored_name
from vmflow.flowrun.attempt import this_attempt

T = TypeVar("T")

_REQUEST_SECONDS = 30
# While SQLite is writing a run's last events, it can refuse a deletion for many seconds on end.
_RELEASE_SECONDS = 60
_RENEWALS_A_LEASE = 6
_LONGEST_PAUSE = 5
_MOST_ATTEMPTS = 1000
# SQLite writes one at a time, and spends more on turning a crowd away than on serving it.
_AT_ONCE = 3
_turns: WeakKeyDictionary[PrefectClient, asyncio.Semaphore] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Sighting:
    holder: UUID
    renewed: object
    since: float


class ServerLock(Lock):
    """A global concurrency limit that exists for as long as it is held. Names are unique, so creating it takes it.

    The holder touches it to renew its lease, and a waiter removes one that it has seen untouched for a whole lease.
    Its limit stands for the flow run and its slots for the attempt, so that a later attempt need not wait for that.
    Prefect's own leases will not do: a server keeps them in memory, so after a restart their slots stay taken for ever.
    """

    def __init__(self, name: str, client: PrefectClient, lease: float) -> None:
        super().__init__(name)
        self._client = client
        self._lease = lease
        self._turns = _turns.setdefault(client, asyncio.Semaphore(_AT_ONCE))
        self._stored_name = stored_name(name)
        attempt = this_attempt()
        self._run = _MOST_ATTEMPTS + attempt.run.id.int % 2**30 if attempt.run else 1
        self._attempt = min(1 + attempt.crashes, _MOST_ATTEMPTS)
        self._seen: _Sighting | None = None
        self._held: tuple[str, asyncio.Task[None]] | None = None
        self._renewed = 0.0
        self.holder_is_alive = False
        self.longest_pause = min(_LONGEST_PAUSE, lease / 4)

    @property
    def certain(self) -> bool:
        # The last third of the lease is left for the writes that are under way.
        return not self.lost and time.monotonic() - self._renewed < self._lease * 2 / 3

    async def take(self) -> bool:
        try:
            return (self._seen is None or await self._is_vacated(self._seen)) and await self._create()
        except TransientError:
            self.restart_count()
            raise

    async def watch(self) -> None:
        await self._is_vacated(self._seen)

    def restart_count(self) -> None:
        self._seen = None

    async def release(self) -> None:
        if self._held:
            identity, renewal = self._held
            renewal.cancel()
            with contextlib.suppress(ObjectNotFound):
                delete = partial(self._client.delete_global_concurrency_limit_by_name, identity)
                await _ask(partial(self._in_turn, delete), _RELEASE_SECONDS)

    async def _in_turn(self, request: Callable[[], Awaitable[T]]) -> T:
        async with self._turns:
            return await request()

    async def _create(self) -> bool:
        self._renewed = time.monotonic()
        limit = GlobalConcurrencyLimitCreate(name=self._stored_name, limit=self._run, active_slots=self._attempt)
        create = partial(self._client.create_global_concurrency_limit, limit)
        try:
            identity = str(await _ask(partial(self._in_turn, create)))
        except ObjectAlreadyExists:
            return await self._is_vacated(None) and await self._create()
        self._held = identity, asyncio.create_task(self._renew(identity))
        return True

    async def _is_vacated(self, before: _Sighting | None) -> bool:
        try:
            limit = await _ask(lambda: self._client.read_global_concurrency_limit_by_name(self._stored_name))
            is_our_earlier = limit.limit == self._run and 0 < limit.active_slots < self._attempt
            if not (is_our_earlier or self._is_silent(_Sighting(limit.id, limit.updated, time.monotonic()), before)):
                return False
            # By id, so that of two waiters the slower does not remove what the faster has just taken.
            await _ask(lambda: self._client.delete_global_concurrency_limit_by_name(str(limit.id)))
        except ObjectNotFound:
            pass
        self._seen = None
        return True

    def _is_silent(self, now: _Sighting, before: _Sighting | None) -> bool:
        """For a whole lease."""
        if before is None or (now.holder, now.renewed) != (before.holder, before.renewed):
            self._seen, self.holder_is_alive = now, before is not None
            return False
        self.holder_is_alive = False
        return now.since - before.since >= self._lease

    async def _renew(self, identity: str) -> None:
        touch = GlobalConcurrencyLimitUpdate(active_slots=self._attempt)
        while not self.lost:
            await asyncio.sleep(self._lease / _RENEWALS_A_LEASE)
            asked = time.monotonic()
            try:
                await _ask(lambda: self._client.update_global_concurrency_limit(identity, touch), self._lease / 3)
                self._renewed = asked
            except ObjectNotFound:
                self.lost = True
            except TransientError as error:
                await asyncio.sleep(seconds_asked(error.retry_after))
            except PlatformError:
                continue


def lock_for(name: str, client: PrefectClient) -> Lock:
    """A temporary server is one process's own, and would keep nobody out."""
    if client.server_type is ServerType.EPHEMERAL:
        return FileLock(name, settings().lock_directory)
    return ServerLock(name, client, settings().lock_lease)


async def _ask(request: Callable[[], Awaitable[T]], seconds: float = _REQUEST_SECONDS) -> T:
    """A busy SQLite often answers 503, and the client's own pauses of 2, 4 and 8 s would leave a lock idle."""
    try:
        async with asyncio.timeout(seconds):
            with _without_retries():
                return await retry(request, on=httpx.HTTPError, when=_is_busy, delay=_short_delay)
    except httpx.HTTPStatusError as error:
        status, retry_after = error.response.status_code, error.response.headers.get("Retry-After")
        message = f"the Prefect server answered {status} to a request for a global concurrency limit"
        if status not in (408, 429) and status < 500:
            raise PlatformError(message, status) from None
        if asked := seconds_asked(retry_after):
            message += f", and asks for a pause of {asked:g} s"
        raise TransientError(message, status, retry_after=retry_after) from None
    except (httpx.HTTPError, TimeoutError):
        pass
    raise TransientError("the Prefect server does not answer")


def _is_busy(error: httpx.HTTPError) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        if seconds_asked(error.response.headers.get("Retry-After")):
            return False  # The caller knows whether it has that long.
        return error.response.status_code in (429, 503) or "Invalid CSRF token" in error.response.text
    # After such an answer the server also closes the connection, under the next request.
    return isinstance(error, httpx.TransportError)


def _short_delay(error: Exception, pauses: int) -> float:
    if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 429:
        return request_delay(pauses)
    return random.uniform(0, min(0.03 * (pauses + 1), 0.5))


def _without_retries() -> SettingsContext:
    context = get_settings_context()
    client = context.settings.client.model_copy(update={"max_retries": 0})
    return SettingsContext(profile=context.profile, settings=context.settings.model_copy(update={"client": client}))
