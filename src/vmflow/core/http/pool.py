"""The HTTP connections of one session."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Generic, Protocol, TypeVar


class Closable(Protocol):
    async def aclose(self) -> None: ...


ConnectionT = TypeVar("ConnectionT", bound=Closable)


class Pool(Generic[ConnectionT]):
    """Lends each request a connection of its own. httpcore's pool looks through all of them for every request."""

    def __init__(self, connect: Callable[[], ConnectionT]) -> None:
        self._connect = connect
        self._idle: list[ConnectionT] = []
        self._closing = contextlib.AsyncExitStack()

    @contextlib.contextmanager
    def lend(self) -> Iterator[ConnectionT]:
        idle = self._idle
        if idle:
            connection = idle.pop()
        else:
            connection = self._connect()
            self._closing.push_async_callback(connection.aclose)
        try:
            yield connection
        finally:
            idle.append(connection)

    def retire(self) -> None:
        """Lend none of the connections that were made so far again, not even those that are in use now."""
        self._idle = []

    async def aclose(self) -> None:
        await self._closing.aclose()
