"""What a snapshot and a restore do alike: find their VM, and wait until it is at rest."""

from typing import TypeVar

from vmflow.core.errors import InvalidInput, MissingDependency, NotReady
from vmflow.core.target import Target, Use
from vmflow.core.waiting import READY, Verdict, failed, waiting
from vmflow.decort import checks
from vmflow.decort.api.cloud import matches, only
from vmflow.decort.api.records import Compute, Group
from vmflow.decort.following import CloudResource
from vmflow.decort.kinds.kvmvm.plan import DOWN, PAUSED, STARTED, STOPPED
from vmflow.decort.kinds.kvmvm.spec import KIND
from vmflow.decort.spec import OfVm

SpecT = TypeVar("SpecT", bound=OfVm)


def vm_target(spec: OfVm) -> Target:
    return spec.machine.target(KIND)


def rest_verdict(vm: Compute | None) -> Verdict:
    """Which states a VM passes meanwhile is not documented, so any but the steady ones is waited out."""
    if vm is None or not vm.live:
        return failed("the VM has been deleted")
    if vm.passing or vm.tech_status not in (STARTED, STOPPED, PAUSED, DOWN):
        return waiting(f"the VM is {vm.passing or vm.tech_status}")
    return READY if vm.status == "ENABLED" else failed(f"the VM is {vm.status}; it must be put right on the platform")


class AboutVm(CloudResource[SpecT, Compute]):
    noun = "VM"
    record_type = Compute

    _owner: Group | None = None
    _group_names: list[str]

    @classmethod
    def uses(cls, spec: SpecT) -> list[Use]:
        return [Use(vm_target(spec), "need")]

    @classmethod
    def error_is_certain(cls, error: InvalidInput, unknown: object) -> bool:
        return not isinstance(error, MissingDependency)

    async def observe(self) -> None:
        machine = self.spec.machine
        self._owner, self._group_names = (None, []) if machine.id else await self._group(machine)
        named = [vm for vm in await self._candidates(self._since) if matches(vm, machine.id, machine.name) and vm.live]
        listed = only(named, self.noun, "vm_id")
        self.found = await self._read(listed.id) if listed else None

    def ownership(self) -> None:
        """A snapshot has no description to hold a mark."""

    def _require_vm(self) -> Compute:
        if self.found is None or not self.found.live:
            target = vm_target(self.spec)
            if not self.spec.vm_id:
                checks.require_group(self.spec.machine, self._owner, self._group_names)
            raise MissingDependency(f"vm: there is no VM {target}; check its name and its resource group", target)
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
        await self._until(self._vm.id, rest_verdict)
        return self._vm
