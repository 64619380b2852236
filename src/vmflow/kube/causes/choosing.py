"""Of all that an object and those that serve it report, the most specific that still holds. No I/O.

An event is never taken back, so it counts only while nothing later shows that things have moved on.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vmflow.kube.causes.statuses import start_fault
from vmflow.kube.objects import (
    CLAIMS,
    PODS,
    Object,
    annotations_of,
    dig,
    explain,
    has_ended,
    is_terminating,
    is_up,
    name_of,
    uid_of,
)

TWICE, REPEATEDLY, NEVER = 2, 3, math.inf

# These come again with every retry, and say nothing of how it went.
_ATTEMPTS = {"ExternalProvisioning", "Provisioning", "ExternalExpanding", "Resizing", "Pending", "Pulling"}
_BINDING = {"ProvisioningFailed", "FailedBinding"}
_LOST_RACES = ("the object has been modified", "already exists")


@dataclass(frozen=True)
class Related:
    """Something that a wait is for."""

    objects: Sequence[Object]
    """The outermost first. What serves them is found from these."""
    fault_if_warned: float = TWICE
    """How often a warning about them must have come to be a fault. A lasting cause is warned of again."""
    outlived: tuple[str, ...] = ()
    """Parts of the reasons that are known to hold no longer."""
    progress: object = None
    """Changes as it moves on."""
    label: str = ""


class Cause(NamedTuple):
    is_fault: bool
    """Otherwise it is only worth quoting."""
    rank: tuple[object, ...]
    about: str
    text: str


def best_cause(related: Related, family: Sequence[Object], events: Sequence[Object]) -> Cause | None:
    """`family` is the related objects, and then what serves them, ever more specific."""
    return max(_causes(related, family, events), default=None)


def _causes(related: Related, family: Sequence[Object], events: Sequence[Object]) -> Iterator[Cause]:
    moved_on, is_leaving = _last_progress(family, events), any(map(is_terminating, related.objects))
    for depth, obj in enumerate(family):
        is_own, is_pod = depth < len(related.objects), obj["kind"] == PODS.kind
        if is_pod and (is_up(obj) or has_ended(obj)):
            continue
        about = "" if is_own else f"{obj['kind']} {name_of(obj)}: "
        # A pod that waits for a claim knows less than the claim.
        place = (obj["kind"] == CLAIMS.kind and dig(obj, "status.phase") != "Bound", depth)
        if not is_own and (trouble := start_fault(obj)):
            yield Cause(not is_leaving, (*place, math.inf, ("", 0)), about, trouble)
        needed = related.fault_if_warned
        if is_leaving or is_terminating(obj):
            needed = NEVER
        elif is_pod:
            needed = NEVER if dig(obj, "status.phase") == "Running" else TWICE
        for event in events:
            is_about_it = dig(event, "involvedObject.uid") == uid_of(obj)
            if is_about_it and _moment(event) >= moved_on and _is_warning(event, obj, related):
                count = times_seen(event)
                yield Cause(count >= needed, (*place, min(count, REPEATEDLY), _moment(event)), about, explain(event))


def times_seen(event: Object) -> int:
    return int(event.get("count") or dig(event, "series.count", 1))


def _is_warning(event: Object, obj: Object, related: Related) -> bool:
    reason, message = event.get("reason", ""), event.get("message", "")
    return not (
        event.get("type") == "Normal"
        or reason in _ATTEMPTS
        or any(each in message for each in _LOST_RACES)
        or message == annotations_of(obj).get("cdi.kubevirt.io/cloneFallbackReason")
        or (reason in _BINDING and dig(obj, "status.phase") == "Bound")
        or any(part in reason for part in related.outlived)
    )


def _last_progress(family: Sequence[Object], events: Sequence[Object]) -> tuple[str, int]:
    conditions = (entry for obj in family for entry in dig(obj, "status.conditions", []))
    achieved = [(entry.get("lastTransitionTime") or "", 0) for entry in conditions if entry.get("status") == "True"]
    triggers = [
        _moment(event)
        for event in events
        if event.get("type") == "Normal" and event.get("reason") not in _ATTEMPTS and times_seen(event) == 1
    ]
    return max([*achieved, *triggers], default=("", 0))


def _moment(event: Object) -> tuple[str, int]:
    """Times are in whole seconds, so the version orders the events of one second."""
    time = dig(event, "series.lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime") or ""
    version = dig(event, "metadata.resourceVersion", "")
    return f"{time[:19]}Z", int(version) if version.isdecimal() else 0
