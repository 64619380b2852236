"""A kind of resource is a subclass of `Resource`; an instance is one object on its way to what its spec asks for."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Container, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar, cast

from vmflow.core.census import Found, Search
from vmflow.core.durations import spelt
from vmflow.core.effects import Effect
from vmflow.core.errors import ConsentNeeded, InvalidInput, PlatformError, TransientError, VmflowError, describe
from vmflow.core.gate import Gate, Mandate, Ownership
from vmflow.core.parts import DocumentReader, Part
from vmflow.core.plan import Plan
from vmflow.core.result import Change, Destination, StepResult, change
from vmflow.core.secrets import scrub
from vmflow.core.spec import Options, Spec
from vmflow.core.target import Role, Target, Use
from vmflow.core.waiting import READY, Verdict, Waiter, waiting

Platform = Literal["kubernetes", "decort"]

BUILD = "build"
"""The stage that every kind begins with: observe, and plan."""


class Session(ABC):
    """One run's connection to one cluster or cloud, shared by all its steps. Creating one does no I/O."""

    options_type: ClassVar[type[Options]]

    @abstractmethod
    def __init__(self, options: Any, *, use_environment: bool = True) -> None:
        """`use_environment` is false for a block, which must be complete in itself."""

    @abstractmethod
    async def destination(self) -> Destination:
        """Where its requests go. Once it has answered, the answer never changes."""

    @abstractmethod
    async def forget(self) -> None:
        """Drop whatever is cached of the resources that steps manage: another run may have written since."""

    @abstractmethod
    async def aclose(self) -> None: ...


@dataclass(frozen=True)
class Kept:
    """`destroy` leaves this resource alone, and says why."""

    reason: str


SpecT = TypeVar("SpecT", bound=Spec)
SessionT = TypeVar("SessionT", bound=Session)


class Resource(ABC, Generic[SpecT, SessionT]):
    kind: ClassVar[str]
    platform: ClassVar[Platform]
    spec_type: ClassVar[type[Spec]]
    output_names: ClassVar[frozenset[str]]
    stages: ClassVar[tuple[str, ...]]
    """In the order they run. Each is an async method without arguments, which does nothing if the plan has no work
    for it, and a public task of the same name."""
    read_only_stages: ClassVar[frozenset[str]] = frozenset()
    """The stages that only wait. A drift check runs them to learn why an object is not ready."""
    example: ClassVar[dict[str, Any]]
    """Options that work as they are in the sandbox. The kind's deployment starts out with them."""

    def __init__(
        self,
        spec: SpecT,
        session: SessionT,
        *,
        used_as: frozenset[Role] = frozenset(),
        veto: "Veto | None" = None,
        mandate: Mandate | None = None,
    ) -> None:
        self.spec = spec
        self.session = session
        self.used_as = used_as
        """What the steps that depend on this one want of it."""
        self.expected: Container[Target] = frozenset()
        """While planning: the objects that earlier steps are about to create or change."""
        self.is_partial = False
        """While planning: the spec lacks options that are known only after apply."""
        self.listeners: list[Callable[[Verdict], None]] = []
        self.plan = Plan()
        self.notes: list[str] = []
        """What the stages found out, beyond the plan's notes."""
        self.verdict: Verdict | None = None
        """How the last wait left the object. Its reason is noted in place of the plan's."""
        self.wrote = False
        """Whether a write has been sent, whatever came of it. Stages set it."""
        self.gate = Gate(mandate or Mandate(), spec, self.target(spec), self.label)
        self._veto = veto
        self._has_begun = False
        self._first_plan: Plan | None = None
        self._plan_is_current = False
        self._began = time.monotonic()

    @classmethod
    @abstractmethod
    def target(cls, spec: SpecT) -> Target | None:
        """The one object that the spec manages."""

    @classmethod
    @abstractmethod
    def describe(cls, spec: SpecT) -> str:
        """The spec's object as its platform calls it, such as `VirtualMachine vms/db`."""

    @classmethod
    def uses(cls, spec: SpecT) -> list[Use]:
        """The other objects that the spec names. Steps that manage them come first."""
        return []

    @classmethod
    def provides(cls, spec: SpecT) -> list[Target]:
        """What else other steps may use, once this one's object exists."""
        return []

    @classmethod
    def scopes(cls, spec: SpecT) -> list[Target]:
        """The namespaces, resource groups or accounts that the spec names. Orphans are looked for there."""
        return []

    @classmethod
    def parts(cls, options: dict[str, Any], read: DocumentReader) -> list[Part] | None:
        """The steps that these options stand for, if that is not one step of this kind.

        The options are not validated yet, and a value that only the run will know is an opaque object.
        """
        return None

    @classmethod
    async def find(cls, session: SessionT, search: Search) -> list[Found]:
        """The objects of this kind that the login may list."""
        return []

    @classmethod
    def removal(cls, found: Found, *, allow_data_loss: bool) -> SpecT | Kept:
        """The spec that removes something that `find` gave, as `destroy` would."""
        return cast(
            SpecT, cls.spec_type.parse({**found.address, "state": "absent", "allow_data_loss": allow_data_loss})
        )

    @classmethod
    async def exported(cls, session: SessionT, found: Found) -> dict[str, Any]:
        """The options that a person would have written for something that `find` gave."""
        return dict(found.address)

    def as_found(self) -> Found | None:
        """The observed object, as `find` would give it."""
        return None

    @classmethod
    @abstractmethod
    def for_destroy(cls, spec: SpecT, unknown: Collection[str] = ()) -> SpecT | Kept:
        """The spec that removes what `spec` could create, honouring its `allow_data_loss`.

        The `unknown` options were given, but have no value now and are left out of the spec.
        """

    @classmethod
    def could_create(cls, spec: SpecT) -> bool:
        """Whether the spec describes its object whole, and does not merely adjust, check or remove it."""
        return not spec.removes and not isinstance(
            cls.for_destroy(spec.model_copy(update={"allow_data_loss": True})), Kept
        )

    @classmethod
    def error_is_certain(cls, error: InvalidInput, unknown: Collection[str]) -> bool:
        """Whether the planner's error stands whatever the `unknown` options, left out of the spec, turn out to be."""
        return False

    @abstractmethod
    async def observe(self) -> None:
        """Read what is there. Never writes."""

    @abstractmethod
    def decide(self) -> Plan:
        """Hand the spec and the observation to the kind's pure planner, which may raise `InvalidInput`."""

    async def consult_platform(self) -> None:
        """Ask what the platform would make of the plan's writes, if it can tell, and amend the plan. Never writes."""
        return

    @abstractmethod
    async def planned_effects(self) -> list[Effect]:
        """The effects of the writes that the plan holds."""

    @abstractmethod
    def ownership(self) -> Ownership | None:
        """Whose the observed object is. None if there is none."""

    @abstractmethod
    def outputs(self) -> dict[str, Any]:
        """What is known of the object now. An output that does not exist yet is left out."""

    def identities(self) -> list[Hashable]:
        """What the observed object goes by. Two steps that share one of these act on the same object."""
        return [self.target(self.spec) or self.label]

    async def settle(self) -> bool:
        """Once the whole run is over: look again if later steps may have moved the object on. Says whether it did."""
        return False

    async def remove_created(self) -> bool:
        """Remove the object if this very run created it, checked by UID or id. Says whether it did."""
        return False

    @property
    def stopped_by_office_hours(self) -> bool:
        """Whether office hours have stopped the observed object, so that drift repair must leave it alone."""
        return False

    @property
    def is_down(self) -> bool:
        """Whether the observed object should have a guest that is up, and has none."""
        return False

    @property
    def new_mark(self) -> Change | None:
        """What changes if the run is to mark the observed object: its owner, or when it expires."""
        mandate = self.gate.mandate
        if mandate.owner is None or self.spec.removes or (ownership := self.ownership()) is None:
            return None
        if not ownership.is_ours:
            adopts = mandate.adopt and self.could_create(self.spec)
            return change("owner", ownership.manager, mandate.owner) if adopts else None
        before, after = (each and spelt(each) for each in (ownership.expires_after, mandate.expires_after))
        return change("expires_after", before, after) if before != after else None

    @property
    def description(self) -> str:
        return self.describe(self.spec)

    @property
    def default_timeout(self) -> float:
        return 300

    @property
    def timeout(self) -> float:
        return self.spec.wait_timeout or self.default_timeout

    @property
    def longest_stage(self) -> float:
        """In seconds."""
        return self.timeout

    @property
    def label(self) -> str:
        return f"{self.kind} {self.target(self.spec) or ''}".strip()

    @cached_property
    def waiter(self) -> Waiter:
        return Waiter(self.label, self.timeout, self.spec.fail_after, self.report)

    def report(self, news: Verdict | str) -> None:
        """Tell the terminal and the log of a change of state."""
        verdict = waiting(news) if isinstance(news, str) else news
        for listener in self.listeners:
            listener(Verdict(verdict.state, scrub(verdict.reason), verdict.progress))

    async def perform(self, stage: str) -> Self:
        """One attempt at one stage. After an attempt whose outcome is unknown, it observes and plans again first."""
        if stage != BUILD and stage not in self.stages:
            raise InvalidInput(f"{self.kind} has no stage {stage}; its stages are {', '.join(self.stages)}")
        try:
            if stage == BUILD or not self._plan_is_current:
                await self._replan()
            if stage != BUILD:
                self._has_begun = True
                self.require_consent()
                await getattr(self, stage)()
        except TransientError as error:
            self._plan_is_current = False
            raise error from None
        except VmflowError as error:
            # Prefect logs tracebacks with their causes, and a library's message is not scrubbed.
            raise error from None
        except Exception as error:
            raise VmflowError(describe(error)).with_traceback(error.__traceback__) from None
        return self

    def require_consent(self) -> None:
        if self.plan.blocked:
            raise ConsentNeeded(f"{self.label}: {self.plan.blocked}")

    async def plan_again(self) -> None:
        """Plan from what has been observed, and have the gate review it."""
        self.plan = self.decide()
        await self.consult_platform()
        effects = await self.planned_effects() if self.plan.stages else []
        self.plan = self.gate.review(self.plan, effects, self.ownership() or Ownership(), self.expected)

    @contextlib.asynccontextmanager
    async def writing(self, look: Callable[[bool], Awaitable[list[Effect]]]) -> AsyncIterator[None]:
        """Around each write. It passes the gate first, and keeps `wrote` true: a refused write has changed nothing."""
        effects = await self.gate.admit(look, lambda: self.waiter)
        wrote_before, self.wrote = self.wrote, True
        try:
            yield
        except PlatformError as error:
            if self.is_refusal(error):
                self.wrote, effects = wrote_before, []
            raise
        finally:
            self.gate.record(effects)

    def is_refusal(self, error: PlatformError) -> bool:
        """Whether a write that failed in this way certainly had no effect."""
        return bool(error.status and error.status < 500)

    def renew_deadline(self) -> None:
        self.__dict__.pop("waiter", None)

    def begin_clean_up(self, effects: list[Effect]) -> None:
        self.renew_deadline()  # The step may have failed by using it up.
        self.gate.begin_clean_up(effects)

    async def _replan(self) -> None:
        await self.observe()
        await self.plan_again()
        if self._veto and not self.wrote and (reason := self._veto(self)):
            self.plan = self.plan.without_work(reason)
        self._plan_is_current = True
        if not self.wrote:
            self._first_plan = self.plan

    @property
    def reported_plan(self) -> Plan:
        """The last plan from before the first write. Later ones hold only what was left to do."""
        return self._first_plan or self.plan

    def result(self, error: str | None = None) -> StepResult:
        """The step's entry in the report: of a plan after `build`, and of an apply after the other stages."""
        plan = self.reported_plan
        verdict = self.verdict or plan.verdict or READY
        outcome = [] if error else [*plan.outcome_notes, plan.blocked]
        notes = dict.fromkeys([verdict.reason, *plan.notes, *self.notes, *outcome])
        effects = self.gate.happened if self._has_begun or error else plan.effects
        certain = (effect for effect in plan.effects if not effect.is_fallback)
        own = self.target(self.spec)
        return StepResult(
            kind=self.kind,
            status="failed" if error else "unchanged" if plan.action == "none" else "changed",
            action=plan.action,
            changes=plan.changes,
            outputs=self.outputs() if self._first_plan else {},
            notes=[scrub(note) for note in notes if note],
            error=error,
            seconds=round(time.monotonic() - self._began, 2),
            needs_restart=plan.needs_restart,
            loses_data=any(effect.loses_data for effect in (*certain, *effects)),
            target=scrub(self.description),
            # That the step's own object goes is its action.
            effects=[each.shown() for each in effects if (each.type, each.target) != ("deletes", own)],
        )


AnyResource = Resource[Any, Any]
Veto = Callable[[AnyResource], str | None]
"""Says why a resource's plan must not be carried out. The step then changes nothing, and notes the reason."""
