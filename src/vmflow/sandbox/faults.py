"""The faults that the proxy can inject, and the rules that say when."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Self
from urllib.parse import parse_qs


@dataclass(frozen=True)
class Reply:
    """Answer in the server's place. With `forward`, the server handles the request first and its answer is lost."""

    status: int
    body: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    forward: bool = False

    @classmethod
    def html(cls, status: int = 502) -> Self:
        """The page of a load balancer or a login portal."""
        page = f"<html><body><h1>{status} {HTTPStatus(status).phrase}</h1></body></html>"
        return cls(status, page, {"Content-Type": "text/html"})

    @classmethod
    def kubernetes(cls, status: int, message: str = "", retry_after: int | None = None) -> Self:
        """A Status object, such as the API server sends."""
        phrase = HTTPStatus(status).phrase
        reason = {422: "Invalid", 500: "InternalError", 504: "Timeout"}.get(status, phrase.replace(" ", ""))
        headers = {"Content-Type": "application/json"}
        if retry_after is not None:
            headers["Retry-After"] = str(retry_after)
        return cls(status, json.dumps(failure(status, reason, message or phrase)), headers)


@dataclass(frozen=True)
class Reset:
    """Reset the connection with no answer. With `forward`, the server handles the request first."""

    forward: bool = False


@dataclass(frozen=True)
class Hang:
    """Never answer. With `forward`, the server handles the request first."""

    forward: bool = False


@dataclass(frozen=True)
class WatchFault:
    """A fault that only watches meet, once `after` events have passed."""

    after: int = 0


class CutWatch(WatchFault):
    """Send half of the next event, then drop the connection."""


class SilenceWatch(WatchFault):
    """Keep the connection open and send nothing more."""


class ExpireWatch(WatchFault):
    """End the stream with the ERROR event of an expired resourceVersion (410)."""


Fault = Reply | Reset | Hang | WatchFault


@dataclass
class Request:
    """An entry of the proxy's log. `status` is what the client was told, if anything."""

    method: str
    path: str
    query: str
    headers: dict[str, str]  # names in lower case
    body: bytes
    received_at: float  # time.monotonic()
    status: int | None = None
    fault: Fault | None = None
    spoilt: bool = False  # whether a watch lasted long enough to meet its fault

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path

    @property
    def is_watch(self) -> bool:
        return parse_qs(self.query).get("watch", [""])[0].lower() in ("true", "1")

    @property
    def is_dry_run(self) -> bool:
        return "dryRun" in parse_qs(self.query)


@dataclass
class Rule:
    """Applies a fault to `times` matching requests (None: to all), from the `nth`. `hits` counts those so far.

    A dry run stores nothing, so its `method` is "DRY-RUN" here, and a rule for a write passes it by.
    """

    fault: Fault
    method: str | None = None
    path: str | None = None
    when: Callable[[Request], object] | None = None
    nth: int = 1
    times: int | None = 1
    hits: int = 0
    _matches: int = 0

    def could_match(self, request: Request) -> bool:
        return (
            (self.method is None or self.method.upper() == ("DRY-RUN" if request.is_dry_run else request.method))
            and (self.path is None or re.search(self.path, request.path) is not None)
            and (request.is_watch or not isinstance(self.fault, WatchFault))
            and self.hits != self.times
        )

    def count_match(self) -> bool:
        """Count a matching request, and say whether it gets the fault."""
        self._matches += 1
        if self._matches < self.nth or self.hits == self.times:
            return False
        self.hits += 1
        return True


def failure(code: int, reason: str, message: str) -> dict[str, object]:
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
    return {**status, "message": message, "reason": reason, "code": code}
