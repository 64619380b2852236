"""What a lock can do, and the name that it is stored under."""

import hashlib
import re
from abc import ABC, abstractmethod


def stored_name(name: str) -> str:
    """Fit for a limit and for a file. The digest keeps apart the names that differ only in what is cut."""
    readable = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-")[:100]
    return f"vmflow-{readable}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:10]}"


class Lock(ABC):
    holder_is_alive = True
    """After `take` has failed: whether that holder is known to be at work."""
    longest_pause = 0.5
    """Seconds between two tries of a run that has been waiting for a while."""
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

    def restart_count(self) -> None:
        """The server was away. The holder could not renew either, so that time does not count against it."""
        return

    @property
    def certain(self) -> bool:
        """Whether no other run can have it now."""
        return True
