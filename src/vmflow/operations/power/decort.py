"""Office hours for DECORT VMs. A tag cannot be written along with a stop, so it goes on first and comes off last."""

from collections.abc import Mapping
from typing import Any

from vmflow.core.errors import NotReady
from vmflow.core.marks import OFFICE_HOURS_MARK, RESTORING
from vmflow.core.result import change
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.records import Compute
from vmflow.decort.effects import Call
from vmflow.decort.kinds.kvmvm.parts import VmPlan
from vmflow.decort.kinds.kvmvm.plan import DOWN, PAUSED, STARTED, STOPPED
from vmflow.decort.kinds.kvmvm.resource import Kvmvm
from vmflow.decort.kinds.kvmvm.spec import DecortKvmvmSpec
from vmflow.decort.listing import tagged
from vmflow.operations.power import rules as office_hours
from vmflow.operations.power.rules import CLEAR_MARK, Match, OfficeHoursAction

__all__ = ["find_matches"]

MARK = "v1-started"
"""A stored format: its version, and the power state to restore. Which characters a tag may hold is not documented."""


async def find_matches(
    cloud: Cloud,
    action: OfficeHoursAction,
    tags: Mapping[str, str],
    account_name: str,
    rg_name: str | None,
    wait_timeout: float | None,
) -> list[Match]:
    options = {"state": "poweredoff" if action == "stop" else "poweredon", "wait_timeout": wait_timeout}
    return [
        Match(f"{vm.name}#{vm.id}", vm.tags, OfficeHoursKvmvm, DecortKvmvmSpec.parse({"id": vm.id, **options}))
        for vm in await tagged(cloud, tags, account_name, rg_name)
    ]


def plan_office_hours(vm: Compute | None, *, stop: bool) -> VmPlan:
    if vm is None or not vm.live:
        return VmPlan(notes=[office_hours.GONE])
    if stop and office_hours.opts_out(vm.tags):
        return VmPlan(notes=[office_hours.EXEMPT])
    if RESTORING in vm.tags:
        return VmPlan(notes=[office_hours.BEING_RESTORED])
    if vm.tags.get(OFFICE_HOURS_MARK, MARK) != MARK:
        raise office_hours.unreadable_mark(f"VM {vm}", vm.tags[OFFICE_HOURS_MARK])
    return _plan_stop(vm) if stop else _plan_start(vm)


def _plan_stop(vm: Compute) -> VmPlan:
    marked = OFFICE_HOURS_MARK in vm.tags
    if vm.tech_status in (PAUSED, "PAUSING"):
        return VmPlan(notes=[office_hours.PAUSED_BY_SOMEBODY])
    if vm.tech_status == "STOPPING" and marked:
        return VmPlan(stages=["power_off"])
    if vm.tech_status in (STOPPED, "STOPPING", DOWN) or vm.status == "DISABLED":
        return VmPlan(notes=[] if marked else [office_hours.NOT_RUNNING])
    changes = [
        *([] if marked else [change(OFFICE_HOURS_MARK, None, MARK)]),
        change("tech_status", vm.tech_status, STOPPED),
    ]
    return VmPlan(action="update", changes=changes, stages=["power_off"])


def _plan_start(vm: Compute) -> VmPlan:
    if OFFICE_HOURS_MARK not in vm.tags:
        return VmPlan(notes=[office_hours.NOT_OURS] if vm.tech_status == STOPPED else [])
    plan = VmPlan(action="update", changes=[change(OFFICE_HOURS_MARK, MARK, None)], stages=[CLEAR_MARK])
    if vm.tech_status in (STARTED, PAUSED):
        plan.notes.append("it has been started since it was stopped")
    else:
        plan.changes.insert(0, change("tech_status", vm.tech_status, STARTED))
        plan.stages.insert(0, "power")
    return plan


class OfficeHoursKvmvm(Kvmvm):
    """`decort_kvmvm`'s power calls and waits, under the rules of office hours."""

    stages = ("power_off", "power", CLEAR_MARK)  # type: ignore[assignment]

    async def observe(self) -> None:
        # A VM that is stuck between two states must not hold up the plan of the others.
        await self._find(wait=False)

    def decide(self) -> VmPlan:
        return plan_office_hours(self.found, stop=self.spec.state == "poweredoff")

    def planned_calls(self) -> list[Call]:
        return [Call("compute/stop", {})] if "power_off" in self.plan.stages else []

    def outputs(self) -> dict[str, Any]:
        return self.found.model_dump(include={"id", "name", "rg_id", "tech_status"}) if self.found else {}

    async def power_off(self) -> None:
        if await self._still_planned("power_off"):
            if OFFICE_HOURS_MARK not in self._vm.tags:
                await self.tracker.write(
                    "compute/tagAdd", {"computeId": self._vm.id, "key": OFFICE_HOURS_MARK, "value": MARK}
                )
            await self._reach(STOPPED)

    async def power(self) -> None:
        if await self._still_planned("power"):
            await self._reach(STARTED)

    async def clear_mark(self) -> None:
        if OFFICE_HOURS_MARK in self._vm.tags:
            await self.tracker.write("compute/tagRemove", {"computeId": self._vm.id, "key": OFFICE_HOURS_MARK})

    async def _still_planned(self, stage: str) -> bool:
        """Once any passing state is over: the platform takes no call until then."""
        if self.found and self.found.passing:
            await self.tracker.until(self.found.id, self._steady)
        return stage in self.decide().stages

    async def _reach(self, power: str) -> None:
        vm = self._vm
        if vm.status != "ENABLED" or vm.tech_status not in (STARTED, STOPPED):
            raise NotReady(f"VM {vm} is {vm.status}, {vm.tech_status}; it must be put right on the platform")
        await self._go_to(power)
