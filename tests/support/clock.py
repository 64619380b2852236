"""Clocks that skip ahead, so that nothing has to sleep until a lease, a token or a wait runs out."""

import asyncio
import contextlib
import time
from unittest import mock

from vmflow.core.waiting import Waiter


class Clock:
    """Takes the place of the `time` module in the modules that it is given."""

    def __init__(self, monkeypatch, *modules):
        self._ahead = 0
        for module in modules:
            monkeypatch.setattr(module, "time", self)

    def advance(self, seconds):
        self._ahead += seconds

    def monotonic(self):
        return time.monotonic() + self._ahead

    def time(self):
        return time.time() + self._ahead


def stalling_soon():
    """A wait that begins in here looks for the cause of a standstill after a moment, and not after seconds."""
    return mock.patch("vmflow.kube.waiting._SECONDS_TO_STALL", 0.3)


@contextlib.contextmanager
def skipping(is_stuck):
    """A step that begins to wait in here skips each pause after a verdict that `is_stuck`. Yields those verdicts.

    Each step has its own clock, and any other verdict has all its time. So a slow machine changes nothing.
    """
    skipped = []

    class Skipping(Waiter):
        ahead = 0

        def _now(self):
            return super()._now() + self.ahead

        async def _ask(self, check, previous):
            self.verdict, answered = await super()._ask(check, previous)
            return self.verdict, answered

        async def _pause(self, seconds, wake):
            if not is_stuck(self.verdict):
                return await super()._pause(seconds, wake)
            skipped.append(self.verdict)
            self.ahead += seconds
            return await asyncio.sleep(0)

    with mock.patch("vmflow.core.resource.Waiter", Skipping), stalling_soon():
        yield skipped


@contextlib.contextmanager
def past_fail_after(cause):
    with skipping(lambda verdict: verdict.state == "fault" and cause in verdict.reason) as skipped:
        yield
    assert skipped, f"no wait had the fault {cause!r}"


@contextlib.contextmanager
def past_the_deadline(reason):
    with skipping(lambda verdict: reason in verdict.reason) as skipped:
        yield
    assert skipped, f"no wait said {reason!r}"


async def gives_up(cause, attempt):
    """The error of a step that a fault outlasts. `attempt` is the call that carries the step out."""
    with past_fail_after(cause):
        error = (await attempt).error
    assert cause in error and "timed out" not in error
    return error


async def times_out(reason, attempt):
    with past_the_deadline(reason):
        error = (await attempt).error
    assert reason in error and "timed out" in error
    return error
