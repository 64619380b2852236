"""The value that the tasks take and return."""

import json
from collections.abc import Mapping
from typing import Any, Protocol, Self

from pydantic import BaseModel, Field, JsonValue, PrivateAttr, SecretStr, ValidationError, field_serializer

from vmflow.core.effects import Effect
from vmflow.core.errors import InvalidInput
from vmflow.core.progress import Progress
from vmflow.core.result import Destination, StepResult
from vmflow.core.secrets import hold
from vmflow.core.spec import Spec, unknown_name
from vmflow.kinds import KINDS, kind_named
from vmflow.pipeline.load import single_step
from vmflow.pipeline.model import Pipeline
from vmflow.pipeline.tree import adopt
from vmflow.pipeline.trust import holds_credential

Step = Mapping[str, object] | Spec
"""As a file writes it, such as `{"kubevirt_dv": {"name": ...}}`, or as a spec."""
Connection = str | Mapping[str, object] | None
"""A block's name, the platform's options, or nothing for the environment."""

_ONE_KIND = 'expected a step with one kind, such as {"kubevirt_dv": {"name": "data", ...}}, or a spec'


class Lender(Protocol):
    """A run of one of vmflow's own flows. It keeps the object, its locks and its approval while the tasks work."""

    def has_work(self, stage: str) -> bool: ...

    async def perform(self, stage: str) -> object:
        """Gives the state in which the task is to end, unless it has done its work."""
        ...


class Resource(BaseModel):
    """One object on its way to what a step asks for. It is plain data, with no client and no credential in it."""

    kind: str
    label: str
    options: dict[str, JsonValue] = Field(default={}, repr=False)
    """With its references to secrets as they were written."""
    connection: str | dict[str, JsonValue] | None = None
    destination: Destination | None = None
    """Where the connection led when it was built. No task goes elsewhere."""
    effects: list[Effect] = Field(default=[], repr=False)
    """What `build` showed that it would destroy, detach or interrupt. No task goes beyond these."""
    progress: Progress | None = Field(default=None, repr=False)
    outcome: StepResult | None = Field(default=None, repr=False)
    _lender: Lender | None = PrivateAttr(default=None)

    def result(self) -> StepResult:
        """The plan after `build`, and the outcome after the last task. In between it is `failed`, as unfinished."""
        if self.outcome is None:
            raise InvalidInput(f"{self.label} has no result yet; call build first")
        return self.outcome

    @classmethod
    def of(cls, step: Step, connection: Connection = None) -> Self:
        """Checked as a file's step is, without the network."""
        kind, options, connection = _parts(step, connection)
        try:
            resource = cls(
                kind=kind,
                label=kind,
                options=_without_key(adopt(options, _reference)),
                connection=plain_connection(connection),
            )
        except ValidationError as error:
            path = ".".join(str(part) for part in error.errors()[0]["loc"][:2])
            raise InvalidInput(f"{path}: expected text, numbers, true, false, lists and mappings") from None
        resource.label = resource.pipeline().name
        return resource

    @classmethod
    def lent(cls, kind: str, label: str, lender: Lender) -> Self:
        resource = cls(kind=kind, label=label)
        resource._lender = lender
        return resource

    @property
    def lender(self) -> Lender | None:
        return self._lender

    def pipeline(self) -> Pipeline:
        pipeline = single_step(self.kind, self.options, self.connection)
        if len(pipeline.steps) != 1:
            raise InvalidInput("definition: a task takes one object; map it over several, or call the flow k8s")
        return pipeline

    def has_work(self, stage: str) -> bool:
        return self._lender.has_work(stage) if self._lender else not self.progress or stage in self.progress.stages_left

    @field_serializer("outcome", when_used="json-unless-none")
    def _without_passwords(self, outcome: StepResult) -> StepResult:
        """Masked, one would come back as text that could be taken for the password."""
        outputs = {name: value for name, value in outcome.outputs.items() if not isinstance(value, SecretStr)}
        return outcome.model_copy(update={"outputs": outputs})


def _parts(step: object, connection: Connection) -> tuple[str, object, Connection]:
    if isinstance(step, Spec):
        if kind := next((name for name in KINDS if isinstance(step, kind_named(name).spec_type)), None):
            return kind, step, connection
    elif isinstance(step, Mapping):
        rest = dict(step)
        if connection and "connection" in rest:
            raise InvalidInput("connection: is given twice, in the step and beside it; keep one")
        connection = rest.pop("connection", connection)
        kinds = [key for key in rest if key in KINDS]
        if len(kinds) == 1 < len(rest):
            others = ", ".join(str(key) for key in rest if key not in kinds)
            raise InvalidInput(f"{others}: only a pipeline takes this; a task takes a kind and a connection")
        if len(rest) == 1:
            [(kind, options)] = rest.items()
            if not kinds:
                raise InvalidInput(unknown_name(f"kind {kind}", kind, KINDS))
            return kind, options, connection
    raise InvalidInput(_ONE_KIND)


def _reference(secret: str) -> str:
    return f"${{{{ secrets.{hold(secret)} }}}}"


def _without_key(options: Any) -> Any:
    """A private key that was given in clear stays in this process too."""
    if not isinstance(options, dict):
        return options
    return {
        key: _reference(value)
        if key.lower() == "private_key" and isinstance(value, str) and "${{" not in value
        else _without_key(value)
        if key.lower() == "ssh"
        else value
        for key, value in options.items()
    }


def plain_connection(connection: Connection) -> str | dict[str, JsonValue] | None:
    """A credential that was given in clear stays in this process, and the resource only refers to it."""

    def referred(option: str, value: JsonValue) -> JsonValue:
        if not holds_credential(option.lower(), value) or "${{" in str(value):
            return value
        if isinstance(value, dict) and option.lower() != "kubeconfig":
            return {name: _reference(str(each)) for name, each in value.items()}
        return _reference(value if isinstance(value, str) else json.dumps(value))

    given = adopt(connection, _reference)
    return {option: referred(option, value) for option, value in given.items()} if isinstance(given, dict) else given
