"""What the DECORT kinds do alike: find their object, create it exactly once, and see it gone."""

import json
import re
import time
from abc import abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar, cast

from vmflow.core.credentials import without_credentials
from vmflow.core.effects import Effect, Ownership
from vmflow.core.errors import InvalidInput, MissingDependency, NotDelivered, PlatformError, TransientError
from vmflow.core.listing import Layer, LiveObject
from vmflow.core.progress import Memory
from vmflow.core.record import NO_OTHER, Record, digest
from vmflow.core.refs import Ref
from vmflow.core.resource import Kept, Resource
from vmflow.core.secrets import scrub_tree
from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.decort import checks
from vmflow.decort.api.cloud import Cloud, matches, only
from vmflow.decort.api.records import BINNED, USABLE, Entity
from vmflow.decort.effects import Call
from vmflow.decort.listing import account_scope
from vmflow.decort.ownership import identity_of, owner_mark, ownership_of, read_owner_mark, with_marks
from vmflow.decort.spec import InAccount, InGroup, by_id
from vmflow.decort.tracker import Tracker

S = TypeVar("S", bound=InAccount)
E = TypeVar("E", bound=Entity)

_SETTLING_SECONDS_IF_UNIQUE = 10.0
_NAME_TAKEN = re.compile(r"already|exists|unique|duplicate", re.IGNORECASE)


@dataclass(kw_only=True)
class DecortMemory(Memory):
    created_id: int | None = None
    is_unanswered: bool = False
    """A create call has failed that may yet turn out to have worked."""


class DecortResource(Resource[S, Cloud], Generic[S, E]):
    platform = "decort"
    memory_type: ClassVar[type[DecortMemory]] = DecortMemory
    noun: ClassVar[str]
    record_type: type[E]
    layer: ClassVar[Layer] = Layer.PARTS
    description_can_change: ClassVar[bool] = False
    unreadable_options: ClassVar[tuple[str, ...]] = ()
    """They count at creation, and no call tells them afterwards. The record has a digest of each."""
    names_are_unique: ClassVar[bool] = False
    """Whether the platform refuses a second one of the same name. Then one in the recycle bin still holds its name."""

    memory: DecortMemory

    @cached_property
    def tracker(self) -> Tracker[E]:
        return Tracker(self, self.record_type, self.noun, self._candidates, lambda: self._is_to_stop)

    @property
    def found(self) -> E | None:
        return self.tracker.found

    @property
    def _is_to_stop(self) -> bool:
        return False

    async def planned_effects(self) -> list[Effect]:
        return [effect for call in self.planned_calls() for effect in self.tracker.effects(call)]

    def uids(self) -> list[str]:
        return self.tracker.uids

    @abstractmethod
    async def _candidates(self, since: float) -> Sequence[E]:
        """The listed objects among which this one is, if it exists."""

    @classmethod
    def ref(cls, spec: S) -> Ref:
        return spec.ref(cls.kind)

    @classmethod
    def for_destroy(cls, spec: S, unknown: Collection[str] = ()) -> S | Kept:
        return (
            Kept("left alone: it is given by its id, so the file did not create it") if spec.id else spec.for_teardown()
        )

    @classmethod
    def scopes(cls, spec: S) -> list[Ref]:
        return [] if spec.id else [spec.group if isinstance(spec, InGroup) else account_scope(spec.account)]

    @classmethod
    def removal(cls, found: LiveObject, *, allow_data_loss: bool) -> S | Kept:
        return cast(S, cls.spec_type.parse({**found.address, "allow_data_loss": allow_data_loss})).for_teardown()

    @classmethod
    def entry(cls, entity: E, scopes: Iterable[object] = ()) -> LiveObject:
        """`scopes` are the names of the group or the account that it is in."""
        mark = read_owner_mark(entity)
        refs = [*(Ref(cls.kind, str(scope), entity.name) for scope in scopes), by_id(cls.kind, entity.id)]
        return LiveObject(
            kind=cls.kind,
            description=f"{cls.noun} {refs[0] if refs[1:] else entity}",
            refs=refs,
            address={"id": entity.id},
            layer=cls.layer,
            mark=mark,
            manager=ownership_of(entity, mark and mark.pipeline).manager,
            created=datetime.fromtimestamp(entity.created_time, UTC) if entity.created_time else None,
            state=entity.status,
            is_ready=entity.status in USABLE,
            mark_can_change=cls.description_can_change,
            record=entity,
        )

    def as_found(self) -> LiveObject | None:
        return self.entry(self.found) if self.found and self.found.live else None

    @classmethod
    def error_is_certain(cls, error: InvalidInput, unknown: Collection[str]) -> bool:
        if isinstance(error, MissingDependency):
            return error.ref.type != cls.kind  # Its own kind: what creating it takes may be among the unknown.
        return any(not problem.path or problem.path[0] not in unknown for problem in error.problems)

    @abstractmethod
    def _deletion(self, entity_id: int, *, permanently: bool) -> Call: ...

    @classmethod
    def describe(cls, spec: S) -> str:
        return f"{cls.noun} {cls.ref(spec)}"

    @property
    def description(self) -> str:
        return f"{self.noun} {self.found}" if self.spec.id and self.found else super().description

    def ownership(self) -> Ownership | None:
        return ownership_of(self.found, self.gate.authority.owner) if self.found and not self.found.gone else None

    def planned_calls(self) -> list[Call]:
        """The calls of the plan. The gate refuses one that has effects and is not among them."""
        if "remove" in self.plan.stages and self.found:
            return [self._deletion(self.found.id, permanently=not self.spec.uses_recycle_bin)]
        return []

    async def plan_again(self) -> None:
        await super().plan_again()
        self.plan.pending += [
            checks.made_otherwise(option, "it was made with another value")
            for option in self.record.differing(self._made_with)
            if not self.spec.removes
        ]
        if (new_mark := self.new_mark) and not self.description_can_change:
            outcome = (
                "not adopted: its mark would stand"
                if new_mark.field == "owner"
                else "its mark keeps the old expires_after: it stands"
            )
            self.plan.notes.append(f"{outcome} in its description, which no call can change")

    def identities(self) -> list[Hashable]:
        """One step may give the name, and another the id."""
        if self.spec.state == "check":
            return []
        entity_id = self.outputs().get("id")
        return [*super().identities(), *([by_id(self.kind, entity_id)] if entity_id else [])]

    async def remove(self) -> None:
        if "remove" in self.plan.stages and self.found:
            await self._remove(self.found, permanently=not self.spec.uses_recycle_bin, wait=self.spec.wait)
            self.plan.stages.remove("remove")

    async def remove_created(self) -> bool:
        if self.memory.created_id is None:
            return False
        self.tracker.found = entity = await self.tracker.read(self.memory.created_id)
        if entity is None or entity.gone:
            return False
        self.begin_clean_up(self.tracker.effects(self._deletion(entity.id, permanently=True)))
        await self._remove(entity, permanently=True, wait=True)
        return True

    async def _look_up(self, since: float) -> E | None:
        """The listed record: a live one before one in the recycle bin, and that before the last one destroyed."""
        named = [each for each in await self._candidates(since) if matches(each, self.spec.id, self.spec.name)]
        holding = [each for each in named if each.live or (self.names_are_unique and not each.gone)]
        return only(holding, self.noun, "id") or max(named, key=lambda each: (not each.gone, each.id), default=None)

    async def _find(self, *, wait: bool = True) -> None:
        """Set `found`, once any passing state is over."""
        if self.memory.created_id:
            self.tracker.found = await self.tracker.read(self.memory.created_id)
        else:
            listed = await self._look_up(self.tracker.since)
            self.tracker.found = await self.tracker.read(listed.id) if listed and not listed.gone else listed
        if wait and self.found and not self._steady(self.found).ready:
            await self.tracker.until(self.found.id, self._steady)

    def _steady(self, entity: E | None) -> Verdict:
        return waiting(f"it is {entity.passing}") if entity and entity.passing else READY

    def _usable(self, entity: E | None) -> Verdict:
        if entity is None:
            return fault("the platform does not show it")
        if entity.status in USABLE:
            return READY
        if entity.passing:
            return waiting(f"it is {entity.passing}")
        return (failed if entity.gone or entity.status == "ERROR" else fault)(f"it is {entity.status}")

    @property
    def record(self) -> Record:
        return Record.read(self.found.record if self.found and not self.found.gone else "", self.gate.authority.owner)

    @property
    def _made_with(self) -> dict[str, str]:
        """A change to a secret alone goes unnoticed, since its digest would give it away."""
        options = (
            self.spec.model_dump(include=set(self.unreadable_options), exclude_none=True)
            if self.gate.authority.owner
            else {}
        )
        if login := options.pop("ssh", None):  # The rest of it only says how to log in.
            options |= {"ssh": [login["user"], login["authorized_keys"]]} if login.get("authorized_keys") else {}
        safe = scrub_tree(without_credentials(options))
        return {option: digest(json.dumps(value, sort_keys=True, default=str)) for option, value in safe.items()}

    def _marked(self, description: str | None, parent_id: int | None, entries: frozenset[str] = frozenset()) -> str:
        """The description of what this step is about to create, with the pipeline's mark and record."""
        authority, record = (
            self.gate.authority,
            Record(entries, True, {**self._made_with, NO_OTHER: ""} if self.unreadable_options else {}),
        )
        mark = owner_mark(authority.mark, identity_of(self.record_type, parent_id, self.spec.name))
        return with_marks(description or "", mark, record.written_into("", authority.owner) if authority.owner else "")

    async def _create(self, call: str, form: Mapping[str, Any], private: Sequence[str] = ()) -> int:
        """Send a create call, and return the id of the one object that comes of it."""
        self.report(f"creating the {self.noun}")
        try:
            self.memory.created_id = await self.tracker.create(call, form, private)
        except NotDelivered:
            raise
        except TransientError as error:
            self.memory.is_unanswered = True
            self.memory.created_id = await self._appeared(f"{error}; looking whether it took effect")
            if self.memory.created_id is None:
                raise
        except PlatformError as error:
            # An earlier attempt or a killed run may have created it, too recently for the list that was read.
            may_exist = self.names_are_unique and (self.memory.is_unanswered or _NAME_TAKEN.search(str(error)))
            if may_exist and (entity_id := await self._appeared(f"{error}; looking for it")):
                return entity_id
            raise
        return self.memory.created_id if self.names_are_unique else await self._only_one(self.memory.created_id)

    async def _only_one(self, created_id: int) -> int:
        """A run under other locks, or a call that got no answer, may have made one too. The older one counts."""
        listed = await self._candidates(time.monotonic())
        older = min((each.id for each in listed if each.live and each.name == self.spec.name), default=created_id)
        if older >= created_id:
            return created_id
        await self.tracker.until(created_id, self._steady)
        await self.remove_created()
        self.memory.created_id = None
        self.notes.append(f"another {self.noun} of its name was made at the same time, so this run removed its own")
        return older

    async def _appeared(self, reason: str) -> int | None:
        """Look for the object for as long as a creation may take to show. Less is needed where names are unique."""
        patience = min(self.spec.fail_after, _SETTLING_SECONDS_IF_UNIQUE if self.names_are_unique else self.timeout)
        give_up = time.monotonic() + patience
        appeared: E | None = None

        async def check() -> Verdict:
            nonlocal appeared
            asked = time.monotonic()
            listed = await self._look_up(asked)
            appeared = listed if listed and listed.live else None
            return READY if appeared or asked >= give_up else waiting(reason)

        await self.tracker.poll(check)
        return appeared.id if appeared else None

    async def _remove(self, entity: E, *, permanently: bool, wait: bool) -> None:
        self.report(f"destroying the {self.noun}" if permanently else f"moving the {self.noun} to the recycle bin")
        await self.tracker.write(*self._deletion(entity.id, permanently=permanently))
        self.tracker.found = entity.model_copy(update={"status": "DELETING"})

        async def check() -> Verdict:
            listed = await self.tracker.listed(entity.id)
            self.tracker.found = listed or entity.model_copy(update={"status": "DESTROYED" if permanently else BINNED})
            if listed is None or listed.gone or (listed.status == BINNED and not permanently):
                return READY
            return waiting(f"it is {listed.passing}") if listed.passing else fault(f"it is still {listed.status}")

        if wait:
            await self.tracker.poll(check)
        self.session.learn(self.found or entity)
