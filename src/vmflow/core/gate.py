"""The one gate that every destructive write passes.

A platform works out the effects of a write from the write itself, so a kind cannot leave one out. The gate judges
them twice: in `review`, for the plan, and in `admit`, against a fresh look just before the write is sent.
"""

from collections.abc import Awaitable, Callable, Collection, Container
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from vmflow.core.effects import Consent, Effect, User
from vmflow.core.errors import ConsentNeeded, NotApplied, TransientError
from vmflow.core.listing import Mark
from vmflow.core.plan import Plan
from vmflow.core.refs import Ref
from vmflow.core.spec import Spec
from vmflow.core.waiting import READY, Verdict, Waiter, failed, fault, waiting

PlanT = TypeVar("PlanT", bound=Plan)

_SECONDS_BETWEEN_LOOKS = 0.2
_MOST_USERS_NAMED = 3
_DOES = {
    "deletes": "deletes",
    "destroys_data": "destroys the data of",
    "detaches_disk": "detaches",
    "interrupts_guest": "interrupts",
}


class Ownership(NamedTuple):
    """Whose an object is. With neither, it bears no mark."""

    is_ours: bool = False
    manager: str | None = None
    expires_after: int | None = None
    """What our own mark says."""


@dataclass(frozen=True)
class Authority:
    """What a run may do on one connection, beyond the consents in each spec."""

    owner: str | None = None
    """The pipeline's name, if its file gives one. What the run creates is marked with it."""
    adopt: bool = False
    is_destroy: bool = False
    managed: Container[Ref] = frozenset()
    """The objects that the run's steps manage."""
    destroyed: set[Ref] = field(default_factory=set)
    """The disks whose data the run has destroyed so far."""
    expires_after: int | None = None
    """Seconds, for the mark."""

    @property
    def mark(self) -> Mark | None:
        return Mark(self.owner, self.expires_after) if self.owner else None


class Approval(NamedTuple):
    """What a person said yes to, for one step."""

    effects: Collection[Effect]
    is_tentative: bool = False
    """The plan said "known after apply", so an earlier step may put a new object under a name that was shown."""
    shown_by: str = "the approved plan"


class PlanOutdated(TransientError):
    """The write would do something that the plan did not say. The step observes and plans again."""

    def __init__(self, message: str) -> None:
        super().__init__(message, 409)


class Gate:
    """Stands before the writes of one step."""

    def __init__(self, authority: Authority, spec: Spec, ref: Ref | None, label: str) -> None:
        self.authority = authority
        self.approved: Approval | None = None
        """None if nobody was asked."""
        self.happened: list[Effect] = []
        self.missing_consent: Consent | None = None
        """What the last plan lacks."""
        self.lacks_prerequisite = False
        self._spec = spec
        self._ref = ref
        self._label = label
        self._plan = Plan()
        self._is_cleaning_up = False

    def review(self, plan: PlanT, effects: list[Effect], ownership: Ownership, expected: Container[Ref]) -> PlanT:
        """The plan with its effects, and with whatever stands in its way. `expected` is what earlier steps change."""
        plan.effects = list(dict.fromkeys(effects))
        self.missing_consent, self.lacks_prerequisite = None, False
        if reason := next(filter(None, map(self._reason_to_keep, effects)), None):
            self._plan = plan = plan.without_work(f"kept: {reason}; --adopt removes it all the same")
            return plan
        if plan.action != "none":
            plan.notes += self._ownership_notes(plan, ownership)
        for effect in plan.effects:
            if users := [user for user in self._users(effect) if user.ref not in expected]:
                plan.notes.append(f"{_in_use(effect, users)}; it is not touched while that lasts")
        if unseen := sorted({each for effect in effects for each in effect.unseen}):
            plan.notes.append(f"not checked, because this login may not read them: {', '.join(unseen)}")
        if refused := next(filter(self._missing_consent, effects), None):
            self.missing_consent = self._missing_consent(refused)
            plan.needs_restart |= self.missing_consent == "allow_restart"
            plan.blocked = self._asking_consent(refused, plan)
        elif lacking := next(filter(None, map(self._lacking, effects)), None):
            plan.blocked, self.lacks_prerequisite = lacking, True
        self._plan = plan
        return plan

    async def admit(
        self, look: Callable[[bool], Awaitable[list[Effect]]], waiter: Callable[[], Waiter]
    ) -> list[Effect]:
        """Return the effects of a write once it may be sent, or raise. `look(True)` must not answer from a cache."""
        effects = await look(True)

        async def check() -> Verdict:
            return self._use_verdict(await look(False))

        while True:
            for effect in effects:
                self._check(effect)
            if self._use_verdict(effects).ready:
                return effects
            await waiter().until(check, poll_seconds=_SECONDS_BETWEEN_LOOKS)
            effects = await look(True)

    def record(self, effects: list[Effect]) -> None:
        """The write was sent, and may have taken effect."""
        if not self._is_cleaning_up:
            self.happened += [effect for effect in dict.fromkeys(effects) if effect not in self.happened]
            self.authority.destroyed.update(each.ref for each in effects if each.ref and each.type == "destroys_data")

    def retract_losses(self) -> None:
        """The write that would have destroyed data was taken back before the platform acted on it."""
        self.happened = [each for each in self.happened if each.type == "interrupts_guest"]

    def begin_clean_up(self, effects: list[Effect]) -> None:
        """From now on it lets through these effects, on what the step has just created, and no others."""
        self._is_cleaning_up, self.approved, self._plan = True, None, Plan(effects=effects)

    def _check(self, effect: Effect) -> None:
        if reason := self._reason_to_keep(effect):
            raise ConsentNeeded(reason) if self._is_cleaning_up else PlanOutdated(f"{self._label}: {reason}")
        if self._is_unplanned(effect):
            raise PlanOutdated(f"{self._label}: it now {_does(effect)}, which its plan did not say")
        if self.approved and self._is_unapproved(effect):
            raise NotApplied(
                f"{self._label}: it now {_does(effect)}, which {self.approved.shown_by} did not say; run it again"
            )
        if self._missing_consent(effect):
            raise ConsentNeeded(f"{self._label}: {self._asking_consent(effect, self._plan)}")
        if lacking := self._lacking(effect):
            raise ConsentNeeded(f"{self._label}: {lacking}")

    def _is_unplanned(self, effect: Effect) -> bool:
        return effect not in self._plan.effects

    def _is_unapproved(self, effect: Effect) -> bool:
        if self.approved is None:
            return False
        if self.approved.is_tentative:
            was_named = any(
                (each.type, each.subject) == (effect.type, effect.subject) for each in self.approved.effects
            )
            return effect.loses_data and not was_named and not self._is_asked_for(effect)
        matters = effect.consent or effect.type != "interrupts_guest"
        return bool(matters and effect not in self.approved.effects)

    def _missing_consent(self, effect: Effect) -> Consent | None:
        if self._is_cleaning_up or self._is_asked_for(effect):
            return None
        if effect.consent == "allow_restart":
            return None if self._spec.may_restart else effect.consent
        needs_it = effect.consent or (effect.manager and not self.authority.adopt)
        return "allow_data_loss" if needs_it and not self._spec.allow_data_loss else None

    def _is_asked_for(self, effect: Effect) -> bool:
        """`state: absent` is consent for that one object. In a destroy, nobody wrote it."""
        is_own = effect.ref is not None and effect.ref == self._ref
        return is_own and self._spec.removes and not self.authority.is_destroy

    def _reason_to_keep(self, effect: Effect) -> str | None:
        is_unasked = self._is_cleaning_up or (self.authority.is_destroy and not self.authority.adopt)
        return f"{effect.subject} is managed by {effect.manager}" if effect.manager and is_unasked else None

    def _lacking(self, effect: Effect) -> str | None:
        return effect.lacking and f"{effect.subject} is kept, since its replacement could not be made: {effect.lacking}"

    def _users(self, effect: Effect) -> list[User]:
        """A replacement has the old name, so what this pipeline has stopped for it finds a disk again."""
        if not effect.is_replaced:
            return list(effect.users)
        return [user for user in effect.users if user.state != "dormant" or user.ref not in self.authority.managed]

    def _use_verdict(self, effects: list[Effect]) -> Verdict:
        verdict = READY
        for effect in effects:
            users = self._users(effect)
            if staying := [user for user in users if user.state != "leaving"]:
                reason = f"{_in_use(effect, staying)}; stop or remove that first"
                return failed(reason) if self._is_cleaning_up else fault(reason)
            if users:
                verdict = waiting(f"{_in_use(effect, users)}, which is on its way out")
        return verdict

    def _asking_consent(self, effect: Effect, plan: Plan) -> str:
        if effect.consent is None:
            return (
                f"it {_does(effect)}, which is managed by {effect.manager}; consent with allow_data_loss, or adopt it"
            )
        return plan.without_consent or f"it {_does(effect)}; consent with {effect.consent}"

    def _ownership_notes(self, plan: Plan, ownership: Ownership) -> list[str]:
        if ownership.manager and self.authority.adopt:
            return [f"adopted from {ownership.manager}"]
        if ownership.manager:
            return [f"it is managed by {ownership.manager}, which may undo this"]
        if self.authority.is_destroy and not ownership.is_ours and plan.action == "delete":
            return ["it bears no owner's mark, and is removed because the file describes it"]
        return []


def _does(effect: Effect) -> str:
    return f"{_DOES[effect.type]} {effect.subject}" + (f" ({effect.detail})" if effect.detail else "")


def _in_use(effect: Effect, users: list[User]) -> str:
    names = sorted({user.description for user in users})
    more = f" and {len(names) - _MOST_USERS_NAMED} more" if len(names) > _MOST_USERS_NAMED else ""
    return f"{effect.subject} is in use by {', '.join(names[:_MOST_USERS_NAMED])}{more}"
