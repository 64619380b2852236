"""Which earlier steps, near or far, still have work to do. While a step has any, its plan may yet move."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from vmflow.core.target import Target
from vmflow.document.model import Step


@dataclass(frozen=True)
class Upstream:
    """True if any earlier step has work to do. `target in upstream` if one of them changes that object."""

    _busy: int
    _changers: dict[Target, int]

    def __bool__(self) -> bool:
        return bool(self._busy)

    def __contains__(self, target: object) -> bool:
        return isinstance(target, Target) and bool(self._busy & self._changers.get(target, 0))


class Upstreams:
    """Sets of steps are the bits of an integer, since a chain of 10,000 steps would make 50 million set entries."""

    def __init__(self, places: Mapping[str, str]) -> None:
        self._places = places
        self._busy_up_to: dict[str, int] = {}
        self._changers: dict[str, dict[Target, int]] = defaultdict(dict)

    def of(self, step: Step) -> Upstream:
        """Each step that it needs must have been recorded."""
        return Upstream(self._busy_before(step), self._changers[self._places[step.connection]])

    def record(self, step: Step, *, busy: bool, changes: bool) -> None:
        bit = 1 << len(self._busy_up_to) if busy else 0
        self._busy_up_to[step.key] = self._busy_before(step) | bit
        changers = self._changers[self._places[step.connection]]
        for target in filter(None, (step.target, *step.provides)) if changes else ():
            changers[target] = changers.get(target, 0) | bit

    def _busy_before(self, step: Step) -> int:
        busy = 0
        for need in step.needs:
            busy |= self._busy_up_to[need]
        return busy
