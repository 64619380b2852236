"""Asking KubeVirt to start, stop or restart a VM, each exactly once."""

from vmflow.core.errors import NotReady, PlatformError, TransientError, WaitTimeout
from vmflow.kube.effects.writes import Delete, PowerCall
from vmflow.kube.kinds.vm.power import Call
from vmflow.kube.kinds.vm.rollback import Rollback
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.kube.kinds.vm.status import edit_verdict, in_effect_verdict, start_verdict
from vmflow.kube.kinds.vm.view import VmMemory, VmView
from vmflow.kube.objects import (
    VM_CALLS,
    VMIS,
    VMS,
    Object,
    is_terminating,
    uid_of,
)
from vmflow.kube.resource import KubeResource


class PowerCalls:
    def __init__(self, step: KubeResource[KubevirtVmSpec], view: VmView, rollback: Rollback, memory: VmMemory) -> None:
        self._step = step
        self._spec = step.spec
        self._view = view
        self._rollback = rollback
        self._memory = memory

    async def start(self) -> None:
        await self._view.wait_for(start_verdict)
        seen = self._view.seen
        if not seen.has_guest and (seen.strategy == "Halted" or not seen.start_is_coming):
            await self._call("start", {})

    async def stop(self) -> None:
        grace = self._spec.grace_period_seconds
        await self._call("stop", {} if grace is None else {"gracePeriod": grace})

    async def restart(self, *, is_asked_for: bool) -> None:
        """Unless it `is_asked_for`, only if the guest cannot take the change otherwise."""
        async with self._rollback.if_it_fails():
            await self._view.wait_for(edit_verdict)
            is_needed = is_asked_for or self._view.seen.restart_is_required or await self._live_change_is_stuck()
        vmi = self._view.seen.vmi
        if vmi is None or self._memory.restarted_from not in (None, uid_of(vmi)):
            return
        if not is_needed or self._view.seen.queue[:1] == ["Stop"]:
            return
        if self._step.is_in_roll and (vm := self._view.seen.vm):
            await self._step.busy.take(vm, "a roll")
        await self._rollback.take_snapshot()
        # Noted before the request, so that an attempt after a lost reply knows the new guest from the old.
        self._memory.restarted_from = uid_of(vmi)
        if self._view.seen.strategy == "Once":
            # KubeVirt refuses to restart such a VM, but starts a guest whenever it has none.
            await self._step.delete(VMIS, Delete(vmi, is_restart=True))
        elif not is_terminating(vmi):
            await self._call("restart", {"gracePeriodSeconds": 0} if self._spec.grace_period_seconds == 0 else {})

    async def _live_change_is_stuck(self) -> bool:
        """Give KubeVirt `fail_after` to begin what it has promised to do without a restart."""
        if self._spec.wait:
            try:
                await self._view.wait_for(in_effect_verdict)
            except NotReady as error:
                if not (
                    self._view.seen.lacks_its_size
                    and not isinstance(error, WaitTimeout)
                    and not await self._step.undone()
                ):
                    raise
                return True
        return self._view.seen.restart_is_required

    async def _call(self, action: Call, options: Object) -> None:
        if (live := self._view.owner.live) is None:
            raise NotReady(f"{self._step.label} does not exist; apply it first")
        try:
            await self._step.call(PowerCall(live, action), options)
        except TransientError as error:
            # A 409 may mean "already there" or "not like this": only a fresh look tells.
            if error.status == 409:
                await self._view.reread()
                await self._view.look()
            if error.status != 409 or not self._is_under_way(action):
                self._step.distrust()
                raise
        except PlatformError as error:
            if (
                error.status != 404
                or await self._step.session.fresh(VMS, self._spec.namespace, self._spec.name) is None
            ):
                raise
            raise PlatformError(f"the cluster does not serve {VM_CALLS.version}; is virt-api running?") from None
        await self._step.session.fresh(VMS, self._spec.namespace, self._spec.name)
        await self._view.look()

    def _is_under_way(self, action: Call) -> bool:
        seen = self._view.seen
        if action == "stop":
            return seen.strategy == "Halted" or not (seen.has_guest or seen.start_is_coming)
        return action == "start" and (seen.strategy == "Always" or seen.start_is_coming or seen.has_guest)
