"""Restarts in a fan-out take turns, and halt at the first guest that does not come back."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping

from vmflow.engine.steps.blocked import all_needs
from vmflow.engine.steps.planned import Planned
from vmflow.pipeline.model import Step


class Roll:
    def __init__(self, most: int) -> None:
        self.halted_by: str | None = None
        self._most = most
        self._unavailable: set[str] = set()
        self._may_restart: set[str] = set()
        self._queue = asyncio.Lock()
        self._room = asyncio.Event()

    def count_in(self, key: str, *, may_restart: bool) -> None:
        self._unavailable.add(key)
        if may_restart:
            self._may_restart.add(key)

    def may_restart(self, key: str) -> bool:
        return key in self._may_restart

    async def queue_up(self, key: str) -> None:
        """Until the item may restart, or the roll has halted."""
        if self.may_restart(key):
            return
        self.step_ended(key, has_failed=False)
        async with self._queue:
            while len(self._unavailable) >= self._most and not self.halted_by:
                self._room.clear()
                await self._room.wait()
            if not self.halted_by:
                self.count_in(key, may_restart=True)

    def step_ended(self, key: str, *, has_failed: bool) -> None:
        if key in self._unavailable:
            self._unavailable.remove(key)
            self.halted_by = self.halted_by or (key if has_failed else None)
            self._room.set()


def rolls_of(steps: Mapping[str, Step], planned: Mapping[str, Planned]) -> dict[str, Roll]:
    """By step key, for the items of the fan-outs whose restarts take turns."""
    groups: dict[str, list[str]] = defaultdict(list)
    for key, step in steps.items():
        groups[step.group].append(key)
    rolls: dict[str, Roll] = {}
    for keys in groups.values():
        resources = {key: resource for key in keys if (resource := planned[key].resource)}
        most = min(filter(None, (each.spec.most_restarts_at_once for each in resources.values())), default=None)
        if most is None or most >= len(keys) or not any(each.spec.may_restart for each in resources.values()):
            continue
        roll = Roll(most)
        rolls |= dict.fromkeys(keys, roll)
        # What an earlier run left unready counts too, or each rerun would take down one guest more.
        for key, resource in resources.items():
            plan = resource.plan
            is_unsettled = (resource.is_down and plan.action != "create") or (plan.action == "none" and plan.stages)
            if is_unsettled and all_needs(steps, key).isdisjoint(keys):
                roll.count_in(key, may_restart=plan.restarts)
    return rolls
