"""A kind of resource is a subclass of `Resource`; an instance is one object on its way to what its spec asks for."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Container, Hashable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Generic, Literal, TypeVar, cast

from pydantic import TypeAdapter

from vmflow.core.durations import spelt
from vmflow.core.effects import Effect, Ownership
from vmflow.core.errors import (
    ConsentNeeded,
    InvalidInput,
    NotReady,
    PlatformError,
    VmflowError,
    describe,
)
from vmflow.core.escapes import one_line
from vmflow.core.gate import Authority, Gate
from vmflow.core.journal import NO_JOURNAL, Journal
from vmflow.core.listing import LiveObject, Mark, Search
from vmflow.core.parts import DocumentReader, Part
from vmflow.core.plan import Demand, Plan
from vmflow.core.progress import Memory, Progress
from vmflow.core.record import Record
from vmflow.core.refs import Ref, Role, Use
from vmflow.core.result import Change, Destination, Pending, StepResult, change
from vmflow.core.secrets import scrub
from vmflow.core.spec import Options, Spec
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

    def distrust(self) -> None:
        """The same at less cost, for where many steps each take a lock: what a watch keeps current may stay."""
        return

    async def identity(self) -> str:
        """What tells its cluster or cloud from others, by whichever address it is reached. Empty if nothing does."""
        return ""

    def is_refusal(self, error: PlatformError) -> bool:
        """Whether a write that failed in this way certainly had no effect."""
        return bool(error.status and error.status < 500)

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
    memory_type: ClassVar[type[Memory]] = Memory
    keeps_record: ClassVar[bool] = False
    """Whether a named pipeline records on the object what the step says of it."""
    power_fields: ClassVar[frozenset[str]] = frozenset()
    """The changes that only start, stop or scale an object. A pipeline may make them to somebody else's."""

    has_guest: ClassVar[bool] = False
    """Whether its object is one VM, in which other steps may work."""
    place_options: ClassVar[tuple[str, ...]] = ()
    """For a kind that works in the guest of its option `vm`: the options that say where that VM is."""

    def __init__(
        self,
        spec: SpecT,
        session: SessionT,
        *,
        used_as: frozenset[Role] = frozenset(),
        veto: "Veto | None" = None,
        authority: Authority | None = None,
    ) -> None:
        self.spec = spec
        self.session = session
        self.used_as = used_as
        """What the steps that depend on this one want of it."""
        self.expected: Container[Ref] = frozenset()
        """While planning: the objects that earlier steps are about to create or change."""
        self.is_partial = False
        """While planning: the spec lacks options that are known only after apply."""
        self.is_in_roll = False
        """Whether its restart is one of several that take turns."""
        self.before_write: Callable[[], Awaitable[None]] = _at_once
        """Returns once the run is certain of its locks."""
        self.listeners: list[Callable[[Verdict], None]] = []
        self.plan = Plan()
        self.memory = self.memory_type()
        self.notes: list[str] = []
        """What the stages found out, beyond the plan's notes."""
        self.verdict: Verdict | None = None
        """How the last wait left the object. Its reason is noted in place of the plan's."""
        self.wrote = False
        """Whether a write has been sent, whatever came of it. Stages set it."""
        self.gate = Gate(authority or Authority(), spec, self.ref(spec), self.label)
        self._journal, self._key = NO_JOURNAL, ""
        self._veto = veto
        self._has_begun = False
        self._first_plan: Plan | None = None
        self._plan_is_current = False
        self._has_observed = False
        self._last_done: str | None = None
        self._uids: list[str] = []
        self._resumed: Progress | None = None
        """Until its object has been observed again."""
        self._began = time.monotonic()
        self._began_at = time.time()
        self._seconds_waited = 0.0

    @classmethod
    @abstractmethod
    def ref(cls, spec: SpecT) -> Ref | None:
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
    def provides(cls, spec: SpecT) -> list[Ref]:
        """What else other steps may use, once this one's object exists."""
        return []

    @classmethod
    def also_makes(cls, spec: SpecT) -> list[Ref]:
        """The objects that come with its own, and so are no orphans."""
        return []

    @classmethod
    def scopes(cls, spec: SpecT) -> list[Ref]:
        """The namespaces, resource groups or accounts that the spec names. Orphans are looked for there."""
        return []

    @classmethod
    def parts(cls, options: dict[str, Any], read: DocumentReader) -> list[Part] | None:
        """The steps that these options stand for, if that is not one step of this kind.

        The options are not validated yet, and a value that only the run will know is an opaque object.
        """
        return None

    @classmethod
    async def find(cls, session: SessionT, search: Search) -> list[LiveObject]:
        """The objects of this kind that the login may list."""
        return []

    @classmethod
    def removal(cls, found: LiveObject, *, allow_data_loss: bool) -> SpecT | Kept:
        """The spec that removes something that `find` gave, as `destroy` would."""
        return cast(
            SpecT, cls.spec_type.parse({**found.address, "state": "absent", "allow_data_loss": allow_data_loss})
        )

    @classmethod
    async def exported(cls, session: SessionT, found: LiveObject) -> dict[str, Any]:
        """The options that a person would have written for something that `find` gave."""
        return dict(found.address)

    def as_found(self) -> LiveObject | None:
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

    async def dry_run_plan(self) -> None:
        """Ask what the platform would make of the plan's writes, if it can tell, and amend the plan. Never writes."""
        return

    @abstractmethod
    async def planned_effects(self) -> list[Effect]:
        """The effects of the writes that the plan holds."""

    async def planned_demands(self) -> list[Demand]:
        """What the plan takes of the quotas that the login can see."""
        return []

    def as_planned(self, obj: Any) -> Any:
        """The output `object`, as it will be once the plan has been carried out."""
        return obj

    @abstractmethod
    def ownership(self) -> Ownership | None:
        """Whose the observed object is. None if there is none."""

    @abstractmethod
    def outputs(self) -> dict[str, Any]:
        """What is known of the object now. An output that does not exist yet is left out."""

    def identities(self) -> list[Hashable]:
        """What the observed object goes by. Two steps that share one of these act on the same object."""
        return [self.ref(self.spec) or self.label]

    def uids(self) -> list[str]:
        """What tells the observed object from a namesake."""
        return []

    def distrust(self) -> None:
        """Have the next look at the object go past every cache."""
        self.session.distrust()

    async def refresh(self) -> bool:
        """Look again, if the outputs may have fallen behind the object. Says whether it did."""
        return False

    async def remove_created(self) -> bool:
        """Remove the object if this very run created it, checked by UID or id. Says whether it did."""
        return False

    async def catch_up_marks(self) -> None:
        """If the plan `updates_marks` and none of its writes will. It does not count as a change."""
        return

    @property
    def held_by(self) -> str | None:
        """What has the observed object in hand, such as office hours. A drift check then leaves it alone."""
        return None

    @property
    def writes(self) -> bool:
        """Whether the plan may change anything. Even one with no action can, as by restarting a guest."""
        return self.plan.action != "none" or not self.read_only_stages.issuperset(self.plan.stages)

    @cached_property
    def is_whole(self) -> bool:
        return self.could_create(self.spec)

    def takes_away(self, record: Record) -> bool:
        """Whether what the record has and the step does not say has left the file."""
        says_all = not self.is_partial and self.ref(self.spec) not in self.gate.authority.shared
        return says_all and (self.is_whole or not record.is_whole)

    def renews(self, mark: Mark | None) -> bool:
        """Whether the life that our own mark tells of is to begin anew."""
        authority = self.gate.authority
        if mark is None or not authority.expires_after or authority.is_repair:
            return False
        return mark.since is None or (self.reported_plan.action != "none" and mark.since < int(self._began_at))

    @property
    def grants_rights(self) -> bool:
        """Whether its object has a say in what a login may do."""
        return False

    @property
    def is_down(self) -> bool:
        """Whether the observed object should have a guest that is up, and has none."""
        return False

    @property
    def new_mark(self) -> Change | None:
        """What changes if the run is to mark the observed object: its owner, or when it expires."""
        authority = self.gate.authority
        if authority.owner is None or self.spec.removes or (ownership := self.ownership()) is None:
            return None
        if not ownership.is_ours:
            adopts = self.spec.adopt and self.is_whole
            return change("owner", ownership.manager, authority.owner) if adopts else None
        before, after = (
            each and spelt(each) for each in (ownership.mark and ownership.mark.expires_after, authority.expires_after)
        )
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
        return f"{self.kind} {self.ref(self.spec) or ''}".strip()

    @cached_property
    def waiter(self) -> Waiter:
        return Waiter(self.label, self.timeout, self.spec.fail_after, self.report, self._seconds_waited)

    def report(self, news: Verdict | str) -> None:
        """Tell the terminal and the log of a change of state."""
        verdict = waiting(news) if isinstance(news, str) else news
        for listener in self.listeners:
            listener(Verdict(verdict.state, one_line(scrub(verdict.reason)), verdict.progress))

    async def perform(self, stage: str, listener: Callable[[Verdict], None] | None = None) -> None:
        """One attempt at one stage. After an attempt that has failed, it observes and plans again first."""
        before, self.listeners = self.listeners, [*self.listeners, *filter(None, [listener])]
        try:
            if stage == BUILD or not self._plan_is_current:
                await self._replan()
            if stage != BUILD:
                await self._carry_out_stage(stage)
        except VmflowError as error:
            self._plan_is_current = False
            # Prefect logs tracebacks with their causes, and a library's message is not scrubbed.
            raise error from None
        except Exception as error:
            raise VmflowError(describe(error)).with_traceback(error.__traceback__) from None
        finally:
            self.listeners = before

    async def _carry_out_stage(self, stage: str) -> None:
        self._has_begun = True
        # A wait judges what has been written, and needs no consent to what a new plan would do about that.
        if not (self.wrote and stage in self.read_only_stages):
            self.require_consent()
        if stage not in self.read_only_stages:
            self._uids = []  # It may replace the object.
        await self.carry_out(stage)
        self._last_done, self._uids = stage, self.uids() if self.wrote and not self.spec.removes else []

    async def carry_out(self, stage: str) -> None:
        await getattr(self, stage)()

    def require_consent(self) -> None:
        if self.plan.blocked:
            raise ConsentNeeded(f"{self.label}: {self.plan.blocked}")

    async def plan_again(self) -> None:
        """Plan from what has been observed, and have the gate review it."""
        self.plan = self.decide()
        await self.dry_run_plan()
        effects = await self.planned_effects() if self.plan.stages else []
        rewrites = self.plan.action in ("update", "replace") and any(
            each.field not in self.power_fields for each in self.plan.changes
        )
        self.plan.demands = await self.planned_demands() if self.writes and not self.wrote else []
        self.plan = self.gate.review(self.plan, effects, self.ownership(), self.expected, rewrites=rewrites)

    @contextlib.asynccontextmanager
    async def writing(self, look: Callable[[bool], Awaitable[list[Effect]]]) -> AsyncIterator[None]:
        """Around each write. It passes the gate first, and keeps `wrote` true: a refused write has changed nothing."""

        async def look_under_lock(fresh: bool) -> list[Effect]:
            await self.before_write()
            return await look(fresh)

        effects = await self.gate.admit(look_under_lock, lambda: self.waiter)
        await self.note_down()
        wrote_before, self.wrote = self.wrote, True
        try:
            yield
        except PlatformError as error:
            if self.session.is_refusal(error):
                self.wrote, effects = wrote_before, []
            raise
        finally:
            self.gate.record(effects)

    def once_only(self) -> set[str]:
        """The fields of its memory by which a later attempt would know not to do a thing twice. Often none."""
        return set()

    def keep_notes_in(self, journal: Journal, key: str) -> None:
        self._journal, self._key = journal, f"step {key}"
        if noted := journal.get(self._key):
            self.memory = _adapter(type(self)).validate_python(noted)

    async def note_down(self) -> None:
        if self._journal.is_kept and (fields := self.once_only()):
            await self._journal.put(
                self._key, _adapter(type(self)).dump_python(self.memory, mode="json", include=fields)
            )

    def renew_deadline(self) -> None:
        self.__dict__.pop("waiter", None)
        self._seconds_waited = 0

    def begin_clean_up(self, effects: list[Effect]) -> None:
        self.renew_deadline()  # The step may have failed by using it up.
        self.gate.begin_clean_up(effects)

    async def _replan(self) -> None:
        await self.observe()
        if self._resumed and self._uids and set(self._uids).isdisjoint(self.uids()):
            raise NotReady(f"{self.label}: somebody {'replaced' if self.uids() else 'deleted'} it")
        await self.plan_again()
        self._has_observed = True
        if self._resumed:
            # A wait that was planned is still owed, though the object may look ready or have nothing to wait for.
            owed = {*self.plan.stages, *self.read_only_stages.intersection(self._resumed.stages_left)}
            self.plan.stages, self._resumed = [stage for stage in self.stages if stage in owed], None
        if self._veto and not self.wrote and (reason := self._veto(self)):
            self.plan = self.plan.without_work(reason)
        self._plan_is_current = True
        if not self.wrote:
            self._first_plan = self.plan

    @property
    def stages_left(self) -> list[str]:
        later = self.stages[self.stages.index(self._last_done) + 1 :] if self._last_done else self.stages
        return [stage for stage in later if stage in self.plan.stages]

    def progress(self) -> Progress:
        return Progress(
            plan=self.reported_plan.shown(),
            stages_left=self.stages_left,
            last_done=self._last_done,
            has_begun=self._has_begun,
            wrote=self.wrote,
            uids=self._uids,
            happened=self.gate.happened,
            notes=[*map(scrub, self.notes)],
            verdict=self.verdict,
            seconds=time.monotonic() - self._began,
            seconds_waited=self.waiter.spent if "waiter" in self.__dict__ else self._seconds_waited,
            memory=_adapter(type(self)).dump_python(self.memory, mode="json"),
        )

    def resume(self, progress: Progress) -> None:
        """Go on where another instance left off. The next stage observes and plans again first."""
        self._resumed, self._first_plan, self.plan = progress, progress.plan, Plan(stages=progress.stages_left)
        self._last_done, self._has_begun, self.wrote = progress.last_done, progress.has_begun, progress.wrote
        self.gate.happened, self.notes, self.verdict = [*progress.happened], [*progress.notes], progress.verdict
        self._began, self._seconds_waited = time.monotonic() - progress.seconds, progress.seconds_waited
        self._uids, self._began_at = progress.uids, time.time() - progress.seconds
        self.memory = _adapter(type(self)).validate_python(progress.memory)
        self.distrust()

    @property
    def reported_plan(self) -> Plan:
        """The last plan from before the first write. Later ones hold only what was left to do."""
        return self._first_plan or self.plan

    def pending(self) -> list[Pending]:
        """What the step asks for and is not in effect, beyond what the last wait has found."""
        return self.reported_plan.pending

    def result(self, error: str | None = None) -> StepResult:
        """The step's entry in the report: of a plan after `build`, and of an apply after the other stages."""
        plan = self.reported_plan
        verdict = self.verdict or plan.verdict or READY
        outcome = [] if error else [*plan.outcome_notes, plan.blocked]
        notes = dict.fromkeys([not verdict.remedy and verdict.reason, *plan.notes, *self.notes, *outcome])
        pending = [] if error else [*self.pending(), *pending_in(verdict)]
        effects = self.gate.happened if self._has_begun or error else plan.effects
        certain = (effect for effect in plan.effects if not effect.is_fallback)
        own = self.ref(self.spec)
        return StepResult(
            kind=self.kind,
            status="failed" if error else "unchanged" if plan.action == "none" else "changed",
            action=plan.action,
            changes=plan.changes,
            outputs=self.outputs() if self._has_observed else {},
            notes=[one_line(scrub(note)) for note in notes if note],
            error=error,
            seconds=round(time.monotonic() - self._began, 2),
            needs_restart=plan.needs_restart,
            loses_data=any(effect.loses_data for effect in (*certain, *effects)),
            target=scrub(self.description),
            pending=[*dict.fromkeys(Pending(reason=one_line(scrub(it.reason)), remedy=it.remedy) for it in pending)],
            # That the step's own object goes is its action.
            effects=[each.shown() for each in effects if (each.type, each.ref) != ("deletes", own)],
        )

    def outcome(self) -> StepResult:
        """The result once every stage is done."""
        result = self.result()
        result.needs_restart &= not self.spec.may_restart  # With consent, it has been done.
        return result


def pending_in(verdict: Verdict) -> list[Pending]:
    return [Pending(reason=verdict.reason, remedy=verdict.remedy)] if verdict.remedy else []


async def _at_once() -> None:
    return


@cache
def _adapter(kind: "type[AnyResource]") -> TypeAdapter[Memory]:
    return TypeAdapter(kind.memory_type)


AnyResource = Resource[Any, Any]
Veto = Callable[[AnyResource], str | None]
"""Says why a resource's plan must not be carried out. The step then changes nothing, and notes the reason."""
