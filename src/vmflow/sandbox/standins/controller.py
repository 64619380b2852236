"""The reconciliation loop that every stand-in shares."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from contextlib import suppress
from typing import Any

import httpx

from vmflow.sandbox.standins.api import MERGE_PATCH, ApiError
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.objects import Json, Key, is_terminating, key_of, reference_to, timestamp, uid_of
from vmflow.sandbox.standins.store import Store, current_reader

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.02
RETRY_SECONDS = 0.5
MOST_REPEATS = 6


class Controller(ABC):
    """Reconciles an object whenever it, or anything that the last pass read from a store, changes."""

    def __init__(self, cluster: Cluster, store: Store) -> None:
        self.cluster = cluster
        self.store = store
        self._notes: dict[str, dict[str, Any]] = defaultdict(dict)
        self._pending: dict[Key, None] = {}
        self._woken = asyncio.Event()
        self._running: dict[Key, asyncio.Task[None]] = {}
        self._stale: set[Key] = set()
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        store.listeners.append(self._on_change)

    @abstractmethod
    async def reconcile(self, obj: Json) -> None: ...

    def is_settled(self, obj: Json) -> bool:
        """Whether the object needs no pass, whatever else holds."""
        return False

    def notes(self, obj: Json) -> dict[str, Any]:
        """Memory that lasts as long as the object."""
        return self._notes[uid_of(obj)]

    def waited(self, obj: Json, what: str, seconds: float | None) -> bool:
        """Whether `seconds` (None: for ever) have passed since this was first asked. If not, come back then."""
        since = self.notes(obj).setdefault(f"since {what}", time.monotonic())
        if seconds is None:
            return False
        left = since + seconds - time.monotonic()
        if left > 0:
            self.come_back(key_of(obj), left)
        return bool(left <= 0)

    def come_back(self, key: Key, seconds: float = RETRY_SECONDS) -> None:
        loop = asyncio.get_running_loop()
        if timer := self._timers.get(key):
            if timer.when() <= loop.time() + seconds:
                return
            timer.cancel()
        self._timers[key] = loop.call_later(seconds, self._on_timer, key)

    async def is_alive(self, obj: Json) -> bool:
        """Ask the API server: the caches may show the effects of a deletion before the deletion itself."""
        live = await self.store.fetch(*key_of(obj))
        return live is not None and uid_of(live) == uid_of(obj) and not is_terminating(live)

    async def record(self, obj: Json, reason: str, message: str, kind: str = "Warning") -> None:
        """Record an event. A warning that still holds is counted again, ever less often, as under a real back-off."""
        notes, key = self.notes(obj), f"event {reason}"
        namespace, name = key_of(obj)
        path, last = f"/api/v1/namespaces/{namespace}/events", notes.get(key)
        with suppress(ApiError):
            if last is None or last["message"] != message:
                event = {
                    "metadata": {"generateName": f"{name}.event"},
                    "involvedObject": {**reference_to(obj), "namespace": namespace},
                    "type": kind,
                    "reason": reason,
                    "message": message,
                    "count": 1,
                    "firstTimestamp": timestamp(),
                    "lastTimestamp": timestamp(),
                }
                last = notes[key] = await self.cluster.api.call("POST", path, event)
            count = last["count"]
            if (
                kind == "Warning"
                and count < MOST_REPEATS
                and self.waited(obj, f"{uid_of(last)} {count}", 0.03 * 2**count)
            ):
                again = {"count": count + 1, "lastTimestamp": timestamp()}
                notes[key] = await self.cluster.api.call("PATCH", f"{path}/{key_of(last)[1]}", again, MERGE_PATCH)
                self.come_back(key_of(obj), 0)

    async def run(self) -> None:
        while True:
            await self._woken.wait()
            self._woken.clear()
            batch, self._pending = [key for key in self._pending if self._needs_pass(key)], {}
            await self.cluster.catch_up_on_settings({namespace for namespace, _ in batch})
            for key in batch:
                self._launch(key)
            await asyncio.sleep(BATCH_SECONDS)

    def _needs_pass(self, key: Key) -> bool:
        obj = self.store.peek(key)
        return obj is not None and not self.is_settled(obj)

    def _wake(self, key: Key) -> None:
        self._pending[key] = None
        self._woken.set()

    def _on_change(self, old: Json | None, new: Json | None) -> None:
        if old and (not new or uid_of(new) != uid_of(old)):
            self._notes.pop(uid_of(old), None)
        if new:
            self._wake(key_of(new))

    def _on_timer(self, key: Key) -> None:
        del self._timers[key]
        if key not in self._pending:
            self._launch(key)

    def _launch(self, key: Key) -> None:
        if key in self._running:
            self._stale.add(key)
        else:
            self._running[key] = asyncio.create_task(self._pass(key))

    async def _pass(self, key: Key) -> None:
        current_reader.set((self._wake, key))
        try:
            if (obj := self.store.peek(key)) and not self.is_settled(obj):
                await self.reconcile(obj)
        except (ApiError, httpx.TransportError) as error:
            is_race = isinstance(error, ApiError) and (error.code in (404, 409) or "being terminated" in str(error))
            if not is_race:
                log.warning("%s %s/%s: %r", type(self).__name__, *key, error)
            self.come_back(key)
        except Exception:
            log.exception("%s %s/%s", type(self).__name__, *key)
            self.come_back(key, 10)
        finally:
            del self._running[key]
            if key in self._stale:
                self._stale.remove(key)
                self._wake(key)
