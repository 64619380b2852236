"""The one wait loop: a deadline that nothing resets, and a grace period for faults that can clear."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from vmflow.core.errors import NotReady, TransientError, WaitTimeout


@dataclass(frozen=True)
class Verdict:
    """What a readiness function makes of an observation."""

    state: Literal["ready", "waiting", "fault", "failed"]
    """A `fault` can clear by itself; `failed` cannot."""
    reason: str = ""
    progress: float | None = None
    """Percent done, where the platform tells."""
    has_lasted: float = field(default=0, compare=False)
    """Seconds for which a fault had held before it was found."""
    remedy: str = ""
    """With one, what the reason tells of is pending. A fault that has one ends the wait as that, and not in red."""
    ask_again: float | None = field(default=None, compare=False)
    """Seconds until the next look, where no watch will tell of a change."""

    @property
    def ready(self) -> bool:
        return self.state == "ready"


READY = Verdict("ready")


def waiting(reason: str, progress: float | None = None) -> Verdict:
    return Verdict("waiting", reason, progress)


def fault(reason: str) -> Verdict:
    return Verdict("fault", reason)


def failed(reason: str) -> Verdict:
    return Verdict("failed", reason)


class Waiter:
    """Serves all the waits of one resource. Its clock starts with the first."""

    def __init__(
        self, subject: str, timeout: float, fail_after: float, report: Callable[[Verdict], None], spent: float = 0
    ) -> None:
        self._subject = subject
        self.timeout = timeout
        self._fail_after = fail_after
        self._report = report
        self._deadline = self._now() + timeout - spent

    @property
    def spent(self) -> float:
        return self.timeout - (self._deadline - self._now())

    async def until(
        self,
        check: Callable[[], Awaitable[Verdict]],
        *,
        changed: asyncio.Event | None = None,
        poll_seconds: float = 1.0,
    ) -> Verdict:
        """Call `check` whenever `changed` is set, or else every `poll_seconds`, until it says ready."""
        wake = changed or asyncio.Event()
        verdict = waiting("no answer yet")
        fault_began: float | None = None
        last_fault = ""
        while True:
            wake.clear()
            previous = verdict
            verdict, answered = await self._ask(check, previous)
            now = self._now()
            if verdict.ready:
                return verdict
            if verdict.state == "failed":
                reason = _with_earlier(verdict.reason, last_fault)
                raise NotReady(f"{self._subject}: {reason}", reason)
            if verdict != previous:
                self._report(verdict)

            next_look = self._deadline if changed and answered else min(self._deadline, now + poll_seconds)
            next_look = min(next_look, now + verdict.ask_again) if verdict.ask_again else next_look
            if verdict.state == "fault":
                fault_began, last_fault = fault_began or now - verdict.has_lasted, verdict.reason
                if verdict.remedy and (now - fault_began >= self._fail_after or now >= self._deadline):
                    return replace(verdict, state="ready")
                if now - fault_began >= self._fail_after:
                    reason = f"{verdict.reason} (for {now - fault_began:.0f} s)"
                    raise NotReady(f"{self._subject}: {reason}", reason)
                next_look = min(next_look, fault_began + self._fail_after)
            elif answered:
                fault_began = None
            if now >= self._deadline:
                reason = _with_earlier(verdict.reason, last_fault)
                raise WaitTimeout(f"{self._subject}: timed out after {self.timeout:g} s: {reason}", reason)
            await self._pause(next_look - now, wake)

    def _now(self) -> float:
        return time.monotonic()

    async def _pause(self, seconds: float, wake: asyncio.Event) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await wake.wait()

    async def _ask(self, check: Callable[[], Awaitable[Verdict]], previous: Verdict) -> tuple[Verdict, bool]:
        try:
            # The look at the deadline itself gets a moment, so that what has just become ready counts.
            async with asyncio.timeout(max(self._deadline - self._now(), 2.0)):
                return await check(), True
        except TimeoutError:
            return previous, False
        except TransientError as error:
            return waiting(str(error)), False


def _with_earlier(reason: str, last_fault: str) -> str:
    """The last word is often less telling than the cause that led to it."""
    return reason if last_fault in reason else f"{reason}; before that: {last_fault}"
