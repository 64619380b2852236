"""What planning hands to an apply."""

from dataclasses import dataclass
from typing import Any, Protocol

from vmflow.core.resource import AnyResource
from vmflow.core.result import Result, StepResult
from vmflow.core.spec import Spec
from vmflow.document.model import Binding, Pipeline, Step


@dataclass
class Planned:
    """What planning found out about one step."""

    result: StepResult
    resource: AnyResource | None = None
    """Set if the step could be planned."""
    refused: bool = False
    """The step is bad input, so the whole run must write nothing."""
    may_move: bool = False
    """An earlier step has work to do, so this one must be planned again when its turn comes."""

    @property
    def is_idle(self) -> bool:
        """It has nothing to write, and nothing to wait for."""
        return self.result.status == "unchanged" and not (self.resource and self.resource.plan.stages)


class PlannedRun(Protocol):
    """The part of a `Run` that an apply works with."""

    pipeline: Pipeline
    planned: dict[str, Planned]

    @property
    def refused(self) -> bool: ...

    def bind(self, step: Step, outputs: dict[str, dict[str, Any]]) -> Binding: ...

    def resource(self, step: Step, spec: Spec) -> AnyResource: ...

    def is_kept(self, step: Step) -> bool: ...

    def summarise(self, results: dict[str, StepResult]) -> Result: ...
