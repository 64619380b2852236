"""One object on DECORT: reading it, sending calls about it through the gate, and waiting on it."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from vmflow.core.effects import Effect
from vmflow.core.errors import PlatformError
from vmflow.core.resource import Resource
from vmflow.core.waiting import Verdict
from vmflow.decort.api.cloud import Cloud, matches, only
from vmflow.decort.api.lookups import ANY_AGE, together
from vmflow.decort.api.records import Entity, Group
from vmflow.decort.effects import Call, effects_of
from vmflow.decort.ownership import ownership_of
from vmflow.decort.spec import InGroup

E = TypeVar("E", bound=Entity)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 2.0


async def group_of(cloud: Cloud, spec: InGroup) -> tuple[Group | None, list[str]]:
    """The spec's resource group if it is live, and the names of the groups that it may have meant."""
    listed, _ = await together(cloud.groups(), cloud.accounts())
    groups = [group for group in listed if group.live]
    if not spec.rg_id:
        account = await cloud.account(spec.account_id, spec.account_name)
        groups = [group for group in groups if group.account_id == account.id]
    found = only([each for each in groups if matches(each, spec.rg_id, spec.rg_name)], "resource group", "rg_id")
    return found, [group.name for group in groups]


class Tracker(Generic[E]):
    def __init__(
        self,
        step: Resource[Any, Cloud],
        record_type: type[E],
        noun: str,
        candidates: Callable[[float], Awaitable[Sequence[E]]],
        is_to_stop: Callable[[], bool],
    ) -> None:
        """`candidates` lists the objects among which it is. `is_to_stop` says that a stop is no restart."""
        self.found: E | None = None
        """The object as last seen."""
        self._step = step
        self._record_type = record_type
        self._noun = noun
        self._candidates = candidates
        self._is_to_stop = is_to_stop

    @property
    def since(self) -> float:
        """Once the step has written, no list from before can be trusted."""
        return time.monotonic() if self._step.wrote else ANY_AGE

    @property
    def uids(self) -> list[str]:
        return [str(self.found.id)] if self.found and self.found.live else []

    async def read(self, entity_id: int) -> E | None:
        try:
            return await self._step.session.get(self._record_type, entity_id)
        except PlatformError as error:
            if error.status is None:
                raise
            listed = await self.listed(entity_id)
            if listed and listed.live and not listed.passing:
                raise
            return listed

    async def listed(self, entity_id: int) -> E | None:
        return next((each for each in await self._candidates(time.monotonic()) if each.id == entity_id), None)

    async def poll(self, check: Callable[[], Awaitable[Verdict]]) -> None:
        """Look again soon at first, when most changes end, and then less and less often."""
        due, pause = asyncio.Event(), _FIRST_PAUSE_SECONDS

        async def paced() -> Verdict:
            nonlocal pause
            verdict = await check()
            if not verdict.ready:
                asyncio.get_running_loop().call_later(pause, due.set)
                pause = min(pause * 3, _LONGEST_PAUSE_SECONDS)
            return verdict

        await self._step.waiter.until(paced, changed=due)

    async def until(self, entity_id: int, judge: Callable[[E | None], Verdict]) -> None:
        async def check() -> Verdict:
            self.found = await self.read(entity_id)
            return judge(self.found)

        await self.poll(check)

    async def write(self, call: str, form: Mapping[str, Any]) -> int:
        """Returns the reply's status."""
        async with self._sending(Call(call, form)):
            return (await self._step.session.client.write(call, form, seconds=self._seconds_left)).status_code

    async def create(self, call: str, form: Mapping[str, Any], private: Sequence[str]) -> int:
        """Returns the new object's id."""
        async with self._sending(Call(call, form)):
            return await self._step.session.client.create(call, form, private, seconds=self._seconds_left)

    @property
    def _seconds_left(self) -> float:
        """A write may take minutes, and one that is given up goes on with nobody to hear its answer."""
        return self._step.waiter.timeout - self._step.waiter.spent

    def _sending(self, call: Call) -> contextlib.AbstractAsyncContextManager[None]:
        return self._step.writing(lambda _: self._effects_now(call))

    async def admit(self, call: Call) -> None:
        """Ask the gate, and send nothing yet."""
        await self._step.gate.admit(lambda _: self._effects_now(call), lambda: self._step.waiter)

    async def _effects_now(self, call: Call) -> list[Effect]:
        if call.deletes and self.found:
            self.found = await self.read(self.found.id) or self.found
        return self.effects(call)

    def effects(self, call: Call) -> list[Effect]:
        if call.is_harmless or self.found is None:
            return []
        entity, ownership = self.found, ownership_of(self.found, self._step.gate.authority.owner)
        own = Effect("deletes", f"{self._noun} {entity}", entity.id, ref=self._step.ref(self._step.spec)).of(ownership)
        return effects_of(call, entity, own, is_to_stop=self._is_to_stop())
