"""A snapshot before a restart, and the way back to it if the guest does not come up."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import UTC, datetime

from vmflow.core.effects import Effect
from vmflow.core.errors import NotReady, TransientError, VmflowError
from vmflow.core.gate import Ownership
from vmflow.core.resource import BUILD
from vmflow.core.retention import snapshot_name
from vmflow.core.retry import DEFAULT_RETRIES, retry, stage_delay
from vmflow.kube.api.objects import SNAPSHOTS, Object, name_of
from vmflow.kube.effects.writes import Create
from vmflow.kube.kinds.snapshot.plan import snapshot_manifest, under_policy, was_taken_for
from vmflow.kube.kinds.snapshot.status import is_usable
from vmflow.kube.kinds.snapshot.taking import content_of, notes_on, wait_until_restorable
from vmflow.kube.kinds.vm.observing import ObservedVm
from vmflow.kube.kinds.vm.restore_plan import Wish, plan_restore, restore_manifest
from vmflow.kube.kinds.vm.restoring import Restoration
from vmflow.kube.kinds.vm.spec import strategy_in

_POLICY = "before-change"


class GuardedVm(ObservedVm):
    way_back: str | None = None
    """The snapshot that this run has taken."""

    _snapshot_name: str | None = None
    _good_guest: Object | None = None

    @property
    def longest_stage(self) -> float:
        return self.timeout * (3 if self.spec.snapshot_before_change else 1)

    async def planned_effects(self) -> list[Effect]:
        effects = await super().planned_effects()
        if "restart_vm" in self.plan.stages and self.spec.rolls_back:
            losses = await self.effects_of([Create(restore_manifest(self._wish(""), None))], fresh=False)
            detail = "only in a rollback: what is written after the snapshot"
            effects += [replace(each, detail=detail, users=(), is_fallback=True) for each in losses]
        return effects

    async def finish_restore(self) -> None:
        if "finish_restore" not in self.plan.stages:
            return
        restoration = Restoration(self, self._wish(""))
        await restoration.wait_until_unlocked()
        is_halted = bool(self.spec.policy) and strategy_in(self.spec.policy) == "Halted"
        await restoration.start_vm(stays_down=is_halted or self.spec.state == "stopped")
        await restoration.wait_for_vm("running", None)
        await self.perform(BUILD)

    async def take_snapshot(self) -> None:
        if "take_snapshot" in self.plan.stages:
            await self._secure_way_back()
            await self.reread()
            await self.perform(BUILD)

    async def _secure_way_back(self) -> None:
        spec = self.spec
        if self.way_back or not spec.snapshot_before_change:
            return
        # Kept, so that an attempt after a lost reply finds the snapshot.
        name = self._snapshot_name = self._snapshot_name or snapshot_name(spec.name, _POLICY, datetime.now(UTC))
        manifest = under_policy(snapshot_manifest(spec.namespace, name, spec.name, self.timeout), _POLICY)
        snapshot = await self.session.fresh(SNAPSHOTS, spec.namespace, name) or await self.create(SNAPSHOTS, manifest)
        try:
            snapshot = await wait_until_restorable(self, snapshot, allow_partial=spec.allow_partial, is_new=True)
        except NotReady as error:
            raise NotReady(f"{self.label} was not restarted, for lack of a snapshot: {error.reason}") from None
        self.way_back, self._good_guest = name, self.seen.vmi
        about = "; ".join(notes_on(snapshot, await content_of(self.session, snapshot)))
        self.notes.append(f"the snapshot {name} was taken first: {about}")
        self.renew_deadline()  # Or a slow snapshot would be held against the guest.

    @contextlib.asynccontextmanager
    async def _with_way_back(self) -> AsyncIterator[None]:
        try:
            yield
        except NotReady as error:
            if not (self.spec.snapshot_before_change and (outcome := await self._go_back())):
                raise
            raise type(error)(f"{error}; {outcome}", error.reason) from None

    async def _go_back(self) -> str | None:
        """Says how things stand."""
        if self.way_back is None:
            # An earlier run's is never restored unasked: the guest may have been at work ever since.
            earlier = await self._last_way_back()
            return (
                earlier and f"the snapshot {earlier} is from before its last restart, and kubevirt_restore restores it"
            )
        remedy = f"the snapshot {self.way_back} is from before the change, and kubevirt_restore restores it"
        somebody_stepped_in = self.seen.vm is None or self.seen.strategy == "Halted" or await self.undone()
        if not (self.spec.rollback_on_failure and self._restarted_from) or somebody_stepped_in:
            return remedy
        if not self.spec.rolls_back:
            return f"it was not rolled back, which takes allow_data_loss; {remedy}"
        restoration = Restoration(self, self._wish(self.way_back))
        self.renew_deadline()
        try:
            await retry(
                lambda: self._roll_back(restoration),
                on=TransientError,
                delay=lambda _, pauses: stage_delay(pauses),
                attempts=1 + DEFAULT_RETRIES,
            )
        except VmflowError as error:
            reason = error.reason if isinstance(error, NotReady) else error
            return f"the rollback to the snapshot {self.way_back} did not succeed either: {reason}"
        await self._look()
        return f"it was rolled back to the snapshot {self.way_back}, and runs as before"

    async def _roll_back(self, restoration: Restoration) -> None:
        self.report(f"rolling back to the snapshot {self.way_back}")
        await restoration.look(fresh=True)
        plan = plan_restore(restoration.wish, restoration.seen)
        self.gate.review(plan, await self.effects_of(restoration.writes(plan), fresh=True), Ownership(), ())
        await restoration.stop_vm()
        await restoration.begin()
        await restoration.wait_for_restore()
        await restoration.start_vm(as_ran=self._good_guest)
        await restoration.wait_for_vm(self.spec.level, self.spec.interface)

    async def _last_way_back(self) -> str | None:
        snapshots, vm = self.session.store(SNAPSHOTS, self.spec.namespace), self.seen.vm
        if vm is None or not await snapshots.sync_if_allowed():
            return None
        taken = (each for each in snapshots.objects.values() if was_taken_for(each, _POLICY, vm) and is_usable(each))
        return max(map(name_of, taken), default=None)

    def _wish(self, snapshot: str) -> Wish:
        return Wish(self.spec.namespace, self.spec.name, snapshot, allow_partial=self.spec.allow_partial)
