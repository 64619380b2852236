"""What planning hands to an apply."""

from dataclasses import dataclass
from typing import Any, Protocol

from vmflow.core.escapes import one_line
from vmflow.core.gate import Approval
from vmflow.core.resource import AnyResource, Session
from vmflow.core.result import Result, StepResult
from vmflow.core.secrets import scrub
from vmflow.core.spec import Spec
from vmflow.pipeline.model import Binding, Pipeline, Step


@dataclass
class Planned:
    """What planning found out about one step."""

    result: StepResult
    resource: AnyResource | None = None
    """Set if the step could be planned."""
    refused: bool = False
    """The step is bad input, so the whole run must write nothing."""
    lacks_dependency: bool = False
    """It is refused only because it names something that does not exist."""
    may_move: bool = False
    """An earlier step has work to do, so this one must be planned again when its turn comes."""
    is_tentative: bool = False
    """What it will do is known only after the earlier steps have been applied."""
    cannot_run: bool = False
    """It lacks consent, or is refused or malformed, and no earlier step will change that."""
    held_for: str | None = None
    """The step that cannot run, and on whose behalf this one would stop or delete something."""

    @property
    def is_idle(self) -> bool:
        """It has nothing to write, and nothing to wait for."""
        return self.result.status == "unchanged" and not (self.resource and self.resource.plan.stages)

    @property
    def writes(self) -> bool:
        return self.result.status == "changed" or bool(self.resource and self.resource.writes)

    @property
    def why_hopeless(self) -> str | None:
        resource = self.resource
        if not (resource and resource.plan.blocked) or resource.gate.missing_consent or self.result.error:
            return None
        return one_line(scrub(resource.plan.blocked)) if self.cannot_run or not self.may_move else None

    @property
    def updates_marks(self) -> bool:
        return bool(self.resource and self.resource.plan.updates_marks)


class PlannedRun(Protocol):
    """The part of a `Run` that an apply works with."""

    pipeline: Pipeline
    planned: dict[str, Planned]
    descriptions: dict[str, str]
    sessions: dict[str, Session]

    @property
    def clusters(self) -> dict[str, str]: ...

    @property
    def refused(self) -> bool: ...

    def bind(self, step: Step, outputs: dict[str, dict[str, Any]]) -> Binding: ...

    def resource(self, step: Step, spec: Spec) -> AnyResource: ...

    def approval(self, step: Step) -> Approval | None: ...

    def summarise(self, results: dict[str, StepResult]) -> Result: ...
