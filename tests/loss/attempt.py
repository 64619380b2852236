"""One run of the engine, with the outsider and the interruption that its round asks for."""

import asyncio
from datetime import timedelta
from typing import ClassVar

from loss import promises
from loss.judge import Evidence, Violation
from loss.sequence import AFTER_THE_PLAN, BEFORE_THE_WRITE
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.engine.steps.runner import Listener, Locks
from vmflow.operations.expire import ExpiryRequest, ExpiryRun
from vmflow.pipeline.load import load_pipeline

FAIL_AFTER = 1
_SECONDS_OF_SILENCE = 1.5


async def pipeline_of(world, round):
    document = {"name": round.pipeline, "defaults": {"fail_after": FAIL_AFTER}, "steps": round.steps}
    return load_pipeline(await world.document(document, round) | ({"expires_after": "1d"} if round.expires else {}))


class Attempt(Locks, Listener):
    """Writes go one at a time, and never while the outsider acts. So each view is of a platform at rest."""

    def __init__(self, world, round):
        self.report = None
        self.writes = 0
        self.violations = []
        self._overlap = round.overlap
        self.was_cut_off = self.was_given_up = False
        self._world, self._round = world, round
        self._meddling = dict([round.meddling] if round.meddling else [])
        self._turn = asyncio.Lock()
        self._resources, self._in_force, self._ended = [], set(), set()
        self._before = self._after = None
        self._requests = self._in_flight = 0

    async def run(self, pipeline):
        world = self._world
        at_plan = self._before = world.view
        async with Sessions() as self.sessions, self._new_run(pipeline, self.sessions) as run:
            plan = await self.plan(run)
            self._steps = plan.steps.keys()
            await self._meddle(AFTER_THE_PLAN)
            with world.intercepting(run, self._send):
                self._task = asyncio.create_task(self.apply(run, plan))
                try:
                    await self._see_it_end()
                finally:
                    self._task.cancel()
        last = await world.settle() if self.writes else world.view
        return Evidence(
            at_plan,
            self._before,
            last if self._after is None else self._after,
            last,
            promises.said_in(plan),
            promises.left_open_in(plan),
            self._in_force,
            promises.said_in(self.report),
        )

    async def plan(self, run):
        plan = await run.plan()
        if self._round.approve:
            run.approve()
        return plan

    async def apply(self, run, plan):
        await run.apply(listeners=[self], clean_up_on_failure=self._round.clean_up, locks=self, just_planned=True)

    def _new_run(self, pipeline, sessions):
        round = self._round
        if not round.is_expiry:
            flags = dict.fromkeys(round.flags, True)
            return Run(pipeline, destroy=round.destroy, max_prune=100, sessions=sessions, **flags)

        class WithItsLogin(ExpiryRequest):
            connections: ClassVar = pipeline.connections

        class NextWeek(ExpiryRun):
            def now(self):
                return super().now() + timedelta(days=7)

        request = WithItsLogin.parse(self._world.territory)
        return NextWeek(request, sessions, allow_data_loss="allow_data_loss" in round.flags)

    async def cover(self, resource):
        self._resources.append(resource)
        return False

    async def admit(self):
        async with self._turn:
            if self._ended == self._steps:
                if self._after is None:
                    self._after = await self._world.settle()
            else:
                await self._meddle(BEFORE_THE_WRITE)
            self._requests += 1

    def step_ended(self, key, result):
        self._ended.add(key)

    def run_ended(self, result):
        self.report = result

    @property
    def has_meddled(self):
        return bool(self._round.meddling and not self._meddling)

    async def _meddle(self, moment):
        if moment in self._meddling and await self._world.act(self._meddling.pop(moment)):
            self._before = self._world.view

    async def _send(self, request, *, is_write):
        self._requests += 1
        self._in_flight += 1
        try:
            return await (self._write(request) if is_write else request())
        finally:
            self._in_flight -= 1

    async def _write(self, request):
        async with self._turn:
            self.writes += 1
            for resource in self._resources:
                self._in_force |= promises.said_by(effect.shown() for effect in resource.plan.effects)
            await self._let_another_run()
            await self._cut_off("before")
            try:
                return await request()
            finally:
                await self._cut_off("after")

    async def _let_another_run(self):
        """While this run holds the VM stopped, no other may start it."""

        async def is_running():
            return any(each.is_running for each in (await self._world.settle()).values())

        if self._overlap and not await is_running():
            other, self._overlap = self._overlap, None
            async with Run(await pipeline_of(self._world, other)) as run:
                await run.apply()
            if await is_running():
                self.violations.append(Violation("overlap", "another run started the VM that this one had stopped"))

    async def _cut_off(self, moment):
        if self._round.cut == (moment, self.writes) and not self.was_cut_off:
            self.was_cut_off = True
            self._task.cancel()
            await asyncio.Future()

    async def _see_it_end(self):
        """A run that waits for a platform at rest is cancelled. A short `wait_timeout` would depend on the load."""
        heard = None
        while not (await asyncio.wait([self._task], timeout=_SECONDS_OF_SILENCE))[0]:
            async with self._turn:
                now = (self._requests, len(self._ended), await self._world.rest_mark())
                if now == heard and now[-1] and not self._in_flight:
                    self.was_given_up = self._task.cancel()
                heard = now
        if not self._task.cancelled():
            self._task.result()
