"""The old disk goes last. Its successor is filled under another name first, and then cloned to the right one.

All that is left to do shows in the spare, so that a run can be killed at any point.
"""

import contextlib
from collections.abc import Callable
from typing import Any

from vmflow.core.errors import InvalidInput, NotReady, PlatformError, TransientError, VmflowError, WaitTimeout
from vmflow.core.resource import BUILD
from vmflow.core.waiting import Verdict, waiting
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.disk.manifest import api_of, as_spare, from_spare, spare_name
from vmflow.kube.kinds.disk.spec import DiskSpec, PvcSource
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict, seen_in
from vmflow.kube.objects import CLAIMS, DATA_VOLUMES, Object, is_terminating
from vmflow.kube.resource import KubeResource

AsStep = Callable[[Object, PvcSource | None], KubeResource[DiskSpec]]
"""A spare is made as any disk is, by a step of its own."""


class Spare:
    def __init__(self, step: KubeResource[Any], disk: str, as_step: AsStep) -> None:
        self._as_step = as_step
        self._step = step
        self._disk = disk
        self._stores = [step.session.store(api, step.spec.namespace) for api in (CLAIMS, DATA_VOLUMES)]

    async def fill(self, manifest: Object, source: PvcSource | None = None) -> Object:
        """Returns the manifest to make the disk itself from. `source` is needed for an upload."""
        seen = await self._look()
        spare = self._as_step(as_spare(manifest, seen.claim), source)
        try:
            if seen.spare and not await _is_as_asked(spare):
                await self.discard()
                spare = self._as_step(as_spare(manifest, seen.claim), source)
            await spare.perform(BUILD)
            if spare.observed() and not seen.spare:
                raise NotReady(f"the name {spare.spec.name} is taken by another disk")
            for stage in spare.stages:
                if stage in spare.plan.stages:
                    await spare.perform(stage)
        except (TransientError, WaitTimeout):
            raise  # The next attempt goes on with it.
        except (NotReady, PlatformError) as error:
            if seen.main is None:
                raise
            with contextlib.suppress(VmflowError):
                await self.discard()
            reason = f"the disk {self._disk} is kept, since the new one could not be made beside it: "
            reason += error.reason if isinstance(error, NotReady) else str(error)
            raise NotReady(f"{self._step.label}: {reason}", reason) from None
        finally:
            self._step.wrote |= spare.wrote
        made = (await self._look()).spare
        return from_spare(manifest, made.claim) if made and made.is_filled else manifest

    async def finish(self) -> None:
        """Once the disk itself is filled."""
        attempts, seen = Attempts(), SeenDisk()

        async def check() -> Verdict:
            nonlocal attempts, seen
            seen = await self._look()
            if seen.main is None or is_terminating(seen.main):
                return waiting(f"disk {self._disk} has not been made yet")
            attempts = attempts.after(seen)
            return disk_verdict(seen, attempts)

        try:
            await self._step.watch.until(check, [(each, self._disk) for each in self._stores], lambda: [seen.related()])
        except NotReady as error:
            remedy = f"its spare {spare_name(self._disk)} is kept, and a rerun goes on from there"
            raise type(error)(f"{error}; {remedy}", error.reason) from None
        await self.discard()

    async def discard(self) -> None:
        if (spare := (await self._look()).spare) and spare.main:
            await self._step.delete(api_of(spare.main), Delete(spare.main, is_spare=True))
            for part in filter(None, (spare.volume, spare.claim)):
                await self._step.watch.until_gone(api_of(part), part)

    async def _look(self) -> SeenDisk:
        for store in self._stores:
            await store.sync_if_allowed(self._disk, spare_name(self._disk))
        claims, volumes = self._stores
        return seen_in(claims.objects, volumes.objects, self._disk)


async def _is_as_asked(spare: KubeResource[DiskSpec]) -> bool:
    """The file may have changed since an earlier run made it."""
    try:
        await spare.perform(BUILD)
    except InvalidInput:
        return False
    return spare.plan.action != "replace"
