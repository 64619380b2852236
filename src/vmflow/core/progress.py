"""How far a step has got, as plain data: all that another process needs in order to take up its next stage."""

from dataclasses import dataclass, field

from pydantic import JsonValue

from vmflow.core.effects import Effect
from vmflow.core.plan import Plan
from vmflow.core.waiting import Verdict


@dataclass(kw_only=True)
class Memory:
    """What a kind's later stages must know, and cannot observe. A kind adds fields; none may hold a credential."""


@dataclass(kw_only=True)
class Progress:
    plan: Plan
    """The last from before the first write, without the manifests and calls that a kind adds."""
    stages_left: list[str]
    last_done: str | None = None
    has_begun: bool = False
    wrote: bool = False
    uids: list[str] = field(default_factory=list)
    """The UIDs or ids that the object had when the last stage ended."""
    happened: list[Effect] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    verdict: Verdict | None = None
    seconds: float = 0
    seconds_waited: float = 0
    """Of the step's deadline. What a flow does between two stages does not count."""
    memory: JsonValue = None
