"""What a snapshot and a restore do alike: find their VM, and wait until it is at rest."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from vmflow.core.effects import Effect
from vmflow.core.errors import InvalidInput, MissingDependency, NotReady
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import Resource
from vmflow.core.waiting import READY, Verdict, failed, waiting
from vmflow.decort import checks
from vmflow.decort.api.cloud import Cloud, matches, only
from vmflow.decort.api.records import Compute, Group
from vmflow.decort.effects import Call
from vmflow.decort.kinds.kvmvm.plan import DOWN, PAUSED, STARTED, STOPPED
from vmflow.decort.kinds.kvmvm.spec import KIND
from vmflow.decort.spec import OfVm
from vmflow.decort.tracker import Tracker, group_of

SpecT = TypeVar("SpecT", bound=OfVm)


def vm_ref(spec: OfVm) -> Ref:
    return spec.machine.ref(KIND)


def rest_verdict(vm: Compute | None) -> Verdict:
    """Which states a VM passes meanwhile is not documented, so any but the steady ones is waited out."""
    if vm is None or not vm.live:
        return failed("the VM has been deleted")
    if vm.passing or vm.tech_status not in (STARTED, STOPPED, PAUSED, DOWN):
        return waiting(f"the VM is {vm.passing or vm.tech_status}")
    return READY if vm.status == "ENABLED" else failed(f"the VM is {vm.status}; it must be put right on the platform")


class VmFinder:
    def __init__(self, step: Resource[Any, Cloud], spec: OfVm, is_to_stop: Callable[[], bool] = bool) -> None:
        self.tracker = Tracker(step, Compute, "VM", self._candidates, is_to_stop)
        self._cloud = step.session
        self._spec = spec
        self._group: Group | None = None
        self._group_names: list[str] = []

    async def look(self) -> None:
        machine = self._spec.machine
        self._group, self._group_names = (None, []) if machine.id else await group_of(self._cloud, machine)
        listed = await self._candidates(self.tracker.since)
        named = only([vm for vm in listed if matches(vm, machine.id, machine.name) and vm.live], "VM", "vm_id")
        self.tracker.found = await self.tracker.read(named.id) if named else None

    def require_vm(self) -> Compute:
        if (found := self.tracker.found) is None or not found.live:
            ref = vm_ref(self._spec)
            if not self._spec.vm_id:
                checks.require_group(self._spec.machine, self._group, self._group_names)
            raise MissingDependency(f"vm: there is no VM {ref}; check its name and its resource group", ref)
        return found

    async def _candidates(self, since: float) -> list[Compute]:
        if self._group:
            return await self._cloud.computes(self._group.id, since)
        return await self._cloud.computes(None, since) if self._spec.vm_id else []


class AboutVm(Resource[SpecT, Cloud]):
    platform = "decort"

    @cached_property
    def finder(self) -> VmFinder:
        return VmFinder(self, self.spec, lambda: self._is_to_stop)

    @property
    def tracker(self) -> Tracker[Compute]:
        return self.finder.tracker

    @property
    def found(self) -> Compute | None:
        return self.tracker.found

    @property
    def _is_to_stop(self) -> bool:
        return False

    @abstractmethod
    def planned_calls(self) -> list[Call]:
        """The calls of the plan. The gate refuses one that has effects and is not among them."""

    async def planned_effects(self) -> list[Effect]:
        return [effect for call in self.planned_calls() for effect in self.tracker.effects(call)]

    def uids(self) -> list[str]:
        return self.tracker.uids

    @classmethod
    def uses(cls, spec: SpecT) -> list[Use]:
        return [Use(vm_ref(spec), "need")]

    @classmethod
    def error_is_certain(cls, error: InvalidInput, unknown: object) -> bool:
        return not isinstance(error, MissingDependency)

    async def observe(self) -> None:
        await self.finder.look()

    def ownership(self) -> None:
        """A snapshot has no description to hold a mark."""

    @property
    def _vm(self) -> Compute:
        if self.found is None:
            raise NotReady(f"{self.label}: the VM does not exist")
        return self.found

    async def _at_rest(self) -> Compute:
        await self.tracker.until(self._vm.id, rest_verdict)
        return self._vm
