"""When steps begin, who carries out their stages, and who hears of them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from vmflow.core.errors import TransientError
from vmflow.core.resource import BUILD, AnyResource
from vmflow.core.result import Result, StepResult
from vmflow.core.retry import DEFAULT_RETRIES, retry, stage_delay
from vmflow.core.waiting import Verdict, fault
from vmflow.pipeline.model import Pipeline, Step


def walk(steps: Iterable[Step], visit: Callable[[Step], Awaitable[None]], tasks: asyncio.TaskGroup) -> None:
    """Start visiting the steps, each as soon as the visits to those before it have ended."""
    visits: dict[str, asyncio.Task[None]] = {}

    async def in_turn(step: Step) -> None:
        for earlier in (*step.needs, *step.after):
            await visits[earlier]
        await visit(step)

    for step in steps:
        visits[step.key] = tasks.create_task(in_turn(step))


class Locks:
    """Keeps other runs from what this one writes. This one holds none; `HeldLocks` does."""

    async def cover(self, resource: AnyResource) -> bool:
        """Secure what the resource's plan must have to itself. Says whether it has to be observed again for that."""
        return False

    async def complete(self, resource: AnyResource) -> bool:
        """The same, for the pipeline's own lock alone."""
        return False

    async def admit(self) -> None:
        """Return once it is safe to write, or raise."""


NO_LOCKS = Locks()


class RestartQueued(Exception):
    """The step's fresh plan restarts a guest, and others of its fan-out come first."""


@dataclass
class StepRun:
    """One step in an apply. Its runner calls `plan`, and then asks `begins` of each stage in order."""

    resource: AnyResource
    locks: Locks
    retries: int | None
    after: Sequence[AnyResource] = ()
    """The resources that this one had to wait for. They are done, and only draw the graph."""
    is_planned: bool = False
    """Whether the resource's plan is still fresh."""
    is_one_of_many: bool = False
    """Then a wait is not announced. It says what it waits for by itself, if it has to wait at all."""
    may_restart: bool = True

    async def plan(self, build: Callable[[], Awaitable[object]]) -> None:
        """Have a current plan, made under its locks. Raises if that plan may not be carried out."""
        self.resource.before_write = self.locks.admit
        if not self.is_planned:
            await build()
        if await self.locks.cover(self.resource):
            await build()
        self.resource.require_consent()
        if self.resource.plan.restarts and not self.may_restart:
            raise RestartQueued
        if self.resource.plan.updates_marks:
            await self.resource.catch_up_marks()

    async def begins(self, stage: str) -> bool:
        """Whether the plan has work for the stage. If so, this returns once it is safe to write."""
        # A wait that had to plan again may have found work, for which the run holds no lock yet.
        if stage not in self.resource.read_only_stages and await self.locks.complete(self.resource):
            await self.resource.perform(BUILD)
        if stage not in self.resource.plan.stages:
            return False
        if not (self.is_one_of_many and stage in self.resource.read_only_stages):
            self.resource.report(stage.replace("_", " "))
        await self.locks.admit()
        return True


async def perform_with_retries(stage: str, resource: AnyResource, retries: int | None) -> None:
    def delay(error: TransientError, pauses: int) -> float:
        resource.report(fault(f"{error}; trying again"))
        return stage_delay(pauses)

    attempts = 1 + (DEFAULT_RETRIES if retries is None else retries)
    await retry(lambda: resource.perform(stage), on=TransientError, delay=delay, attempts=attempts)


class Runner:
    """Takes a step through its stages, directly. The flows use a subclass that makes each a task run."""

    async def carry_out(self, step: StepRun) -> None:
        await step.plan(lambda: self.perform(BUILD, step))
        for stage in step.resource.stages:
            if await step.begins(stage):
                await self.perform(stage, step)

    async def perform(self, stage: str, step: StepRun) -> None:
        await perform_with_retries(stage, step.resource, step.retries)

    async def share(self, label: str, until_done: Callable[[], Awaitable[None]]) -> None:
        """Stand for many steps that are carried out directly. `until_done` raises if any of them failed."""
        await until_done()


DIRECT = Runner()


class Listener:
    """Hears how an apply goes. Its methods must be quick, and must not raise."""

    def run_waits(self, news: str) -> None: ...

    def run_began(self, pipeline: Pipeline) -> None: ...

    def step_moved(self, key: str, verdict: Verdict) -> None: ...

    def step_ended(self, key: str, result: StepResult) -> None: ...

    def run_ended(self, result: Result) -> None:
        """Also called when the run is interrupted."""
