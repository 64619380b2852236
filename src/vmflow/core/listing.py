"""What exists on a platform, whether or not a step names it. Prune, expiry, status and export begin here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import Any, NamedTuple

from vmflow.core.refs import Ref

_LONGEST_LIFE = 1000 * 365 * 86400  # A date ends with the year 9999.


class Layer(IntEnum):
    """The order in which things are removed."""

    GUESTS = 0
    PARTS = 1
    """What guests use, such as disks, networks and Secrets."""
    SCOPES = 2
    """What holds the rest: a namespace, a resource group, and whatever else belongs to no namespace."""


class Mark(NamedTuple):
    pipeline: str
    expires_after: int | None = None
    """In seconds."""
    since: int | None = None
    """When its life last began anew, as a Unix time. Unset in the marks of 0.1.0, which count from creation."""


@dataclass(frozen=True)
class Search:
    scopes: frozenset[Ref] | None
    """The namespaces, resource groups and accounts to look in. None is everywhere."""
    only_marked: bool = False
    pipeline: str | None = None
    """With `only_marked`: a platform that can may leave out what other pipelines have marked."""

    @property
    def must_see_all(self) -> bool:
        """Otherwise it looks for one pipeline's orphans, and one that it misses is merely left alone."""
        return self.pipeline is None


@dataclass(frozen=True, kw_only=True)
class LiveObject:
    kind: str
    description: str
    refs: Sequence[Ref]
    """Every way in which a step could name it. The first is the one to show."""
    address: Mapping[str, Any]
    """The options that name this very object."""
    layer: Layer
    mark: Mark | None
    manager: str | None
    """Whose it is in spite of any mark: a controller's, or another tool's."""
    created: datetime | None
    state: str
    is_ready: bool
    addresses: Sequence[str] = ()
    members: Sequence["LiveObject"] | None = None
    """The guests of a set."""
    labels: Mapping[str, str] = field(default_factory=dict)
    holds: Sequence[Ref] = ()
    """The disks that no other VM can have while this one has them."""
    mark_can_change: bool = True
    is_incidental: bool = False
    """It is of interest only if something else that was found uses it."""
    is_derived: bool = False
    """A controller made it from another object."""
    record: Any = field(default=None, repr=False)
    """What the platform said, for its kind to read."""

    def belongs_to(self, pipeline: str) -> bool:
        return self.mark is not None and self.mark.pipeline == pipeline and self.manager is None


class Private(NamedTuple):
    """In exported options: a secret, which the file refers to and does not hold."""

    name: str
    value: str


class Link(NamedTuple):
    """In exported options: an output of the step that exports `ref`, or else `value`."""

    ref: Ref
    output: str
    value: Any


def expires_at(objects: Iterable[LiveObject]) -> datetime | None:
    """Of the objects of one pipeline. Where their marks differ, the latest beginning and the longest life count."""
    objects = list(objects)
    # An apply cannot bring every mark up to date, and one that it cannot must not overrule the others.
    marks = [each.mark for each in objects if each.mark_can_change] or [each.mark for each in objects]
    lifetimes = [mark.expires_after if mark else None for mark in marks]
    renewals = (datetime.fromtimestamp(each.mark.since, UTC) for each in objects if each.mark and each.mark.since)
    latest = max([*renewals, *(each.created for each in objects if each.created)], default=None)
    return None if latest is None or None in lifetimes else end_of_life(latest, max(filter(None, lifetimes)))


def end_of_life(beginning: datetime, seconds: int) -> datetime:
    return beginning + timedelta(seconds=min(seconds, _LONGEST_LIFE))
