"""`decort_restore`: a VM's disks put back as they were in a snapshot."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

from vmflow.core.errors import NotDelivered, NotReady, PlatformError, TransientError, VmflowError
from vmflow.core.gate import PlanOutdated
from vmflow.core.marks import RESTORING, ROLLBACK_SENT
from vmflow.core.plan import Plan
from vmflow.core.progress import Memory
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import Kept
from vmflow.decort.effects import Call
from vmflow.decort.guest import Login
from vmflow.decort.kinds.kvmvm.plan import DOWN, STARTED, STOPPED, power_calls
from vmflow.decort.kinds.kvmvm.status import POWER_AFTER, power_verdict
from vmflow.decort.kinds.restore.plan import OWED, Record, is_done, owed_power, plan_restore
from vmflow.decort.kinds.restore.spec import DecortRestoreSpec
from vmflow.decort.kinds.snapshot.machine import AboutVm, vm_ref
from vmflow.decort.kinds.snapshot.resource import VmSnapshot


@dataclass(kw_only=True)
class RestoreMemory(Memory):
    answered: Record | None = None
    """The rollback that the platform has taken from this run."""
    is_unsent: bool = False
    """The tag may say that the rollback was sent, and this run knows better."""


class VmRestore(AboutVm[DecortRestoreSpec]):
    memory_type = RestoreMemory
    kind = "decort_restore"
    spec_type = DecortRestoreSpec
    stages = ("power_off", "roll_back", "power", "wait_for_vm")
    read_only_stages = frozenset({"wait_for_vm"})
    example: ClassVar[dict[str, Any]] = {
        "vm": "example",
        "account_name": "demo",
        "rg_name": "demo",
        "snapshot": "example",
    }
    output_names = frozenset({"vm_id", "snapshot", "tech_status"})

    memory: RestoreMemory

    @classmethod
    def ref(cls, spec: DecortRestoreSpec) -> Ref:
        """By the VM, so that two restores of one must be given an order."""
        return vm_ref(spec)._replace(type="decort_restore")

    @classmethod
    def describe(cls, spec: DecortRestoreSpec) -> str:
        return f"VM {vm_ref(spec)}"

    @classmethod
    def uses(cls, spec: DecortRestoreSpec) -> list[Use]:
        return [*super().uses(spec), Use(_snapshot_ref(spec), "need")]

    @classmethod
    def for_destroy(cls, spec: DecortRestoreSpec, unknown: Collection[str] = ()) -> Kept:
        return Kept("left alone: a restore cannot be undone")

    @cached_property
    def _login(self) -> Login:
        return Login(self, self.spec.ssh, self.spec.wait_for)

    async def observe(self) -> None:
        await super().observe()
        await self._login.look(self.found)

    def decide(self) -> Plan:
        plan = self._decide()
        plan.stages += self._wait_stage(has_work=bool(plan.stages))
        return plan

    def _wait_stage(self, *, has_work: bool) -> list[str]:
        is_to_run = (owed_power(self._vm) or self._vm.tech_status) == STARTED
        return ["wait_for_vm"] * self._login.is_due(is_to_run=is_to_run, has_work=has_work)

    async def wait_for_vm(self) -> None:
        if self._vm.tech_status == STARTED:
            await self._login.wait(self._vm)

    def _decide(self) -> Plan:
        if self.memory.answered:
            return Plan(stages=["roll_back", "power"])
        vm = self.finder.require_vm()
        if self.memory.is_unsent:
            vm = vm.model_copy(update={"tags": {key: value for key, value in vm.tags.items() if key != ROLLBACK_SENT}})
        plan = plan_restore(self.spec, vm, _snapshot_ref(self.spec))
        plan.locks = [f"{self.session.lock(vm.account_id)}/vm-{vm.id}"]
        return plan

    def planned_calls(self) -> list[Call]:
        if "power_off" in self.plan.stages:
            stop = [Call("compute/stop", {})] * (self._vm.tech_status not in (STOPPED, DOWN))
            return [*stop, Call("compute/snapshotRollback", self._form)]
        goal = owed_power(self._vm) or self._vm.tech_status
        return [Call(call, {}) for call, _ in power_calls(self._vm.tech_status, goal)]

    def outputs(self) -> dict[str, Any]:
        known = {"vm_id": self.found.id, "tech_status": self.found.tech_status} if self.found else {}
        return {"snapshot": self.spec.snapshot, **known}

    @property
    def _is_to_stop(self) -> bool:
        """A rollback may start a VM that was stopped."""
        return "power_off" not in self.plan.stages

    async def power_off(self) -> None:
        if "power_off" not in self.plan.stages:
            return
        vm = await self._at_rest()
        await self.plan_again()
        self.require_consent()
        if "power_off" not in self.plan.stages:
            return
        # Before the stop, so that none is made for a rollback that cannot be.
        await self.tracker.admit(Call("compute/snapshotRollback", self._form))
        if vm.tech_status != STOPPED or not owed_power(vm):
            await self._tag(RESTORING, OWED.get(vm.tech_status, OWED[STARTED]))
        await self._go_to(STOPPED)

    async def roll_back(self) -> None:
        if "roll_back" not in self.plan.stages:
            return
        if self.memory.answered is None:
            await self._send_rollback()
        if self.memory.answered:
            await self._at_rest()
            await self._tag(self.memory.answered.key, self.memory.answered.value)

    async def power(self) -> None:
        if "power" in self.plan.stages:
            await self._give_power_back()

    async def _send_rollback(self) -> None:
        vm = await self._at_rest()
        if is_done(self.spec, vm):
            return
        if vm.tech_status not in (STOPPED, DOWN):
            raise NotReady(f"{self.label}: the VM has been started meanwhile, so it was not rolled back; run it again")
        record = Record.of(self.spec, vm.snapshot(self.spec.snapshot))
        is_sent = False
        try:
            await self._tag(ROLLBACK_SENT, str(record))
            is_sent = True
            await self.tracker.write("compute/snapshotRollback", self._form)
        except TransientError as error:
            self.memory.is_unsent = not is_sent or isinstance(error, NotDelivered | PlanOutdated)
            raise
        except VmflowError as error:
            # The consent was to a restart, so a refused rollback must not leave the VM down.
            await self._give_power_back()
            is_certain = not isinstance(error, PlatformError) or self.session.is_refusal(error)
            self.notes.append(f"{'nothing was restored, and ' * is_certain}the VM has the power back that it had")
            raise
        self.memory.answered = record

    async def _give_power_back(self) -> None:
        vm = await self._at_rest()
        self.memory.answered = None
        self.plan.stages = ["power", *self._wait_stage(has_work=True)]
        self.gate.review(self.plan, await self.planned_effects())
        await self._go_to(owed_power(vm) or vm.tech_status)
        for key in (ROLLBACK_SENT, RESTORING):
            await self._tag(key, None)

    async def _go_to(self, power: str) -> None:
        for call, news in power_calls(STOPPED if self._vm.tech_status == DOWN else self._vm.tech_status, power):
            self.report(news)
            await self.tracker.write(
                call, {"computeId": self._vm.id, "force": False if call == "compute/stop" else None}
            )
            await self.tracker.until(self._vm.id, partial(power_verdict, POWER_AFTER[call]))

    async def _tag(self, key: str, value: str | None) -> None:
        """The platform may refuse a new value for a key that is there."""
        vm = self._vm
        if vm.tags.get(key) == value:
            return
        if key in vm.tags:
            await self.tracker.write("compute/tagRemove", {"computeId": vm.id, "key": key})
        if value:
            await self.tracker.write("compute/tagAdd", {"computeId": vm.id, "key": key, "value": value})
        self.tracker.found = await self.tracker.read(vm.id)

    @property
    def _form(self) -> dict[str, Any]:
        return {"computeId": self._vm.id, "label": self.spec.snapshot}


def _snapshot_ref(spec: DecortRestoreSpec) -> Ref:
    return Ref(VmSnapshot.kind, str(vm_ref(spec)), spec.snapshot)
