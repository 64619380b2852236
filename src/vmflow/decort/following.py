"""Following one object on DECORT: reading it, sending calls about it through the gate, and waiting on it."""

import asyncio
import contextlib
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from vmflow.core.effects import Effect
from vmflow.core.errors import PlatformError, TransientError
from vmflow.core.resource import Resource, SpecT
from vmflow.core.waiting import READY, Verdict, waiting
from vmflow.decort.api.cloud import Cloud, matches, only
from vmflow.decort.api.lookups import ANY_AGE, together
from vmflow.decort.api.records import Entity, Group
from vmflow.decort.effects import Call, effects_of
from vmflow.decort.ownership import ownership_of
from vmflow.decort.spec import InGroup

E = TypeVar("E", bound=Entity)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 2.0


class CloudResource(Resource[SpecT, Cloud], Generic[SpecT, E]):
    platform = "decort"
    noun: ClassVar[str]
    record_type: type[E]

    found: E | None = None
    """The object as last seen."""

    @abstractmethod
    async def _candidates(self, since: float) -> Sequence[E]:
        """The listed objects among which this one is, if it exists."""

    @abstractmethod
    def planned_calls(self) -> list[Call]:
        """The calls of the plan. The gate refuses one that has effects and is not among them."""

    async def planned_effects(self) -> list[Effect]:
        return [effect for call in self.planned_calls() for effect in self._effects(call)]

    @property
    def _is_to_stop(self) -> bool:
        """Whether the step asks for a stopped VM, so that a stop is no restart."""
        return False

    def is_refusal(self, error: PlatformError) -> bool:
        """What a 5xx or a plain `false` leaves behind is not documented."""
        return not isinstance(error, TransientError) and 400 <= (error.status or 0) < 500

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

    def _steady(self, entity: E | None) -> Verdict:
        return waiting(f"it is {entity.passing}") if entity and entity.passing else READY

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
        return self.writing(lambda _: self._effects_now(call))

    async def _admit(self, call: Call) -> None:
        """Ask the gate, and send nothing yet."""
        await self.gate.admit(lambda _: self._effects_now(call), lambda: self.waiter)

    async def _effects_now(self, call: Call) -> list[Effect]:
        if call.deletes and self.found:
            self.found = await self._read(self.found.id) or self.found
        return self._effects(call)

    def _effects(self, call: Call) -> list[Effect]:
        if call.is_harmless or self.found is None:
            return []
        entity, manager = self.found, ownership_of(self.found, self.gate.mandate.owner).manager
        own = Effect("deletes", f"{self.noun} {entity}", entity.id, target=self.target(self.spec), manager=manager)
        return effects_of(call, entity, own, is_to_stop=self._is_to_stop)
