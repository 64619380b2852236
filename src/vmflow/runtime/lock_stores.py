"""Where locks are kept: on the Prefect server, or with no server in files of this machine."""

import asyncio
import contextlib
import hashlib
import itertools
import random
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from uuid import UUID

import httpx
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitCreate, GlobalConcurrencyLimitUpdate
from prefect.context import SettingsContext, get_settings_context
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound

from vmflow.core.errors import PlatformError, TransientError

T = TypeVar("T")

_REQUEST_SECONDS = 30
# While SQLite is writing a run's last events, it can refuse a deletion for many seconds on end.
_RELEASE_SECONDS = 60
_RENEWALS_A_LEASE = 6


def stored_name(name: str) -> str:
    """Fit for a limit and for a file. The digest keeps apart the names that differ only in what is cut."""
    readable = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-")[:100]
    return f"vmflow-{readable}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:10]}"


class Lock(ABC):
    holder_is_alive = True
    """After `take` has failed: whether that holder is known to be at work."""
    lost = False
    """Whether another run has had it since this one took it."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    async def take(self) -> bool:
        """One try. Raises `TransientError` if there is no telling just now."""

    @abstractmethod
    async def release(self) -> None:
        """Raises `PlatformError` if it is left to expire."""

    async def watch(self) -> None:
        """Without taking it, count its holder's silence, and clear it once that has lasted a lease."""
        return

    def lose_sight(self) -> None:
        """The server was away. The holder could not renew either, so that time does not count against it."""
        return

    @property
    def certain(self) -> bool:
        """Whether no other run can have it now."""
        return True


class FileLock(Lock):
    """The kernel releases it however the process ends."""

    def __init__(self, name: str, directory: Path) -> None:
        super().__init__(name)
        self._path = directory.expanduser() / stored_name(name)
        self._file = contextlib.ExitStack()

    async def take(self) -> bool:
        import fcntl  # Not on Windows, where vmflow works with a server.

        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.ExitStack() as stack:
                fcntl.flock(stack.enter_context(self._path.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._file = stack.pop_all()
        except BlockingIOError:
            return False
        except OSError as error:
            raise PlatformError(
                f"cannot keep a lock in {self._path.parent}: {error.strerror}; set VMFLOW_LOCK_DIRECTORY"
            ) from None
        return True

    async def release(self) -> None:
        # The file stays: were it removed, a waiter that had opened it and a newcomer could both get a lock.
        self._file.close()


@dataclass(frozen=True)
class _Sighting:
    holder: UUID
    renewed: object
    since: float


class ServerLock(Lock):
    """A global concurrency limit that exists for as long as it is held. Names are unique, so creating it takes it.

    The holder touches it to renew its lease, and a waiter removes one that it has seen untouched for a whole lease.
    Prefect's own leases will not do: a server keeps them in memory, so after a restart their slots stay taken for ever.
    """

    def __init__(self, name: str, client: PrefectClient, lease: float) -> None:
        super().__init__(name)
        self._client = client
        self._lease = lease
        self._stored_name = stored_name(name)
        self._seen: _Sighting | None = None
        self._held: tuple[str, asyncio.Task[None]] | None = None
        self._renewed = 0.0
        self.holder_is_alive = False

    @property
    def certain(self) -> bool:
        # The last third of the lease is left for the writes that are under way.
        return not self.lost and time.monotonic() - self._renewed < self._lease * 2 / 3

    async def take(self) -> bool:
        try:
            return (self._seen is None or await self._is_vacated(self._seen)) and await self._create()
        except TransientError:
            self.lose_sight()
            raise

    async def watch(self) -> None:
        await self._is_vacated(self._seen)

    def lose_sight(self) -> None:
        self._seen = None

    async def release(self) -> None:
        if self._held:
            identity, renewal = self._held
            renewal.cancel()
            with contextlib.suppress(ObjectNotFound):
                await _ask(lambda: self._client.delete_global_concurrency_limit_by_name(identity), _RELEASE_SECONDS)

    async def _create(self) -> bool:
        self._renewed = time.monotonic()
        limit = GlobalConcurrencyLimitCreate(name=self._stored_name, limit=1, active_slots=1)
        try:
            identity = str(await _ask(lambda: self._client.create_global_concurrency_limit(limit)))
        except ObjectAlreadyExists:
            await self._is_vacated(None)
            return False
        self._held = identity, asyncio.create_task(self._renew(identity))
        return True

    async def _is_vacated(self, before: _Sighting | None) -> bool:
        try:
            limit = await _ask(lambda: self._client.read_global_concurrency_limit_by_name(self._stored_name))
            if before is None or (limit.id, limit.updated) != (before.holder, before.renewed):
                self._seen = _Sighting(limit.id, limit.updated, time.monotonic())
                self.holder_is_alive = before is not None
                return False
            self.holder_is_alive = False
            if time.monotonic() - before.since < self._lease:
                return False
            # By id, so that of two waiters the slower does not remove what the faster has just taken.
            await _ask(lambda: self._client.delete_global_concurrency_limit_by_name(str(limit.id)))
        except ObjectNotFound:
            pass
        self._seen = None
        return True

    async def _renew(self, identity: str) -> None:
        touch = GlobalConcurrencyLimitUpdate(active_slots=1)
        while not self.lost:
            await asyncio.sleep(self._lease / _RENEWALS_A_LEASE)
            asked = time.monotonic()
            try:
                await _ask(lambda: self._client.update_global_concurrency_limit(identity, touch), self._lease / 3)
                self._renewed = asked
            except ObjectNotFound:
                self.lost = True
            except PlatformError:
                continue


async def _ask(request: Callable[[], Awaitable[T]], seconds: float = _REQUEST_SECONDS) -> T:
    """A busy SQLite often answers 503, and the client's own pauses of 2, 4 and 8 s would leave a lock idle."""
    try:
        async with asyncio.timeout(seconds):
            for attempt in itertools.count(1):
                try:
                    with _without_retries():
                        return await request()
                except httpx.HTTPStatusError as error:
                    reply = error.response
                    if reply.status_code not in (429, 503) and "Invalid CSRF token" not in reply.text:
                        raise
                except httpx.TransportError:
                    pass  # After such an answer the server also closes the connection, under the next request.
                await asyncio.sleep(random.uniform(0, min(0.03 * attempt, 0.5)))
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        raise (TransientError if status == 408 or status >= 500 else PlatformError)(
            f"the Prefect server answered {status} to a request for a global concurrency limit", status
        ) from None
    except (httpx.HTTPError, TimeoutError):
        pass
    raise TransientError("the Prefect server does not answer")


def _without_retries() -> SettingsContext:
    context = get_settings_context()
    client = context.settings.client.model_copy(update={"max_retries": 0})
    return SettingsContext(profile=context.profile, settings=context.settings.model_copy(update={"client": client}))
