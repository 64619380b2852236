"""The one gate that every destructive write passes.

A platform works out the effects of a write from the write itself, so a kind cannot leave one out. The gate judges
them twice: in `review`, for the plan, and in `admit`, against a fresh look just before the write is sent.
"""

import time
from collections.abc import Awaitable, Callable, Collection, Container
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from vmflow.core.effects import Consent, Effect, Ownership, User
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
    "detaches_network": "detaches",
    "takes_disk": "takes",
    "interrupts_guest": "interrupts",
}


@dataclass(frozen=True)
class Authority:
    """What a run may do on one connection, beyond the consents in each spec."""

    owner: str | None = None
    """The pipeline's name, if its file gives one. What the run creates is marked with it."""
    is_destroy: bool = False
    managed: Container[Ref] = frozenset()
    """The objects that the run's steps manage."""
    destroyed: set[Ref] = field(default_factory=set)
    """The disks whose data the run has destroyed so far."""
    expires_after: int | None = None
    """Seconds, for the mark."""
    name: str = ""
    """Of the pipeline's lock. Two runs that have the same are never at work together."""
    is_repair: bool = False
    """Nobody watches the run. It detaches nothing, and extends no life."""
    shared: Container[Ref] = frozenset()
    """The objects that several steps of the file manage. No one step says all that the pipeline wants of them."""

    @property
    def mark(self) -> Mark | None:
        return Mark(self.owner, self.expires_after, int(time.time())) if self.owner else None


class Approval(NamedTuple):
    """What a person said yes to, for one step."""

    effects: Collection[Effect]
    is_tentative: bool = False
    """The plan said "known after apply", so an earlier step may put a new object under a name that was shown."""
    shown_by: str = "the approved plan"
    writes: bool = True
    """Whether the step was to write at all."""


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
        self.is_refused = False
        """Whether the last plan is blocked by something that no consent lifts."""
        self._spec = spec
        self.ref = ref
        self._label = label
        self._plan = Plan()
        self._is_cleaning_up = False

    def review(
        self,
        plan: PlanT,
        effects: list[Effect],
        ownership: Ownership | None = None,
        expected: Container[Ref] = (),
        *,
        rewrites: bool = False,
    ) -> PlanT:
        """The plan with its effects, and with whatever stands in its way.

        `expected` is what earlier steps change. `rewrites` says that it changes more of its object than the power.
        """
        plan.effects = effects = [effect for effect in dict.fromkeys(effects) if not effect.is_spare]
        self.missing_consent, self.is_refused = None, False
        if reason := next(filter(None, map(self._reason_to_keep, effects)), None):
            self._plan = plan = plan.without_work(f"kept: {reason}; --adopt removes it all the same")
            return plan
        for effect in effects:
            if users := [user for user in self._users(effect) if user.ref not in expected]:
                plan.notes.append(f"{_in_use(effect, users)}; it is not touched while that lasts")
        manager = ownership.manager if ownership and plan.action != "none" else None
        refusals = [manager and rewrites and self._foreign(manager), *map(self._refusal, effects)]
        refused = next(filter(self._missing_consent, effects), None)
        if refusal := next(filter(None, refusals), None):
            plan.blocked, self.is_refused = refusal, True
        elif undecided := _undecided(plan):
            besides = f". As it stands, {_asking_consent(refused, plan)}" if refused else ""
            plan.blocked, self.is_refused = undecided + besides, True
        elif refused:
            self.missing_consent = self._missing_consent(refused)
            plan.needs_restart |= self.missing_consent == "allow_restart"
            plan.blocked = _asking_consent(refused, plan)
        elif lacking := next(filter(None, map(self._lacking, effects)), None):
            plan.blocked, self.is_refused = lacking, True
        elif manager:
            plan.notes.append(
                f"adopted from {manager}" if self._spec.adopt else f"it is managed by {manager}, which may undo this"
            )
        self._plan = plan
        return plan

    async def admit(
        self, look: Callable[[bool], Awaitable[list[Effect]]], waiter: Callable[[], Waiter]
    ) -> list[Effect]:
        """Return the effects of a write once it may be sent, or raise. `look(True)` must not answer from a cache."""
        if self.approved and not self.approved.writes:
            raise NotApplied(
                f"{self._label}: it now has work to do, which {self.approved.shown_by} lacked; run it again"
            )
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
            effects = [effect for effect in effects if not effect.is_spare]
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
            raise ConsentNeeded(f"{self._label}: {_asking_consent(effect, self._plan)}")
        if refusal := self._refusal(effect) or self._lacking(effect):
            raise ConsentNeeded(f"{self._label}: {refusal}")

    def _is_unplanned(self, effect: Effect) -> bool:
        return not effect.is_spare and effect not in self._plan.effects

    def _is_unapproved(self, effect: Effect) -> bool:
        if self.approved is None or effect.is_spare or (effect.type == "interrupts_guest" and not effect.consent):
            return False
        if not self.approved.is_tentative:
            return effect not in self.approved.effects
        was_named = any((each.type, each.subject) == (effect.type, effect.subject) for each in self.approved.effects)
        return bool(effect.consent or effect.detaches) and not was_named and not self._is_asked_for(effect)

    def _missing_consent(self, effect: Effect) -> Consent | None:
        if self._is_cleaning_up or self._is_asked_for(effect):
            return None
        if effect.consent == "allow_restart":
            return None if self._spec.may_restart else effect.consent
        return None if self._spec.allow_data_loss else effect.consent

    def _is_asked_for(self, effect: Effect) -> bool:
        """`state: absent` is consent for that one object. In a destroy, nobody wrote it."""
        is_own = effect.ref is not None and effect.ref == self.ref
        return is_own and self._spec.removes and not self.authority.is_destroy

    def _reason_to_keep(self, effect: Effect) -> str | None:
        """Nobody has named this object for removal, so the run stays green if it is left alone."""
        is_destroy = self.authority.is_destroy and not self._spec.adopt
        if effect.manager and (is_destroy or self._is_cleaning_up):
            return f"{effect.subject} is managed by {effect.manager}"
        maker = "this pipeline" if self.authority.owner else "vmflow"
        return f"nothing says that {maker} made {effect.subject}" if is_destroy and not effect.is_ours else None

    def _foreign(self, manager: str) -> str | None:
        if self.authority.owner is None or self._spec.adopt:
            return None
        return f"it is managed by {manager}; give this one another name, or take it over with adopt"

    def _refusal(self, effect: Effect) -> str | None:
        return self._not_ours(effect) or self._unchecked(effect) or self._unattended(effect)

    def _not_ours(self, effect: Effect) -> str | None:
        if effect.manager is None or self._spec.adopt:
            return None
        return f"it {_does(effect)}, which is managed by {effect.manager}; adopt takes that over"

    def _unchecked(self, effect: Effect) -> str | None:
        if not effect.unseen or effect.type == "interrupts_guest":
            return None
        unseen = ", ".join(sorted(effect.unseen))
        return (
            f"it {_does(effect)}, and cannot check what depends on that, since this login may not list {unseen}; "
            "`vmflow doctor` names the rights to grant"
        )

    def _unattended(self, effect: Effect) -> str | None:
        return (
            f"it {_does(effect)}, which a repair never does" if self.authority.is_repair and effect.detaches else None
        )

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


def _asking_consent(effect: Effect, plan: Plan) -> str:
    return plan.without_consent or f"it {_does(effect)}; consent with {effect.consent}"


def _undecided(plan: Plan) -> str | None:
    if not plan.undecided:
        return None
    return (
        f"it has {', '.join(plan.undecided)}, which the step leaves out and this pipeline did not put there; "
        "list that too, or write keep_unlisted: true to keep it, or false to detach it"
    )


def _does(effect: Effect) -> str:
    return f"{_DOES[effect.type]} {effect.subject}" + (f" ({effect.detail})" if effect.detail else "")


def _in_use(effect: Effect, users: list[User]) -> str:
    names = sorted({user.description for user in users})
    more = f" and {len(names) - _MOST_USERS_NAMED} more" if len(names) > _MOST_USERS_NAMED else ""
    return f"{effect.subject} is in use by {', '.join(names[:_MOST_USERS_NAMED])}{more}"
