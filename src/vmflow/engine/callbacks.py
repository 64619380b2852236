"""Tells a URL of each step's end and of the run's end. docs/safety.md has the format."""

import asyncio
import contextlib
import itertools
import json
from collections import deque
from datetime import UTC, datetime
from typing import Any, Literal

import httpx

from vmflow.core.errors import InvalidInput
from vmflow.core.result import Result, StepResult
from vmflow.core.secrets import HIDDEN, scrub
from vmflow.engine.host import Host
from vmflow.engine.steps.runner import Listener
from vmflow.pipeline.tree import MAX_STEPS

Outcome = Literal["succeeded", "failed", "refused", "not_applied", "cancelled"]

_REQUEST_SECONDS = 3
_FLUSH_SECONDS = 2


class Callbacks(Listener):
    """Events go out one at a time, in order, once each, and beside the work: no step ever waits for the receiver."""

    def __init__(self, url: object, context: object, host: Host) -> None:
        self._url = callback_address(url)
        self._logger = host.logger
        self._common = {"context": context, **host.identity}
        self.pipeline: str | None = None
        self._numbers = itertools.count(1)
        self._queue: deque[dict[str, Any]] = deque(maxlen=MAX_STEPS)
        self._sender: asyncio.Task[None] | None = None
        self._has_warned = False
        self._http = httpx.AsyncClient(
            follow_redirects=False, timeout=None, headers={"Content-Type": "application/json", "User-Agent": "vmflow"}
        )

    def step_ended(self, key: str, result: StepResult) -> None:
        self._queue.append(self._event("step_ended", step=key, result=result.model_dump(mode="json")))
        self._keep_sending()

    async def close(self, outcome: Outcome, message: str | None, result: Result | None, *, dry_run: bool) -> None:
        """The last event holds every step, so it goes out even if those before it have to be dropped."""
        async with contextlib.aclosing(self._http):
            sender = self._keep_sending()
            await asyncio.wait([sender], timeout=_FLUSH_SECONDS)
            if sender.cancel():
                self._warn("is too slow")
            shown = result.model_dump(mode="json") if result else None
            await self._post(self._event("run_ended", outcome=outcome, message=message, dry_run=dry_run, result=shown))

    async def abandon(self) -> None:
        """The run goes on in another process, which will tell of its end."""
        await self._http.aclose()

    def _event(self, name: str, **fields: Any) -> dict[str, Any]:
        heading = {"version": 1, "event": name, "sequence": next(self._numbers), "time": datetime.now(UTC).isoformat()}
        return {**heading, **self._common, "pipeline": self.pipeline, **fields}

    def _keep_sending(self) -> asyncio.Task[None]:
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_all())
        return self._sender

    async def _send_all(self) -> None:
        while self._queue:
            await self._post(self._queue.popleft())

    async def _post(self, event: dict[str, Any]) -> None:
        try:
            async with (
                asyncio.timeout(_REQUEST_SECONDS),
                self._http.stream("POST", self._url, content=json.dumps(event)) as reply,
            ):
                if not reply.is_success:
                    self._warn(f"answered {reply.status_code}")
                # Reading to the end keeps the connection for the next event.
                async for _ in reply.aiter_raw():
                    pass
        except TimeoutError:
            self._warn("is too slow")
        except Exception as error:
            self._warn(f"cannot be reached ({type(error).__name__})")

    def _warn(self, trouble: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            where = scrub(self._url.netloc.decode())
            self._logger.warning("The callback receiver at %s %s, so it may miss events.", where, trouble)


def callback_address(url: object) -> httpx.URL:
    if HIDDEN in str(url):
        raise InvalidInput("workflow_callback: it was masked in the parameters of an earlier run; give it again")
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        if isinstance(url, str) and (parsed := httpx.URL(url.strip())).scheme in ("http", "https") and parsed.host:
            return parsed
    raise InvalidInput("workflow_callback: expected an http or https URL")
