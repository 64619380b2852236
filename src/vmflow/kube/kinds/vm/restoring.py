"""Carries out a restore for the step that asks for one, or that rolls a change back.

Each part looks first, and does only what is left to do.
"""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from vmflow.core.errors import NotReady, TransientError, VmflowError, WaitTimeout
from vmflow.core.marks import RESTORING
from vmflow.core.waiting import READY, Verdict, waiting
from vmflow.kube.abilities import abilities_of
from vmflow.kube.api.retry import retry_conflicts
from vmflow.kube.api.store import EVERYTHING
from vmflow.kube.causes.choosing import NEVER, TWICE, Related
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.restores import template_names
from vmflow.kube.effects.writes import Create, Delete, PowerCall, Update, Write
from vmflow.kube.kinds.disk.needs import add_use_needs
from vmflow.kube.kinds.guest.inside import Inside
from vmflow.kube.kinds.snapshot.taking import content_of, state_by_preference
from vmflow.kube.kinds.vm.restore_plan import (
    RestorePlan,
    SeenRestore,
    Wish,
    as_restored,
    has_begun,
    is_restored,
    owed_power,
    own_restore,
    plan_restore,
    restore_verdict,
    should_run,
    with_power_back,
    with_volumes_as_they_were,
)
from vmflow.kube.kinds.vm.restore_spares import RestoreSpares
from vmflow.kube.kinds.vm.status import SeenVm, vm_verdict
from vmflow.kube.needs import FOLLOW, Needs
from vmflow.kube.objects import (
    CLAIMS,
    EVENTS,
    RESTORES,
    SNAPSHOT_CONTENTS,
    SNAPSHOTS,
    VM_CALLS,
    VMIS,
    VMS,
    VOLUME_SNAPSHOTS,
    Object,
    dig,
    name_of,
    owner_uid,
    uid_of,
)
from vmflow.kube.resource import KubeResource


def add_restore_needs(namespace: str, needs: Needs) -> None:
    for api in (VMS, VMIS, SNAPSHOTS, SNAPSHOT_CONTENTS, RESTORES):
        needs.use(api, namespace)
    needs.allow("apply", RESTORES, namespace, "create", "delete")
    needs.allow("apply", VMS, namespace, "patch")
    needs.use(CLAIMS, namespace)
    needs.allow("apply", CLAIMS, namespace, "create", "patch", "delete")
    needs.allow("apply", VM_CALLS, namespace, "update", subresource="start")
    needs.allow("explain", VOLUME_SNAPSHOTS, namespace, "get")
    needs.allow("explain", EVENTS, namespace, *FOLLOW)
    add_use_needs(namespace, needs)


class Restoration:
    def __init__(self, step: KubeResource[Any], wish: Wish) -> None:
        self.wish = wish
        self.seen = SeenRestore()
        self.spares = RestoreSpares(step, wish.namespace, wish.vm)
        self._step = step
        self._cluster = step.session

    async def look(self, *, fresh: bool = False) -> None:
        cluster, namespace = self._cluster, self.wish.namespace
        abilities = await abilities_of(cluster)
        abilities.require_snapshots()
        restores = cluster.store(RESTORES, namespace)
        if fresh:
            restores.invalidate()
        # In this order: a finished restore followed by the VM is the VM as restored.
        await restores.sync()
        read = cluster.fresh if fresh else cluster.cached
        known = list(restores.objects.values())
        vm, vmi = await read(VMS, namespace, self.wish.vm), await read(VMIS, namespace, self.wish.vm)
        snapshot = await read(SNAPSHOTS, namespace, self.wish.snapshot) if self.wish.snapshot else None
        content = self.spares.content = await content_of(cluster, snapshot)
        state = await state_by_preference(cluster, dig(content, "spec.source.virtualMachine"))
        machine = SeenVm(vm, vmi if vm and owner_uid(vmi) == uid_of(vm) else None, state=state, abilities=abilities)
        self.seen = SeenRestore(machine, snapshot, content, known)

    @property
    def restore(self) -> Object | None:
        return own_restore(self.wish, self.seen)

    def writes(self, plan: RestorePlan) -> Iterator[Write]:
        vm = self.seen.machine.vm
        yield from map(self._withdrawal, plan.abandoned)
        if vm and plan.halted:
            yield Update(vm, plan.halted)
        if plan.create:
            yield Create(plan.create, keeps_templates_disks=True)

    async def stop_vm(self) -> None:
        """Only once all has been checked that can be."""
        await self.wait_until_unlocked()
        plan = await self._what_is_left()
        if plan.create is None:
            return
        await self._step.admit(list(self.writes(plan)))
        await self._take_vm()
        for restore in plan.abandoned:
            await self._step.delete(RESTORES, self._withdrawal(restore))
            await self._step.watch.until_gone(RESTORES, restore)
        await self._cluster.dry_run_create(RESTORES, plan.create)
        async with self._undoing_on_failure():
            await self._make_spares()
            await self._change_vm(lambda _: plan_restore(self.wish, self.seen).halted)
            await self._wait(lambda seen: waiting("its guest is shutting down") if seen.machine.vmi else READY)

    async def begin(self) -> None:
        async with self._undoing_on_failure():
            plan = await self._what_is_left()
            if plan.create is None:
                return
            if self.seen.machine.vmi or plan.abandoned:
                await self.stop_vm()  # Somebody has started it again.
            await self._make_spares()
            await self._change_vm(self._without_newer_templates)
            await self._step.create(RESTORES, plan.create)

    async def wait_for_restore(self) -> None:
        await self._take_vm()
        is_stuck = False
        async with self._undoing_on_failure():
            try:
                await self._wait(lambda seen: READY if is_restored(self.wish, seen) else restore_verdict(self.restore))
            except NotReady as error:
                restore = self.restore
                if isinstance(error, WaitTimeout) or not (restore and await self.spares.can_take_over(restore)):
                    raise
                await self._take_over(restore)
                is_stuck = True
        await self.spares.settle(is_stuck=is_stuck)

    async def _take_over(self, restore: Object) -> None:
        """As long as the restore exists, KubeVirt would make each claim from the snapshot again."""
        await self._step.delete(RESTORES, Delete(restore, is_spare=True))
        await self._step.watch.until_gone(RESTORES, restore)
        await self.wait_until_unlocked()
        await self._change_vm(lambda vm: as_restored(vm, self.seen.content, restore), is_the_restore=True)

    async def _take_vm(self) -> None:
        if vm := self.seen.machine.vm:
            await self._step.busy.take(vm, "a restore")

    async def start_vm(self, *, stays_down: bool = False, as_ran: Object | None = None) -> None:
        """Gives the VM back the power that it had, and takes the mark off. `as_ran` is the snapshot's guest."""

        def resumed(vm: Object) -> Object:
            owed = None if stays_down else owed_power(vm)
            vm = with_power_back(vm, owed) if owed else vm
            must_be_asked = owed and owed.runs and SeenVm(vm).strategy == "Manual"
            return with_volumes_as_they_were(vm if must_be_asked else _unmarked(vm), self.seen.content, as_ran)

        await self._change_vm(resumed)
        machine = self.seen.machine
        if machine.vm and owed_power(machine.vm):
            if not should_run(machine):
                await self._step.call(PowerCall(machine.vm, "start"), {})
            await self._change_vm(_unmarked)

    async def wait_for_vm(self, inside: Inside) -> Verdict:
        await self.look(fresh=True)
        if not should_run(self.seen.machine):
            return READY
        async with inside.waiting():
            return await self._wait(partial(self.guest_verdict, inside), inside)

    @staticmethod
    def guest_verdict(inside: Inside, seen: SeenRestore) -> Verdict:
        machine = replace(seen.machine, inside=inside.answers.get(uid_of(seen.machine.vmi)))
        return vm_verdict(machine, "running", inside.level, inside.interface)

    async def _make_spares(self) -> None:
        """Under new names, the old disks outlast the restore anyway."""
        if self.seen.machine.abilities.restores_in_place:
            await self.spares.make()

    async def wait_until_unlocked(self) -> None:
        await self._wait(_lock_verdict)

    async def _what_is_left(self) -> RestorePlan:
        await self.look(fresh=True)
        plan = plan_restore(self.wish, self.seen)
        if plan.blocked:
            raise NotReady(f"{self._step.label}: {plan.blocked}", plan.blocked)
        return plan

    async def _change_vm(self, edit: Callable[[Object], Object | None], *, is_the_restore: bool = False) -> None:
        async def attempt() -> None:
            await self.look(fresh=True)
            if (vm := self.seen.machine.vm) and (desired := edit(vm)) and desired != vm:
                await self._step.update(VMS, vm, desired, is_restore=is_the_restore)
                await self.look()

        await retry_conflicts(attempt)

    def _without_newer_templates(self, vm: Object) -> Object:
        """KubeVirt would delete their disks. Without a template, a disk is only detached."""
        older = template_names(dig(self.seen.content, "spec.source.virtualMachine"))
        newer = [name for name in template_names(vm) if name not in older]
        self._step.notes += [f"the disk {name} is newer than the snapshot, and is kept" for name in newer]
        staying = [each for each in dig(vm, "spec.dataVolumeTemplates", []) if name_of(each) in older]
        return overlaid(vm, {"spec": {"dataVolumeTemplates": staying or None}}) if newer else vm

    def _withdrawal(self, restore: Object) -> Delete:
        return Delete(restore, is_empty=True, on_behalf_of=owner_uid(restore))

    @contextlib.asynccontextmanager
    async def _undoing_on_failure(self) -> AsyncIterator[None]:
        """The consent was to a restart, so a restore that never began must not leave the VM down."""
        try:
            yield
        except TransientError:
            raise
        except VmflowError:
            try:
                await self._undo()
            except VmflowError as error:
                self._step.notes.append(f"the VM may still be stopped, and a rerun sees to that: {error}")
            raise

    async def _undo(self) -> None:
        self._step.renew_deadline()
        await self.look(fresh=True)
        if (restore := self.restore) and has_begun(restore, self.seen.machine.vm):
            self._step.notes.append("KubeVirt goes on with the restore, and the VM stays stopped; rerun to finish")
            return
        if restore:
            await self._step.take_back(RESTORES, self._withdrawal(restore))
            await self._step.watch.until_gone(RESTORES, restore)
            self._step.gate.retract_losses()
        await self.spares.settle()
        if owed_power(self.seen.machine.vm):
            await self.start_vm()
            self._step.notes.append("nothing was restored, and the VM has the power back that it had")

    async def _wait(self, judge: Callable[[SeenRestore], Verdict], inside: Inside | None = None) -> Verdict:
        async def check() -> Verdict:
            await self.look()
            if inside:
                await inside.ask([self.seen.machine.vmi])
            if judge(self.seen).state in ("ready", "failed"):
                await self.look(fresh=True)  # The watches are not ordered against each other.
            return judge(self.seen)

        store, namespace = self._cluster.store, self.wish.namespace
        triggers = [(store(api, namespace), self.wish.vm) for api in (VMS, VMIS)]
        await store(CLAIMS, namespace).sync_if_allowed()
        return await self._step.watch.until(check, [*triggers, (store(RESTORES, namespace), EVERYTHING)], self._related)

    def _related(self) -> list[Related]:
        claims, vmi = self._cluster.store(CLAIMS, self.wish.namespace), self.seen.machine.vmi
        names = [entry["persistentVolumeClaim"] for entry in dig(self.restore, "status.restores", [])]
        disks = [Related([claim], label=f"disk {name}: ") for name in names if (claim := claims.get(name))]
        return [Related([vmi], NEVER if dig(vmi, "status.phase") == "Running" else TWICE)] if vmi else disks


def _unmarked(vm: Object) -> Object:
    return overlaid(vm, {"metadata": {"annotations": {RESTORING: None}}}) if owed_power(vm) else vm


def _lock_verdict(seen: SeenRestore) -> Verdict:
    """Meanwhile KubeVirt refuses to change the VM's power."""
    for work in ("snapshot", "restore"):
        if name := dig(seen.machine.vm, f"status.{work}InProgress"):
            return waiting(f"the {work} {name} of the VM is in progress")
    return READY
