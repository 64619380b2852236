"""Runs take turns: at one pipeline, and at creating in one DECORT account or resource group."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Self

from vmflow.core.errors import NotApplied, PlatformError, TransientError
from vmflow.core.resource import AnyResource
from vmflow.core.result import Result
from vmflow.core.retry import seconds_asked
from vmflow.core.settings import settings
from vmflow.engine.lock_names import rank
from vmflow.engine.locks.lock import Lock
from vmflow.engine.run import Run
from vmflow.engine.steps.runner import Locks

_FIRST_PAUSE = 0.05
_PAUSE_FOR_RENEWAL = 0.5


class HeldLocks(Locks):
    """The locks of one run, which it lets go of on exit."""

    def __init__(self, new_lock: Callable[[str], Lock], announce: Callable[[str], None]) -> None:
        self._new = new_lock
        self._announce = announce
        self._settings = settings()
        self._held: dict[str, Lock] = {}
        self._planned_under: frozenset[str] = frozenset()
        self._taking = asyncio.Lock()
        self._late: Run | None = None
        """The run, if its plan had nothing to write and so did without the pipeline's locks."""
        self._covered: set[AnyResource] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.release()

    async def lock_and_plan(self, run: Run, plan: Result) -> Result:
        """Take what the plan needs and plan again, until a plan needs no more than is held. That one stays true."""
        while run.locks:
            await run.identify()
            if self._held.keys() >= set(run.locks):
                break
            wanted = sorted({*run.locks, *self._held}, key=rank)
            await self.release()
            queue = [self._new(name) for name in wanted]
            while queue:
                await self._take(queue.pop(0), self._settings.lock_timeout, later_locks=queue)
            plan = await run.plan()
        self._planned_under = frozenset(self._held)
        self._late = None if self._held else run
        return plan

    async def take(self, lock: Lock) -> None:
        """For a step that no engine runs: the first lock, in the place of its pipeline's."""
        await self._take(lock, self._settings.lock_timeout)

    async def cover(self, resource: AnyResource) -> bool:
        """A step that was only "known after apply" names its locks late."""
        is_late = await self.complete(resource)
        if self._planned_under.issuperset(resource.plan.locks):
            return is_late
        async with self._taking:
            for name in sorted(set(resource.plan.locks) - self._held.keys()):
                # Out of order, the holder may in turn be waiting for this run, and one of them has to give way.
                in_order = all(rank(held) < rank(name) for held in self._held)
                longest = self._settings.lock_timeout
                seconds = longest if in_order else min(longest, 2 * self._settings.lock_lease)
                await self._take(self._new(name), seconds)
                resource.distrust()
        return True

    async def complete(self, resource: AnyResource) -> bool:
        if self._late is None or resource in self._covered or not (resource.writes or resource.plan.updates_marks):
            return False
        async with self._taking:
            await self._late.identify()
            for name in self._late.own_locks:
                if name not in self._held:
                    await self.take(self._new(name))
        self._covered.add(resource)
        resource.distrust()
        return True

    async def admit(self) -> None:
        began = time.monotonic()
        while doubtful := next((lock for lock in self._held.values() if not lock.certain), None):
            if doubtful.lost:
                raise NotApplied(f"the lock on {doubtful.name} was lost, so another run may be at work; run it again")
            if time.monotonic() - began > self._settings.lock_timeout:
                raise NotApplied(f"the Prefect server no longer renews the lock on {doubtful.name}; run it again")
            self._announce(f"Writes are held back until the Prefect server renews the lock on {doubtful.name}.")
            await asyncio.sleep(_PAUSE_FOR_RENEWAL)

    async def _take(self, lock: Lock, seconds: float, later_locks: Sequence[Lock] = ()) -> None:
        name = lock.name
        deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
        while True:
            asked_to_wait = 0.0
            try:
                if await lock.take():
                    self._held[name] = lock
                    return
                # A killed run leaves all its locks behind. Their leases are outwaited together, not one after another.
                for later in later_locks:
                    await later.watch()
                # A holder that shows no sign of life is outwaited, or a short deadline would never clear its lock.
                obstacle, is_real = "another run holds it", lock.holder_is_alive
            except TransientError as error:
                obstacle, is_real = str(error), True
                asked_to_wait = seconds_asked(error.retry_after)
                for each in (lock, *later_locks):
                    each.restart_count()
            if is_real and time.monotonic() + asked_to_wait > deadline:
                raise NotApplied(
                    f"gave up after {seconds:g} s of waiting for the lock on {name}: {obstacle}; "
                    "run it again later, or raise VMFLOW_LOCK_TIMEOUT"
                )
            self._announce(f"Waiting for the lock on {name}: {obstacle}.")
            await asyncio.sleep(max(pause, asked_to_wait))
            pause = min(pause * 1.5, lock.longest_pause)

    async def release(self) -> None:
        held, self._held = self._held, {}
        await asyncio.shield(asyncio.gather(*map(self._release_one, held.values())))

    async def _release_one(self, lock: Lock) -> None:
        try:
            await lock.release()
        except PlatformError as error:
            self._announce(f"The lock on {lock.name} is left to expire: {error}.")
