"""The mark that a run keeps on a VM or a replica set while it needs that to itself, and which other runs respect.

Locks would not do: a terminal, a CI job and a worker may each have their own. The mark is renewed while the run
lives, so that of a killed run lapses within a lease.
"""

import asyncio
import contextlib
import json
import math
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from vmflow.core.errors import PlatformError, TransientError, VmflowError
from vmflow.core.gate import PlanOutdated
from vmflow.core.marks import BUSY
from vmflow.core.progress import Memory
from vmflow.core.record import digest
from vmflow.core.resource import Resource
from vmflow.core.settings import settings
from vmflow.core.waiting import READY, Verdict, waiting
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.retry import retry_conflicts
from vmflow.kube.objects import VMI_SETS, VMS, Api, Object, annotations_of, name_of, namespace_of

_APIS = {api.kind: api for api in (VMS, VMI_SETS)}
_SECONDS_TO_LET_GO = 2


class Hold(NamedTuple):
    api: Api
    namespace: str
    name: str
    doing: str
    outlasts_failure: bool
    """The mark then stays behind, lapsed, for the next run to find."""


@dataclass(kw_only=True)
class BusyMemory(Memory):
    hold: Hold | None = None


def busy_mark(obj: Object | None) -> Object:
    """Empty if there is none that can be read."""
    with contextlib.suppress(ValueError):
        match mark := json.loads(annotations_of(obj).get(BUSY, "null")):
            case {"doing": str(), "by": str(), "until": int()}:
                return dict(mark)
    return {}


class Busy:
    def __init__(self, step: Resource[Any, Cluster], memory: BusyMemory) -> None:
        self._memory = memory
        self._step = step
        self._cluster = step.session
        # A run that holds the pipeline's lock knows that the last one under that name is over.
        self._by = digest(step.gate.authority.name)
        self._renewing: asyncio.Task[None] | None = None

    def with_another(self, obj: Object | None) -> str | None:
        mark = busy_mark(obj)
        is_alive = mark and mark["by"] != self._by and mark["until"] > time.time()
        return f"another run is at work on it ({mark['doing']})" if is_alive else None

    async def give_way(self, obj: Object) -> None:
        """Before a write. If that has to wait, what was planned is out of date."""
        if (api := _APIS.get(obj["kind"])) is None:
            return
        namespace, name = namespace_of(obj), name_of(obj)
        if not (why := self.with_another(self._cluster.store(api, namespace).get(name) or obj)):
            return

        async def check() -> Verdict:
            still = self.with_another(await self._cluster.fresh(api, namespace, name))
            return waiting(still) if still else READY

        await self._step.waiter.until(check)
        self._step.distrust()
        raise PlanOutdated(f"{self._step.label}: it had to wait, because {why}")

    async def take(self, obj: Object, doing: str, *, outlasts_failure: bool = False) -> None:
        """Until the step's last stage ends, or one fails for good. A login that may only restart does without."""
        hold = Hold(_APIS[obj["kind"]], namespace_of(obj), name_of(obj), doing, outlasts_failure)
        if self._memory.hold == hold:
            return

        async def attempt() -> None:
            if live := await self._cluster.fresh(hold.api, hold.namespace, hold.name):
                await self.give_way(live)
                self._memory.hold = hold  # Before the request, whose reply may be lost.
                await self._cluster.patch(hold.api, live, self._mark(hold, settings().lock_lease))

        try:
            await retry_conflicts(attempt, unless=PlanOutdated)
        except PlatformError as error:
            if error.status != 403 or outlasts_failure:
                raise
            self._memory.hold = None
        self._keep_renewing()

    @contextlib.asynccontextmanager
    async def during(self, stage: str) -> AsyncIterator[None]:
        step = self._step
        self._keep_renewing()
        try:
            yield
        except TransientError:
            raise
        except BaseException:
            await self._let_go(has_failed=True)
            raise
        else:
            if not set(step.stages[step.stages.index(stage) + 1 :]).intersection(step.plan.stages):
                await self._let_go(has_failed=False)
        finally:
            self._stop_renewing()

    def _keep_renewing(self) -> None:
        async def renew() -> None:
            lease = settings().lock_lease
            while True:
                await asyncio.sleep(lease / 3)
                with contextlib.suppress(VmflowError):
                    await self._rewrite(lease)

        if self._memory.hold and self._renewing is None:
            self._renewing = asyncio.create_task(renew())

    def _stop_renewing(self) -> None:
        if self._renewing:
            self._renewing.cancel()
        self._renewing = None

    async def _let_go(self, *, has_failed: bool) -> None:
        self._stop_renewing()
        if hold := self._memory.hold:
            # If this fails, the mark lapses.
            with contextlib.suppress(VmflowError, TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_LET_GO if has_failed else None):
                    await self._rewrite(-1 if has_failed and hold.outlasts_failure else None)
            self._memory.hold = None

    async def _rewrite(self, seconds: float | None) -> None:
        """Only while the mark is this run's."""

        async def attempt() -> None:
            hold = self._memory.hold
            live = hold and await self._cluster.fresh(hold.api, hold.namespace, hold.name)
            if hold and live and busy_mark(live).get("by") == self._by:
                await self._cluster.patch(hold.api, live, self._mark(hold, seconds))

        await retry_conflicts(attempt)

    def _mark(self, hold: Hold, seconds: float | None) -> Object:
        until = seconds and math.ceil(time.time() + seconds)
        mark = until and json.dumps({"version": 1, "doing": hold.doing, "by": self._by, "until": until})
        return {"metadata": {"annotations": {BUSY: mark}}}
