"""Which earlier steps, near or far, still have work to do. While a step has any, its plan may yet move."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from vmflow.core.refs import Ref
from vmflow.pipeline.model import Step


@dataclass(frozen=True)
class Upstream:
    """True if any earlier step has work to do. `target in upstream` if one of them changes that object."""

    _busy: int
    _changers: dict[Ref, int]

    def __bool__(self) -> bool:
        return bool(self._busy)

    def __contains__(self, ref: object) -> bool:
        return isinstance(ref, Ref) and bool(self._busy & self._changers.get(ref, 0))


class Upstreams:
    """Sets of steps are the bits of an integer, since a chain of 10,000 steps would make 50 million set entries."""

    def __init__(self, clusters: Mapping[str, str]) -> None:
        self._clusters = clusters
        self._busy_up_to: dict[str, int] = {}
        self._changers: dict[str, dict[Ref, int]] = defaultdict(dict)

    def of(self, step: Step) -> Upstream:
        """Each step that it needs must have been recorded."""
        return Upstream(self._busy_before(step), self._changers[self._clusters[step.connection]])

    def record(self, step: Step, *, busy: bool, changes: bool) -> None:
        bit = 1 << len(self._busy_up_to) if busy else 0
        self._busy_up_to[step.key] = self._busy_before(step) | bit
        changers = self._changers[self._clusters[step.connection]]
        # The steps that work in one guest share a reference only to take turns.
        for ref in filter(None, (step.ref, *step.provides)) if changes and not step.kind.place_options else ():
            changers[ref] = changers.get(ref, 0) | bit

    def _busy_before(self, step: Step) -> int:
        busy = 0
        for need in step.needs:
            busy |= self._busy_up_to[need]
        return busy
