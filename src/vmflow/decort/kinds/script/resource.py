"""The way to the guest of a DECORT VM, for a script."""

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.core.refs import Ref
from vmflow.core.waiting import Verdict, failed, waiting
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.records import Compute
from vmflow.decort.guest import UNREACHABLE, door_of, pin
from vmflow.decort.kinds.kvmvm.plan import STARTED
from vmflow.decort.kinds.snapshot.machine import VmFinder, vm_ref
from vmflow.decort.spec import OfVm
from vmflow.guest.script import GuestScript
from vmflow.guest.script_spec import GuestScriptSpec
from vmflow.guest.shell import Door

_PLACE = ("vm_id", "rg_name", "rg_id", "account_name", "account_id")


def _of_vm(spec: GuestScriptSpec) -> OfVm:
    return OfVm.model_construct(**spec.model_dump(include={"vm", *_PLACE}))


class DecortScript(GuestScript[Cloud]):
    platform = "decort"
    place_options = _PLACE

    _vm: Compute | None = None

    @classmethod
    def vm_ref(cls, spec: GuestScriptSpec) -> Ref:
        return vm_ref(_of_vm(spec))

    @property
    def held_by(self) -> str | None:
        is_parked = self._vm and OFFICE_HOURS_MARK in self._vm.tags and self._vm.tech_status != STARTED
        return "office hours have stopped its VM" if is_parked else None

    async def door(self) -> Door | Verdict:
        assert self.spec.ssh
        if problems := [Problem(message, (option,)) for option, message in _of_vm(self.spec).conflicts()]:
            raise InvalidInput(*problems)
        finder = VmFinder(self, _of_vm(self.spec))
        await finder.look()
        vm = self._vm = finder.require_vm()
        if vm.passing:
            return waiting(f"the VM {vm} is {vm.passing}")
        if vm.tech_status != STARTED:
            return failed(f"the VM {vm} is {vm.tech_status}, so nothing tells whether the script has run; start it")
        return await door_of(self.session, vm, self.spec.ssh) or failed(f"the VM {vm}: {UNREACHABLE}")

    async def trust(self, host_key: str) -> None:
        assert self._vm
        await pin(self, self._vm, host_key)
