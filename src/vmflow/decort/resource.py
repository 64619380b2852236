"""What the DECORT kinds do alike: find their object, create it exactly once, and see it gone."""

import asyncio
import contextlib
import re
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar, Generic, TypeVar, cast

from vmflow.core.census import Found, Layer
from vmflow.core.effects import Effect
from vmflow.core.errors import InvalidInput, MissingDependency, NotDelivered, PlatformError, TransientError
from vmflow.core.gate import Ownership
from vmflow.core.resource import Kept, Resource
from vmflow.core.target import Target
from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.decort.api.cloud import Cloud, matches, only
from vmflow.decort.api.lookups import ANY_AGE, together
from vmflow.decort.api.records import BINNED, USABLE, Entity, Group
from vmflow.decort.census import account_scope
from vmflow.decort.effects import Call, effects_of
from vmflow.decort.ownership import identity_of, ownership_of, read_owner_mark, with_owner_mark
from vmflow.decort.spec import InAccount, InGroup, by_id

S = TypeVar("S", bound=InAccount)
E = TypeVar("E", bound=Entity)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 2.0
_SETTLING_SECONDS_IF_UNIQUE = 10.0
_NAME_TAKEN = re.compile(r"already|exists|unique|duplicate", re.IGNORECASE)


class DecortResource(Resource[S, Cloud], Generic[S, E]):
    platform = "decort"
    noun: ClassVar[str]
    record_type: type[E]
    layer: ClassVar[Layer] = Layer.PARTS
    description_can_change: ClassVar[bool] = False
    names_are_unique: ClassVar[bool] = False
    """Whether the platform refuses a second one of the same name. Then one in the recycle bin still holds its name."""

    found: E | None = None
    """The object as last seen."""
    _created_id: int | None = None
    _unanswered: TransientError | None = None
    """The error of a create call that may yet turn out to have worked."""

    @classmethod
    def target(cls, spec: S) -> Target:
        return spec.target(cls.kind)

    @classmethod
    def for_destroy(cls, spec: S, unknown: Collection[str] = ()) -> S | Kept:
        return (
            Kept("left alone: it is given by its id, so the file did not create it") if spec.id else spec.for_teardown()
        )

    @classmethod
    def scopes(cls, spec: S) -> list[Target]:
        return [] if spec.id else [spec.group if isinstance(spec, InGroup) else account_scope(spec.account)]

    @classmethod
    def removal(cls, found: Found, *, allow_data_loss: bool) -> S | Kept:
        return cast(S, cls.spec_type.parse({**found.address, "allow_data_loss": allow_data_loss})).for_teardown()

    @classmethod
    def entry(cls, entity: E, scopes: Iterable[object] = ()) -> Found:
        """`scopes` are the names of the group or the account that it is in."""
        mark = read_owner_mark(entity)
        targets = [*(Target(cls.kind, str(scope), entity.name) for scope in scopes), by_id(cls.kind, entity.id)]
        return Found(
            kind=cls.kind,
            description=f"{cls.noun} {targets[0] if targets[1:] else entity}",
            targets=targets,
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

    def as_found(self) -> Found | None:
        return self.entry(self.found) if self.found and self.found.live else None

    @classmethod
    def error_is_certain(cls, error: InvalidInput, unknown: Collection[str]) -> bool:
        if isinstance(error, MissingDependency):
            return error.target.type != cls.kind  # Its own kind: what creating it takes may be among the unknown.
        return any(not problem.path or problem.path[0] not in unknown for problem in error.problems)

    @abstractmethod
    async def _candidates(self, since: float) -> Sequence[E]:
        """The listed objects among which this one is, if it exists."""

    @abstractmethod
    def _deletion(self, entity_id: int, *, permanently: bool) -> Call: ...

    @classmethod
    def describe(cls, spec: S) -> str:
        return f"{cls.noun} {cls.target(spec)}"

    @property
    def description(self) -> str:
        return f"{self.noun} {self.found}" if self.spec.id and self.found else super().description

    def ownership(self) -> Ownership | None:
        return ownership_of(self.found, self.gate.mandate.owner) if self.found and not self.found.gone else None

    def planned_calls(self) -> list[Call]:
        """The calls of the plan. The gate refuses one that has effects and is not among them."""
        if "remove" in self.plan.stages and self.found:
            return [self._deletion(self.found.id, permanently=not self.spec.uses_recycle_bin)]
        return []

    async def planned_effects(self) -> list[Effect]:
        return [effect for call in self.planned_calls() for effect in self._effects(call)]

    async def plan_again(self) -> None:
        await super().plan_again()
        if (new_mark := self.new_mark) and not self.description_can_change:
            outcome = (
                "not adopted: its mark would stand"
                if new_mark.field == "owner"
                else "its mark keeps the old expires_after: it stands"
            )
            self.plan.notes.append(f"{outcome} in its description, which no call can change")

    def is_refusal(self, error: PlatformError) -> bool:
        """What a 5xx or a plain `false` leaves behind is not documented."""
        return not isinstance(error, TransientError) and 400 <= (error.status or 0) < 500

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
        if self._created_id is None:
            return False
        self.found = entity = await self._read(self._created_id)
        if entity is None or entity.gone:
            return False
        self.begin_clean_up(self._effects(self._deletion(entity.id, permanently=True)))
        await self._remove(entity, permanently=True, wait=True)
        return True

    @property
    def _since(self) -> float:
        """Once this step has written, no list from before can be trusted."""
        return time.monotonic() if self.wrote else ANY_AGE

    async def _group(self, spec: InGroup) -> tuple[Group | None, list[str]]:
        """The spec's resource group if it is live, and the names of the groups that it may have meant."""
        listed, _ = await together(self.session.groups(), self.session.accounts())
        groups = [group for group in listed if group.live]
        if not spec.rg_id:
            account = await self.session.account(spec.account_id, spec.account_name)
            groups = [group for group in groups if group.account_id == account.id]
        found = only([each for each in groups if matches(each, spec.rg_id, spec.rg_name)], "resource group", "rg_id")
        return found, [group.name for group in groups]

    async def _look_up(self, since: float) -> E | None:
        """The listed record: a live one before one in the recycle bin, and that before the last one destroyed."""
        named = [each for each in await self._candidates(since) if matches(each, self.spec.id, self.spec.name)]
        holding = [each for each in named if each.live or (self.names_are_unique and not each.gone)]
        return only(holding, self.noun, "id") or max(named, key=lambda each: (not each.gone, each.id), default=None)

    async def _read(self, entity_id: int) -> E | None:
        try:
            return await self.session.get(self.record_type, entity_id)
        except PlatformError as error:
            if error.status is None:
                raise
            listed = await self._listed(entity_id)
            if listed and listed.live and not listed.passing:
                raise
            return listed

    async def _listed(self, entity_id: int) -> E | None:
        return next((each for each in await self._candidates(time.monotonic()) if each.id == entity_id), None)

    async def _find(self, *, wait: bool = True) -> None:
        """Set `found`, once any passing state is over."""
        if self._created_id:
            self.found = await self._read(self._created_id)
        else:
            listed = await self._look_up(self._since)
            self.found = await self._read(listed.id) if listed and not listed.gone else listed
        if wait and self.found and not self._steady(self.found).ready:
            await self._until(self.found.id, self._steady)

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

    async def _poll(self, check: Callable[[], Awaitable[Verdict]]) -> None:
        """Look again soon at first, when most changes end, and then less and less often."""
        due, pause = asyncio.Event(), _FIRST_PAUSE_SECONDS

        async def paced() -> Verdict:
            nonlocal pause
            verdict = await check()
            if not verdict.ready:
                asyncio.get_running_loop().call_later(pause, due.set)
                pause = min(pause * 3, _LONGEST_PAUSE_SECONDS)
            return verdict

        await self.waiter.until(paced, changed=due)

    async def _until(self, entity_id: int, judge: Callable[[E | None], Verdict]) -> None:
        async def check() -> Verdict:
            self.found = await self._read(entity_id)
            return judge(self.found)

        await self._poll(check)

    async def _write(self, call: str, form: Mapping[str, Any]) -> int:
        """Returns the reply's status."""
        async with self._sending(Call(call, form)):
            return (await self.session.client.write(call, form)).status_code

    def _sending(self, call: Call) -> contextlib.AbstractAsyncContextManager[None]:
        async def look(fresh: bool) -> list[Effect]:
            if call.deletes and self.found:
                self.found = await self._read(self.found.id) or self.found
            return self._effects(call)

        return self.writing(look)

    def _effects(self, call: Call) -> list[Effect]:
        if call.is_harmless or self.found is None:
            return []
        entity, manager = self.found, ownership_of(self.found, self.gate.mandate.owner).manager
        own = Effect("deletes", f"{self.noun} {entity}", entity.id, target=self.target(self.spec), manager=manager)
        return effects_of(call, entity, own, is_to_stop=self.spec.state in ("poweredoff", "halted"))

    def _marked(self, description: str | None, parent_id: int | None) -> str | None:
        """The description of what this step is about to create, with the pipeline's mark."""
        identity = identity_of(self.record_type, parent_id, self.spec.name)
        return with_owner_mark(description, self.gate.mandate.mark, identity)

    async def _create(self, call: str, form: Mapping[str, Any], private: Sequence[str] = ()) -> int:
        """Send a create call, and return the id of the one object that comes of it."""
        self.report(f"creating the {self.noun}")
        try:
            async with self._sending(Call(call, form)):
                self._created_id = await self.session.client.create(call, form, private)
        except NotDelivered:
            raise
        except TransientError as error:
            self._unanswered = error
            self._created_id = await self._appeared(f"{error}; looking whether it took effect")
            if self._created_id is None:
                raise
        except PlatformError as error:
            # An earlier attempt or a killed run may have created it, too recently for the list that was read.
            suspect = self.names_are_unique and (self._unanswered or _NAME_TAKEN.search(str(error)))
            if suspect and (entity_id := await self._appeared(f"{error}; looking for it")):
                return entity_id
            raise
        else:
            if self._unanswered:
                await self._look_up(time.monotonic())  # Raises if the earlier attempt has turned up after all.
        return self._created_id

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

        await self._poll(check)
        return appeared.id if appeared else None

    async def _remove(self, entity: E, *, permanently: bool, wait: bool) -> None:
        self.report(f"destroying the {self.noun}" if permanently else f"moving the {self.noun} to the recycle bin")
        await self._write(*self._deletion(entity.id, permanently=permanently))
        self.found = entity.model_copy(update={"status": "DELETING"})

        async def check() -> Verdict:
            listed = await self._listed(entity.id)
            self.found = listed or entity.model_copy(update={"status": "DESTROYED" if permanently else BINNED})
            if listed is None or listed.gone or (listed.status == BINNED and not permanently):
                return READY
            return waiting(f"it is {listed.passing}") if listed.passing else fault(f"it is still {listed.status}")

        if wait:
            await self._poll(check)
        self.session.learn(self.found)
