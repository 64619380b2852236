"""The trouble that the status of a pod, a guest or a VM tells of. No I/O.

What is listed here is the harmless. Any other reason counts, whether or not it was known when this was written.
"""

import re
from collections.abc import Iterator

from vmflow.kube.objects import Object, dig, explain, is_terminating, is_up

_UNDER_WAY = re.compile(
    r"pending|creating|initializing|progress|running|complete|scratch|waitfor|^(bound|notfound|ready)$", re.IGNORECASE
)
_BAD_IF_TRUE = re.compile(r".*(Failure|Failed|Error)|ManualRecoveryRequired")
_BAD_IF_FALSE = ("PodScheduled", "Synchronized")
_BAD_STATUS = re.compile(r"Err.*|.*(Error|BackOff)")
_MOST_RESTARTS = 2


def is_trouble(state: Object) -> bool:
    """Of a condition that does not hold, or of a container that does not run."""
    reason = state.get("reason") or ""
    return bool(reason) and (bool(re.search("Err|Fail", reason)) or not _UNDER_WAY.search(reason))


def start_fault(member: Object) -> str | None:
    """Why a pod, a VMI or a VM cannot start. Its owner's status never tells."""
    if is_terminating(member) or is_up(member):
        return None
    status = dig(member, "status.printableStatus", "")
    causes = [
        *bad_conditions(member),
        *_container_faults(member),
        status if _BAD_STATUS.fullmatch(status) else None,
        f"it failed {explain(member['status'])}".strip() if dig(member, "status.phase") == "Failed" else None,
    ]
    return next(filter(None, causes), None)


def bad_conditions(obj: Object | None) -> Iterator[str]:
    for entry in dig(obj, "status.conditions", []):
        kind, status = entry.get("type", ""), entry.get("status")
        is_held_back = entry.get("reason") == "SchedulingGated"  # By a queue, on purpose.
        is_only_slow = kind == "Synchronized" and "DeadlineExceeded" in entry.get("message", "")  # On a busy node.
        if (status == "True" and _BAD_IF_TRUE.fullmatch(kind)) or (
            status == "False" and kind in _BAD_IF_FALSE and not (is_held_back or is_only_slow)
        ):
            yield explain(entry) or kind


def _container_faults(pod: Object) -> Iterator[str]:
    for container in (*dig(pod, "status.initContainerStatuses", []), *dig(pod, "status.containerStatuses", [])):
        if is_trouble(state := dig(container, "state.waiting", {})):
            yield explain(state)
        # Between two back-offs it runs for a moment.
        elif container.get("restartCount", 0) > _MOST_RESTARTS and not container.get("ready"):
            last = explain(dig(container, "lastState.terminated", {}))
            yield f"its container {container.get('name')} keeps ending" + (f": {last}" if last else "")
