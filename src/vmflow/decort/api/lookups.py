"""Lookups at the same time: one fetch for all who ask for the same, and different ones side by side."""

import asyncio
import copy
import math
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar, cast

from vmflow.core.errors import PlatformError

T = TypeVar("T")
U = TypeVar("U")

ANY_AGE = -math.inf


class Shared(Generic[T]):
    """A value that is fetched on first use, and again for a caller who needs it newer."""

    def __init__(self, fetch: Callable[[], Awaitable[T]]) -> None:
        self._fetch = fetch
        self._turn = asyncio.Lock()
        self._latest: tuple[float, T] | None = None
        self._failure: tuple[float, PlatformError] | None = None

    async def get(self, since: float = ANY_AGE) -> T:
        return (await self.dated(since))[1]

    async def dated(self, since: float = ANY_AGE) -> tuple[float, T]:
        """When the fetch began, which is not before `since` on the monotonic clock, and what it brought."""
        if self._latest and self._latest[0] >= since:
            return self._latest
        asked = time.monotonic()
        async with self._turn:
            if self._latest and self._latest[0] >= since:
                return self._latest
            # Those who queued behind a failure share it, or each in turn would wait for a dead server.
            if self._failure and self._failure[0] >= asked:
                raise copy.copy(self._failure[1])
            began = time.monotonic()
            try:
                self._latest = began, await self._fetch()
            except PlatformError as error:
                self._failure = time.monotonic(), error
                raise
            return self._latest


async def together(first: Awaitable[T], second: Awaitable[U]) -> tuple[T, U]:
    """Both are seen to their end, and if both fail it is always the first whose error is raised."""
    outcomes = await asyncio.gather(first, second, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return cast(tuple[T, U], tuple(outcomes))
