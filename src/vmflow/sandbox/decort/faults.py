"""Faults on demand."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(kw_only=True)
class Fault:
    """Strikes the calls to `path`, or the writes from `nth_write` on, or with neither every call but the logins."""

    path: str | None = None  # "compute/start"; the logins are "oauth/access_token" and "user/authenticate"
    nth_write: int | None = None  # from 1, counted from when the fault is added
    times: int | None = 1  # None is for ever
    when: Literal["before", "after"] = "before"  # the call takes effect only with "after"
    status: int | None = None
    body: str = "simulated fault"
    hang: float = 0  # seconds without an answer; then `status`, or else a dropped connection
    drop: bool = False
    hide: float = 0  # seconds for which what the call created is left out of listings
    struck: int = field(default=0, init=False)
    writes_seen: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if self.when not in ("before", "after"):
            raise ValueError(f"when must be 'before' or 'after', not {self.when!r}")
        if not (self.breaks_reply or self.hide):
            raise ValueError("a fault needs one of status, hang, drop or hide")
        if self.hide:
            self.when = "after"  # there is nothing to hide otherwise

    @property
    def breaks_reply(self) -> bool:
        return bool(self.status or self.hang or self.drop)

    def wants(self, path: str, write: bool, login: bool) -> bool:
        if self.path != path and (self.path is not None or login):
            return False
        self.writes_seen += write
        if self.nth_write is not None and not (write and self.writes_seen >= self.nth_write):
            return False
        return self.times is None or self.struck < self.times


def pick(faults: list[Fault], path: str, write: bool, login: bool) -> Fault | None:
    """The oldest fault that wants this call. All are asked, so that each keeps its count of writes."""
    wanting = [fault for fault in faults if fault.wants(path, write, login)]
    if not wanting:
        return None
    wanting[0].struck += 1
    return wanting[0]
