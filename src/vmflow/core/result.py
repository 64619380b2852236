"""What a run returns. A plan has the same form. The JSON is a stable format: fields are only ever added."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    field_serializer,
    model_serializer,
)

from vmflow.core.secrets import HIDDEN, holds_secret, scrub_tree

Action = Literal["create", "update", "replace", "delete", "none"]
Status = Literal["changed", "unchanged", "failed", "skipped"]
EffectType = Literal["deletes", "destroys_data", "detaches_disk", "detaches_network", "takes_disk", "interrupts_guest"]

KNOWN_AFTER_APPLY = "(known after apply)"


class Change(BaseModel):
    """One field that differs. In JSON, `before` is `from` and `after` is `to`."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    field: str
    before: Any = Field(default=None, alias="from")
    after: Any = Field(default=None, alias="to")
    parts: tuple[str, ...] = ()
    """Which parts of a hidden value differ. The JSON has it only then."""

    @property
    def to(self) -> Any:
        return self.after

    @property
    def from_(self) -> Any:
        return self.before

    @model_serializer(mode="wrap")
    def _without_empty_parts(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialize(self).items() if key != "parts" or value}


def change(field: str, before: Any, after: Any, parts: Iterable[str] = ()) -> Change:
    """A `Change` that is safe to show."""
    if holds_secret(after):
        before, after = before and HIDDEN, after if isinstance(after, dict | list) else HIDDEN
    shown = {"field": field, "from": before, "to": after, "parts": list(parts)}
    return Change.model_validate({key: scrub_tree(value) for key, value in shown.items()})


class ShownEffect(BaseModel):
    """One thing that a plan would destroy, detach or interrupt, or that a run did."""

    type: EffectType
    target: str
    detail: str | None = None


class Pending(BaseModel):
    """Something that was asked for, and is not in effect."""

    model_config = ConfigDict(frozen=True)

    reason: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.reason}; {self.remedy}"


class Destination(BaseModel):
    """Where a connection leads."""

    platform: str
    address: str | None = None
    """None if the connection could not be resolved."""
    context: str | None = None


class StepResult(BaseModel):
    kind: str
    status: Status
    action: Action = "none"
    changes: list[Change] = []
    outputs: dict[str, Any] = {}
    """A password is a `SecretStr`. `object`, the live object, is for Python callers and stays out of the JSON."""
    notes: list[str] = []
    error: str | None = None
    seconds: float = 0.0
    needs_restart: bool = False
    loses_data: bool = False
    target: str | None = None
    """The step's object, such as `VirtualMachine vms/db`. None while it is not known."""
    effects: list[ShownEffect] = []
    pending: list[Pending] = []
    """In a plan: what will still not be in effect once it has been applied."""
    interrupted: bool = False
    """Its status is `failed` only because the run was cancelled."""

    @field_serializer("outputs", when_used="json")
    def _shown_outputs(self, outputs: dict[str, Any], info: SerializationInfo) -> dict[str, Any]:
        def shown(value: Any) -> Any:
            if isinstance(value, SecretStr):
                return value.get_secret_value() if info.context == "show secrets" else HIDDEN
            return scrub_tree(value)

        return {name: shown(value) for name, value in outputs.items() if name != "object"}


class Result(BaseModel):
    version: Literal[1] = 1
    pipeline: str
    ok: bool
    changed: bool
    outputs: dict[str, Any] = {}
    """The pipeline's own. One that has no value is None."""
    steps: dict[str, StepResult]
    connections: dict[str, Destination] = {}
    orphans: list[str] = []
    """The objects that the pipeline owns and its file no longer names."""
    warnings: list[str] = []
    expires_at: datetime | None = None
    """When the pipeline expires, if nothing is applied after this run."""
    commit: str | None = None
    """The git commit that a published pipeline was read from."""

    @field_serializer("outputs", when_used="json")
    def _shown_outputs(self, outputs: dict[str, Any], info: SerializationInfo) -> dict[str, Any]:
        return outputs if info.context == "show secrets" else dict(scrub_tree(outputs))

    @property
    def pending(self) -> list[str]:
        """The steps that have something pending."""
        return [key for key, step in self.steps.items() if step.pending]

    def to_json(self, *, show_secrets: bool = False) -> str:
        document = self.model_dump(mode="json", context="show secrets" if show_secrets else None)
        return json.dumps(document, ensure_ascii=False)
