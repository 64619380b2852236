"""`kubevirt_restore`: a VM put back as it was in a snapshot."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, ClassVar

from vmflow.core.refs import Ref, Use
from vmflow.core.resource import Kept
from vmflow.guest.options import LOGIN_LEVELS, checked_login
from vmflow.kube.effects.writes import Write
from vmflow.kube.kinds.disk.status import FILL_TIMEOUT
from vmflow.kube.kinds.guest.inside import Inside, add_inside_needs
from vmflow.kube.kinds.guest.status import addresses_of
from vmflow.kube.kinds.restore.spec import KubevirtRestoreSpec
from vmflow.kube.kinds.vm.restore_plan import RestorePlan, Wish, plan_restore
from vmflow.kube.kinds.vm.restoring import Restoration, add_restore_needs
from vmflow.kube.needs import Needs
from vmflow.kube.objects import SNAPSHOTS, VMS, dig, name_of
from vmflow.kube.ownership import ref_for
from vmflow.kube.resource import KubeResource


class Restore(KubeResource[KubevirtRestoreSpec]):
    kind = "kubevirt_restore"
    spec_type = KubevirtRestoreSpec
    stages = ("stop_vm", "apply", "wait_for_restore", "start_vm", "wait_for_vm")
    read_only_stages = frozenset({"wait_for_vm"})
    example: ClassVar[dict[str, Any]] = {"namespace": "vms", "vm": "example-vm", "snapshot": "example"}
    output_names = frozenset({"name", "namespace", "vm", "snapshot", "restored_at", "addresses"})

    plan: RestorePlan

    @classmethod
    def ref(cls, spec: KubevirtRestoreSpec) -> Ref:
        """By the VM, so that two restores of one must be given an order."""
        return Ref("restore", spec.namespace, spec.vm)

    @classmethod
    def describe(cls, spec: KubevirtRestoreSpec) -> str:
        return f"{VMS.kind} {cls.ref(spec)}"

    @classmethod
    def uses(cls, spec: KubevirtRestoreSpec) -> list[Use]:
        vm = ref_for(VMS.kind, spec.namespace, spec.vm)
        return [*super().uses(spec), Use(vm, "need"), Use(_snapshot_ref(spec), "need")]

    @classmethod
    def for_destroy(cls, spec: KubevirtRestoreSpec, unknown: Collection[str] = ()) -> Kept:
        return Kept("left alone: a restore cannot be undone")

    @classmethod
    def add_needs(cls, spec: KubevirtRestoreSpec, needs: Needs) -> None:
        add_restore_needs(spec.namespace, needs)
        add_inside_needs(spec.namespace, spec.level, needs)

    @property
    def default_timeout(self) -> float:
        return FILL_TIMEOUT

    @cached_property
    def _restoration(self) -> Restoration:
        spec = self.spec
        return Restoration(self, Wish(spec.namespace, spec.vm, spec.snapshot, spec.name, spec.allow_partial))

    async def observe(self) -> None:
        checked_login(self.spec.ssh, self.spec.level)
        await self.begin_observing()
        await self._restoration.look(fresh=self.wrote)

    def decide(self) -> RestorePlan:
        is_expected = _snapshot_ref(self.spec) in self.expected
        plan = plan_restore(self._restoration.wish, self._restoration.seen, snapshot_is_expected=is_expected)
        if not plan.stages and self.spec.level in LOGIN_LEVELS:  # No status tells whether the guest got that far.
            plan.stages = ["wait_for_vm"]
        plan.stages = [stage for stage in plan.stages if self.spec.wait or stage != "wait_for_vm"]
        return plan

    def observed(self) -> None:
        """The VM is not this step's to mark."""

    def planned_writes(self) -> Iterator[Write]:
        return self._restoration.writes(self.plan)

    def outputs(self) -> dict[str, Any]:
        restore, vmi = self._restoration.restore, self._restoration.seen.machine.vmi
        outputs = self.spec.model_dump(include={"namespace", "vm", "snapshot"})
        if restore:
            outputs |= {"name": name_of(restore), "restored_at": dig(restore, "status.restoreTime")}
        return outputs | ({} if self.plan.create and not self.wrote else {"addresses": addresses_of(vmi or {})})

    async def reread(self) -> None:
        await self._restoration.look(fresh=True)

    async def stop_vm(self) -> None:
        if "stop_vm" in self.plan.stages:
            await self._restoration.stop_vm()

    async def apply(self) -> None:
        if "apply" in self.plan.stages:
            await self.write()

    async def write(self) -> None:
        await self._restoration.begin()

    async def wait_for_restore(self) -> None:
        if "wait_for_restore" in self.plan.stages:
            await self._restoration.wait_for_restore()

    async def start_vm(self) -> None:
        if "start_vm" in self.plan.stages:
            await self._restoration.start_vm()

    async def wait_for_vm(self) -> None:
        self.verdict = await self._restoration.wait_for_vm(Inside(self.session, self.spec.level, ssh=self.spec.ssh))


def _snapshot_ref(spec: KubevirtRestoreSpec) -> Ref:
    return ref_for(SNAPSHOTS.kind, spec.namespace, spec.snapshot)
