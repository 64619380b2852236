"""Office hours for KubeVirt. The mark is written with the stop or before it, and removed once the start is done."""

from collections.abc import Callable, Collection
from typing import Any

from vmflow.core.errors import NotReady
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.core.refs import Ref
from vmflow.core.resource import Kept
from vmflow.core.waiting import Verdict
from vmflow.kube.api.retry import retry_conflicts
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.writes import Update
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.vm.plan import VmPlan
from vmflow.kube.kinds.vm.resource import VirtualMachine
from vmflow.kube.kinds.vm.status import SeenVm
from vmflow.kube.kinds.workload.status import Fleet, fleet_verdict, wanted_count
from vmflow.kube.kinds.workload.view import FleetView
from vmflow.kube.objects import (
    VMS,
    Api,
    Object,
    annotations_of,
)
from vmflow.kube.resource import IDENTITY_OUTPUTS, KubeResource, identity_outputs
from vmflow.kube.spec import KubeSpec
from vmflow.operations.power.kube_plan import FleetPlan, plan_fleet, plan_machine
from vmflow.operations.power.rules import CLEAR_MARK, OfficeHoursAction


async def _clear_mark(resource: KubeResource[Any], api: Api, is_stopped: Callable[[Object], bool]) -> Object | None:
    """Guarded, because the mark of a stop that came in between must stay."""

    async def attempt() -> Object | None:
        live = await resource.session.fresh(api, resource.spec.namespace, resource.spec.name)
        if live is None or OFFICE_HOURS_MARK not in annotations_of(live):
            return live
        if is_stopped(live):
            raise NotReady(f"{resource.label}: somebody stopped it again, so it keeps its mark")
        return await resource.update(
            api, live, overlaid(live, {"metadata": {"annotations": {OFFICE_HOURS_MARK: None}}})
        )

    return await retry_conflicts(attempt)


class OfficeHoursVm(VirtualMachine):
    """`kubevirt_vm`'s power calls and waits, under the rules of office hours."""

    stages = ("apply", "start_vm", "stop_vm", "wait_for_vm", CLEAR_MARK)

    @property
    def asks_to_be_down(self) -> bool:
        """Only for the night."""
        return False

    def decide(self) -> VmPlan:
        return plan_machine(self.spec, self.seen)

    async def clear_mark(self) -> None:
        self.view.owner.live = await _clear_mark(self, VMS, lambda vm: SeenVm(vm).strategy == "Halted")


class FleetSpec(KubeSpec):
    action: OfficeHoursAction
    api: Api
    namespace: str
    name: str


class OfficeHoursSet(KubeResource[FleetSpec]):
    """It patches the object and not its `/scale`, so that the count and the mark change as one."""

    kind = "kubevirt_rs"
    spec_type = FleetSpec
    stages = ("apply", "wait_for_replicas", CLEAR_MARK)
    read_only_stages = frozenset({"wait_for_replicas"})
    output_names = IDENTITY_OUTPUTS | {"replicas", "ready_replicas"}

    plan: FleetPlan
    fleet = Fleet(None)

    @classmethod
    def ref(cls, spec: FleetSpec) -> Ref:
        return Ref(spec.api.kind.lower(), spec.namespace, spec.name)

    @classmethod
    def describe(cls, spec: FleetSpec) -> str:
        return f"{spec.api.kind} {cls.ref(spec)}"

    @classmethod
    def for_destroy(cls, spec: FleetSpec, unknown: Collection[str] = ()) -> Kept:
        return Kept("left alone: office hours create nothing")

    async def observe(self) -> None:
        await self.begin_observing()
        live = await self.session.cached(self.spec.api, self.spec.namespace, self.spec.name)
        self.fleet = await FleetView(self.session, self.spec.api, live).look() if live else Fleet(None)

    def decide(self) -> FleetPlan:
        return plan_fleet(self.spec.action, self.fleet)

    def observed(self) -> tuple[Api, Object] | None:
        return (self.spec.api, self.fleet.owner) if self.fleet.owner else None

    def planned_writes(self) -> list[Update]:
        return [Update(self.fleet.owner, self.plan.desired)] if self.fleet.owner and self.plan.desired else []

    def outputs(self) -> dict[str, Any]:
        live = self.fleet.owner
        counts = {"replicas": wanted_count(live), "ready_replicas": len(self.fleet.ready)} if live else {}
        return identity_outputs(self.spec.name, self.spec.namespace, live, GUEST_RULES) | counts

    async def reread(self) -> None:
        await self.session.fresh(self.spec.api, self.spec.namespace, self.spec.name)

    async def write(self) -> None:
        if self.fleet.owner and self.plan.desired:
            self.fleet = Fleet(
                await self.update(self.spec.api, self.fleet.owner, self.plan.desired), self.fleet.members
            )

    async def wait_for_replicas(self) -> None:
        if self.fleet.owner is None or "wait_for_replicas" not in self.plan.stages:
            return
        view = FleetView(self.session, self.spec.api, self.fleet.owner)

        async def check() -> Verdict:
            verdict = await view.verdict(lambda fleet: fleet_verdict(fleet, self.plan.replicas))
            self.fleet = view.fleet
            return verdict

        await self.watch.until(check, view.triggers)

    async def clear_mark(self) -> None:
        live = await _clear_mark(self, self.spec.api, lambda owner: not wanted_count(owner))
        self.fleet = Fleet(live, self.fleet.members)


class OfficeHoursPool(OfficeHoursSet):
    kind = "kubevirt_pool"
