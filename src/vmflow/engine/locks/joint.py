"""A lock that several steps hold together, though no engine runs them."""

import asyncio
from collections.abc import Callable

from vmflow.engine.locks.lock import Lock


class JointLock(Lock):
    """The first to ask takes it, and the last to finish releases it."""

    def __init__(self, name: str, new_lock: Callable[[str], Lock]) -> None:
        super().__init__(name)
        self._new_lock = new_lock
        self._lock = new_lock(name)
        self._holders = 0
        self._changing = asyncio.Lock()

    @property
    def certain(self) -> bool:
        self.lost = self._lock.lost
        return self._lock.certain

    async def take(self) -> bool:
        async with self._changing:
            is_held = self._holders > 0 or await self._lock.take()
            self._holders += is_held
        self.holder_is_alive, self.longest_pause = self._lock.holder_is_alive, self._lock.longest_pause
        return is_held

    async def release(self) -> None:
        async with self._changing:
            self._holders -= 1
            if not self._holders:
                released, self._lock = self._lock, self._new_lock(self.name)
                await released.release()
