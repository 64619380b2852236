"""A snapshot before a restart, and the way back to it if the guest does not come up."""

import contextlib
import json
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import UTC, datetime
from http import HTTPStatus

from vmflow.core.effects import Effect
from vmflow.core.errors import NotReady, PlatformError, TransientError, VmflowError
from vmflow.core.retention import Retention, snapshot_name
from vmflow.core.retry import DEFAULT_RETRIES, retry, stage_delay
from vmflow.core.secrets import held, hold
from vmflow.kube.diff.rules import METADATA_RULES
from vmflow.kube.effects.mounts import snapshot_being_restored
from vmflow.kube.effects.writes import Create
from vmflow.kube.kinds.guest.inside import Inside
from vmflow.kube.kinds.snapshot.plan import snapshot_manifest, under_policy, was_taken_for
from vmflow.kube.kinds.snapshot.status import is_usable
from vmflow.kube.kinds.snapshot.taking import content_of, notes_on, wait_until_restorable
from vmflow.kube.kinds.vm.restore_plan import Wish, plan_restore, restore_manifest
from vmflow.kube.kinds.vm.restoring import Restoration
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec, strategy_in
from vmflow.kube.kinds.vm.view import VmMemory, VmView
from vmflow.kube.objects import RESTORES, SNAPSHOTS, Object, dig, name_of
from vmflow.kube.resource import KubeResource

_POLICY = "before-change"


class Rollback:
    def __init__(self, step: KubeResource[KubevirtVmSpec], view: VmView, memory: VmMemory) -> None:
        self._step = step
        self._spec = step.spec
        self._view = view
        self._memory = memory

    @property
    def way_back(self) -> str | None:
        """The snapshot that this run has taken."""
        return self._memory.snapshot if self._memory.has_snapshot else None

    async def effects(self) -> list[Effect]:
        losses = await self._step.effects_of([Create(self._a_restore)], fresh=False)
        detail = "only in a rollback: what is written after the snapshot"
        return [replace(each, detail=detail, users=(), is_fallback=True) for each in losses]

    @property
    def _a_restore(self) -> Object:
        return restore_manifest(self._wish("rehearsal")._replace(name="rehearsal"), None, self._view.seen.abilities)

    async def rehearse(self) -> None:
        """Raises the cluster's refusal of a snapshot, if the login may ask."""
        spec = self._spec
        name = snapshot_name(spec.name, _POLICY, datetime.now(UTC))
        manifest = snapshot_manifest(spec.namespace, name, spec.name, self._step.timeout)
        await self._step.session.dry_runs.mismatches(SNAPSHOTS, None, manifest, METADATA_RULES)

    async def _require_the_right_to_restore(self) -> None:
        try:
            await self._step.session.dry_run_create(RESTORES, self._a_restore)
        except PlatformError as error:
            # Older releases object to any restore while the VM runs, and to one whose snapshot is yet to be taken.
            if error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
                raise

    async def finish_interrupted(self) -> None:
        vm, spec = self._view.owner.live, self._spec
        restoration = Restoration(self._step, self._wish(snapshot_being_restored(vm) or ""))
        if vm:
            await self._step.busy.take(vm, "a restore")
        await restoration.wait_until_unlocked()
        await restoration.spares.settle()
        is_halted = bool(spec.policy) and strategy_in(spec.policy) == "Halted"
        await restoration.start_vm(stays_down=is_halted or spec.state == "stopped")
        await restoration.wait_for_vm(Inside(self._step.session, "running"))

    async def take_snapshot(self) -> None:
        spec = self._spec
        if self.way_back or not spec.snapshot_before_change:
            return
        self._view.seen.abilities.require_snapshots()
        if spec.rolls_back:
            await self._require_the_right_to_restore()
        name = self._memory.snapshot = self._memory.snapshot or snapshot_name(spec.name, _POLICY, datetime.now(UTC))
        manifest = under_policy(
            snapshot_manifest(spec.namespace, name, spec.name, self._step.timeout), _POLICY, Retention()
        )
        snapshot = await self._step.session.fresh(SNAPSHOTS, spec.namespace, name) or await self._step.create(
            SNAPSHOTS, manifest
        )
        try:
            snapshot = await wait_until_restorable(self._step, snapshot, allow_partial=spec.allow_partial, is_new=True)
        except NotReady as error:
            raise NotReady(f"{self._step.label} was not restarted, for lack of a snapshot: {error.reason}") from None
        self._memory.has_snapshot = True
        self._memory.good_volumes = [*map(_without_cloud_init, dig(self._view.seen.vmi, "spec.volumes", []))]
        about = "; ".join(notes_on(snapshot, await content_of(self._step.session, snapshot)))
        self._step.notes.append(f"the snapshot {name} was taken first: {about}")
        self._step.renew_deadline()  # Or a slow snapshot would be held against the guest.

    @contextlib.asynccontextmanager
    async def if_it_fails(self) -> AsyncIterator[None]:
        try:
            yield
        except NotReady as error:
            if not (self._spec.snapshot_before_change and (outcome := await self._go_back())):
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
        somebody_stepped_in = (
            self._view.seen.vm is None or self._view.seen.strategy == "Halted" or await self._step.undone()
        )
        if not (self._spec.rollback_on_failure and self._memory.restarted_from) or somebody_stepped_in:
            return remedy
        if not self._spec.rolls_back:
            return f"it was not rolled back, which takes allow_data_loss; {remedy}"
        restoration = Restoration(self._step, self._wish(self.way_back))
        self._step.renew_deadline()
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
        try:
            await restoration.wait_for_vm(self._view.owner.inside)
        except NotReady as error:
            return f"it was restored to the snapshot {self.way_back}, and is not up yet: {error.reason}"
        finally:
            await self._view.look()
        return f"it was rolled back to the snapshot {self.way_back}, and runs as before"

    async def _roll_back(self, restoration: Restoration) -> None:
        self._step.report(f"rolling back to the snapshot {self.way_back}")
        await restoration.look(fresh=True)
        plan = plan_restore(restoration.wish, restoration.seen)
        self._step.gate.review(plan, await self._step.effects_of(restoration.writes(plan), fresh=True))
        await restoration.stop_vm()
        await restoration.begin()
        await restoration.wait_for_restore()
        await restoration.start_vm(as_ran={"spec": {"volumes": self._good_volumes()}})

    def _good_volumes(self) -> list[Object]:
        volumes = [*filter(None, map(_with_cloud_init, self._memory.good_volumes))]
        if len(volumes) < len(self._memory.good_volumes):
            self._step.notes.append(
                "it has the snapshot's cloud-init, since another process saw what the guest ran with"
            )
        return volumes

    async def _last_way_back(self) -> str | None:
        snapshots, vm = self._step.session.store(SNAPSHOTS, self._spec.namespace), self._view.seen.vm
        if vm is None or not await snapshots.sync_if_allowed():
            return None
        taken = (each for each in snapshots.objects.values() if was_taken_for(each, _POLICY, vm) and is_usable(each))
        return max(map(name_of, taken), default=None)

    def _wish(self, snapshot: str) -> Wish:
        return Wish(self._spec.namespace, self._spec.name, snapshot, allow_partial=self._spec.allow_partial)


def _without_cloud_init(volume: Object) -> Object:
    return {"held": hold(json.dumps(volume))} if any(key.startswith("cloudInit") for key in volume) else volume


def _with_cloud_init(volume: Object) -> Object | None:
    return json.loads(held(volume["held"]) or "null") if "held" in volume else volume
