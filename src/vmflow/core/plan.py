"""What a step will do."""

from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple, Self

from vmflow.core.effects import Effect
from vmflow.core.result import Action, Change, Pending
from vmflow.core.secrets import scrub
from vmflow.core.waiting import Verdict


class Demand(NamedTuple):
    """What a plan takes of one quota, and what was free before the run."""

    quota: str
    amount: float
    free: float
    unit: str = ""
    unit_size: int = 1

    def refusal(self, taken_by_others: float) -> str | None:
        if self.amount + taken_by_others <= self.free:
            return None
        amount, left = (
            f"{max(each, 0) / self.unit_size:.4g}{self.unit}" for each in (self.amount, self.free - taken_by_others)
        )
        others = " after the run's other steps" * bool(taken_by_others)
        return f"exceeded quota {self.quota}: it needs at least {amount}, and {left} is left{others}"


@dataclass(kw_only=True)
class Plan:
    action: Action = "none"
    changes: list[Change] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    """The stages that have work to do. With no action, these are waits for what an earlier run left unready."""
    notes: list[str] = field(default_factory=list)
    outcome_notes: list[str] = field(default_factory=list)
    """Notes that are true only if the plan is carried out. A step that fails leaves them out."""
    pending: list[Pending] = field(default_factory=list)
    """What will not be in effect, though the plan is carried out."""
    demands: list[Demand] = field(default_factory=list)
    verdict: Verdict | None = None
    """How the object stands, where that is worth a note. What a later wait finds takes its place."""
    needs_restart: bool = False
    leaves_restart_pending: bool = False
    matches_nothing: bool = False
    """Its selector has found no object."""
    effects: list[Effect] = field(default_factory=list)
    """What its writes destroy, detach or interrupt. The gate fills this in from the writes, and no planner does."""
    without_consent: str | None = None
    """What to say if consent is missing, where the planner knows a better remedy than the gate."""
    blocked: str | None = None
    """Why it cannot be carried out, as a sentence. A plan shows it; an apply fails the step before it writes."""
    undecided: list[str] = field(default_factory=list)
    """The entries that the file leaves out, and that this pipeline did not write."""
    updates_marks: bool = False
    """vmflow's own marks on the object are behind. That is no difference, and an apply puts it right."""
    locks: list[str] = field(default_factory=list)
    """What must not be written to by two runs at once, beyond the pipeline itself."""

    @property
    def loses_data(self) -> bool:
        return any(effect.loses_data for effect in self.effects)

    @property
    def restarts(self) -> bool:
        return not self.blocked and any(effect.consent == "allow_restart" for effect in self.effects)

    def shown(self) -> "Plan":
        """What the report needs. A kind's own fields hold manifests, and so may hold secrets."""
        plan = Plan(**{each.name: getattr(self, each.name) for each in fields(Plan)})
        return replace(plan, notes=[*map(scrub, plan.notes)], outcome_notes=[*map(scrub, plan.outcome_notes)])

    def without_work(self, why: str) -> Self:
        """The plan of a step that leaves its object alone after all."""
        return replace(
            self,
            action="none",
            changes=[],
            stages=[],
            notes=[why],
            outcome_notes=[],
            pending=[],
            demands=[],
            effects=[],
            needs_restart=False,
            blocked=None,
            updates_marks=False,
        )
