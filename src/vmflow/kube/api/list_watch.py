"""One list, kept current by a watch or, where there can be none, by listing again at a bounded pace."""

import asyncio
import contextlib
import math
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from vmflow.core.errors import PlatformError
from vmflow.core.retry import jittered
from vmflow.kube.api.listing import Listing, list_objects, slimmed
from vmflow.kube.objects import Api, Object

if TYPE_CHECKING:
    from vmflow.kube.api.client import Client, Params

T = TypeVar("T")

# Each takes a socket, and many shells allow a process only 256.
MOST_WATCHES = 64
# A dead connection and a quiet one look alike, so each watch is short, and one that overruns is dead.
_WATCH_SECONDS = 10
_SHORTEST_POLL_SECONDS = 1
_POLLS_A_SECOND = 100
_POLLED_OBJECTS_A_SECOND = 1000


@dataclass
class Traffic:
    """What the lists and watches of one connection are doing."""

    watches: set[asyncio.Task[None]] = field(default_factory=set)
    polled: set["ListWatch"] = field(default_factory=set)

    def has_room(self, is_awaited: bool) -> bool:
        """Half the watches are kept for what a step is waiting on."""
        return len(self.watches - {asyncio.current_task()}) < (MOST_WATCHES if is_awaited else MOST_WATCHES // 2)


class Reader(Protocol):
    @property
    def is_awaited(self) -> bool: ...

    def can_do_without(self, list_watch: "ListWatch") -> bool: ...

    def take_list(self, list_watch: "ListWatch", listing: Listing) -> None: ...

    def take_event(self, obj: Object, is_gone: bool) -> None: ...

    def wake_everyone(self) -> None: ...


class ListWatch:
    def __init__(
        self, client: "Client", api: Api, namespace: str | None, params: "Params", traffic: Traffic, reader: Reader
    ) -> None:
        self._client = client
        self._api = api
        self._namespace = namespace
        self._params = params
        self._traffic = traffic
        self._reader = reader
        self.version = ""
        self._current_until = -math.inf
        self._listed_at, self._listing_took = -math.inf, 0.0
        self._poll_seconds: float = _SHORTEST_POLL_SECONDS
        self._may_watch = True
        self._listing: asyncio.Task[bool] | None = None
        self._watch: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def is_current(self) -> bool:
        return time.monotonic() < self._current_until

    async def sync(self) -> bool:
        """False if the list is long, and the reader can do without it."""
        if self.is_current:
            return True
        if self._listing is None or self._listing.done():
            self._listing = self._start(self._list())
        return await asyncio.shield(self._listing)

    def invalidate(self) -> None:
        self._current_until = -math.inf

    def distrust(self) -> None:
        """A watch can lag or fall silent. Beside one, lists take a tenth of the time at most."""
        if self._current_until < math.inf or time.monotonic() - self._listed_at > 10 * self._listing_took:
            self.invalidate()

    def retire(self) -> None:
        """Another one has taken over. Whoever is waiting for this one's list still gets it."""
        self._may_watch = False
        self._rest()

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._rest()

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        def release(done: asyncio.Task[Any]) -> None:
            self._tasks.discard(done)
            self._traffic.watches.discard(done)
            if not done.cancelled():
                done.exception()  # Whoever was waiting for it may have timed out.

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(release)
        return task

    def _rest(self) -> None:
        for pending in (self._watch, self._timer):
            if pending:
                pending.cancel()
        self._traffic.polled.discard(self)

    async def _list(self) -> bool:
        self._rest()
        began = time.monotonic()
        try:
            listing = await list_objects(
                self._client, self._api, self._namespace, self._params, lambda: self._reader.can_do_without(self)
            )
        except Exception:
            self._poll_later()
            raise
        if not listing.is_complete:
            self._reader.wake_everyone()
            return False
        self._reader.take_list(self, listing)
        self.version, self._listed_at = listing.version, time.monotonic()
        self._listing_took = self._listed_at - began
        self._poll_seconds = max(_SHORTEST_POLL_SECONDS, len(listing.items) / _POLLED_OBJECTS_A_SECOND)
        if self._may_watch and self._traffic.has_room(self._reader.is_awaited):
            self._current_until, self._watch = math.inf, self._start(self._follow())
            self._traffic.watches.add(self._watch)
        else:
            self._current_until = self._listed_at + self._poll_seconds
            self._poll_later()
        return True

    def _poll_later(self) -> None:
        def poll() -> None:
            self._traffic.polled.discard(self)
            self.invalidate()
            self._reader.wake_everyone()

        self._traffic.polled.add(self)
        seconds = max(self._poll_seconds, len(self._traffic.polled) / _POLLS_A_SECOND)
        self._timer = asyncio.get_running_loop().call_later(jittered(seconds), poll)

    async def _follow(self) -> None:
        try:
            while await self._watch_once() and self._traffic.has_room(self._reader.is_awaited):
                pass
        except Exception as error:
            self._may_watch &= not (isinstance(error, PlatformError) and error.status in (403, 405))
        self.invalidate()
        self._poll_later()

    async def _watch_once(self) -> bool:
        """Whether the watch can be resumed."""
        began = time.monotonic()
        seconds = max(1, int(min(_WATCH_SECONDS, self._client.request_timeout)))
        params = {**self._params, "resourceVersion": self.version}
        events = self._client.watch(self._api.path(self._namespace), params, seconds)
        async with contextlib.aclosing(events):
            async for event in events:
                if event["type"] == "ERROR":
                    return False
                obj = event["object"]
                self.version = obj["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._reader.take_event(slimmed(self._api, obj), is_gone=event["type"] == "DELETED")
        # Something in between that ends every stream at once would otherwise hide all changes.
        return time.monotonic() - began > seconds / 2
