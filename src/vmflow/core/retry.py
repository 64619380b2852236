"""How often, and how soon, something that can pass is tried again."""

import asyncio
import math
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Exception)

DEFAULT_RETRIES = 3
RETRY_DELAYS = (1.0, 2.0, 4.0, 8.0, 15.0)
"""Seconds before each new attempt at a stage. The last one repeats."""
JITTER = 0.3


def jittered(seconds: float) -> float:
    return seconds * random.uniform(1 - JITTER, 1 + JITTER)


def stage_delay(attempt: int) -> float:
    return jittered(RETRY_DELAYS[min(attempt, len(RETRY_DELAYS) - 1)])


def request_delay(attempt: int, retry_after: str | None = None) -> float:
    """Seconds before a request is sent again. The server's `Retry-After` is a minimum."""
    back_off = jittered(min(0.2 * 2 ** min(attempt, 8), 4.0))
    return back_off + seconds_asked(retry_after)


def seconds_asked(retry_after: str | None) -> float:
    return min(int(retry_after), 60) if retry_after and retry_after.isdecimal() else 0


async def retry(
    call: Callable[[], Awaitable[T]],
    *,
    on: type[E],
    delay: Callable[[E, int], float],
    when: Callable[[E], bool] = lambda _: True,
    attempts: float = math.inf,
) -> T:
    """Call until it succeeds, fails otherwise than `on` and `when` say, or has been called `attempts` times.

    `delay` gets the error and the number of earlier pauses, and returns the seconds to pause for.
    """
    pauses = 0
    while True:
        try:
            return await call()
        except on as error:
            if pauses + 1 >= attempts or not when(error):
                raise
            seconds = delay(error, pauses)
        await asyncio.sleep(seconds)
        pauses += 1
