"""What a step is about, and what it will do."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vmflow.core.result import Action, Change
from vmflow.core.waiting import Verdict

Role = Literal["mount", "clone", "scale", "need"]
"""What one step wants of another's object. `need` is any other dependency."""


class Target(NamedTuple):
    """An object's identity on one connection, as far as a spec tells it. Equal targets are the same object."""

    type: str
    scope: str
    name: str

    def __str__(self) -> str:
        return f"{self.scope}/{self.name}" if self.scope else self.name


class Use(NamedTuple):
    target: Target
    role: Role


@dataclass(kw_only=True)
class Plan:
    action: Action = "none"
    changes: list[Change] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    """The stages that have work to do. With no action, these are waits for what an earlier run left unready."""
    notes: list[str] = field(default_factory=list)
    verdict: Verdict | None = None
    """How the object stands, where that is worth a note. What a later wait finds takes its place."""
    needs_restart: bool = False
    loses_data: bool = False
    blocked: str | None = None
    """The consent that is missing, as a sentence. A plan shows it; an apply fails the step before it writes."""
    locks: list[str] = field(default_factory=list)
    """What must not be written to by two runs at once, beyond the pipeline itself."""
