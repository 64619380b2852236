"""Sending a guarded write again."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from vmflow.core.errors import PlatformError
from vmflow.core.retry import request_delay, retry

T = TypeVar("T")

_MOST_CONFLICTS = 8


async def retry_conflicts(attempt: Callable[[], Awaitable[T]], *, unless: type[Exception] | tuple[()] = ()) -> T:
    """For a write that is guarded by a version. Each attempt must look at the object again."""
    return await retry(
        attempt,
        on=PlatformError,
        when=lambda error: error.status == 409 and not isinstance(error, unless),
        delay=lambda _, pauses: request_delay(0) * pauses,
        attempts=_MOST_CONFLICTS,
    )
