"""What a snapshot and a restore do alike: find their VM, and wait until it is at rest."""

from abc import abstractmethod
from functools import cached_property
from typing import TypeVar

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


class AboutVm(Resource[SpecT, Cloud]):
    platform = "decort"

    _owner: Group | None = None
    _group_names: list[str]

    @cached_property
    def tracker(self) -> Tracker[Compute]:
        return Tracker(self, Compute, "VM", self._candidates, lambda: self._is_to_stop)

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
        machine = self.spec.machine
        self._owner, self._group_names = (None, []) if machine.id else await group_of(self.session, machine)
        named = [
            vm for vm in await self._candidates(self.tracker.since) if matches(vm, machine.id, machine.name) and vm.live
        ]
        listed = only(named, "VM", "vm_id")
        self.tracker.found = await self.tracker.read(listed.id) if listed else None

    def ownership(self) -> None:
        """A snapshot has no description to hold a mark."""

    def _require_vm(self) -> Compute:
        if self.found is None or not self.found.live:
            ref = vm_ref(self.spec)
            if not self.spec.vm_id:
                checks.require_group(self.spec.machine, self._owner, self._group_names)
            raise MissingDependency(f"vm: there is no VM {ref}; check its name and its resource group", ref)
        return self.found

    async def _candidates(self, since: float) -> list[Compute]:
        if self._owner:
            return await self.session.computes(self._owner.id, since)
        return await self.session.computes(None, since) if self.spec.vm_id else []

    @property
    def _vm(self) -> Compute:
        if self.found is None:
            raise NotReady(f"{self.label}: the VM does not exist")
        return self.found

    async def _at_rest(self) -> Compute:
        await self.tracker.until(self._vm.id, rest_verdict)
        return self._vm
