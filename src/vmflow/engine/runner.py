"""How steps get their turn, who carries out their stages, and who hears of them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence

from vmflow.core.errors import TransientError
from vmflow.core.resource import AnyResource
from vmflow.core.result import Result, StepResult
from vmflow.core.retry import DEFAULT_RETRIES, stage_delay
from vmflow.core.waiting import Verdict, fault
from vmflow.document.model import Pipeline, Step


def walk(steps: Iterable[Step], visit: Callable[[Step], Awaitable[None]], tasks: asyncio.TaskGroup) -> None:
    """Start visiting the steps, each as soon as the visits to those before it have ended."""
    visits: dict[str, asyncio.Task[None]] = {}

    async def in_turn(step: Step) -> None:
        for earlier in (*step.needs, *step.after):
            await visits[earlier]
        await visit(step)

    for step in steps:
        visits[step.key] = tasks.create_task(in_turn(step))


class Runner:
    """Carries out stages directly. The flows use a subclass that makes each one a Prefect task run."""

    async def stage(
        self, stage: str, resource: AnyResource, retries: int | None, after: Sequence[AnyResource] = ()
    ) -> None:
        """`after` are the resources that this one had to wait for. They are done, and only draw the graph."""
        for attempt in range(DEFAULT_RETRIES if retries is None else retries):
            try:
                await resource.perform(stage)
                return
            except TransientError as error:
                resource.report(fault(f"{error}; trying again"))
                await asyncio.sleep(stage_delay(attempt))
        await resource.perform(stage)

    async def share(self, label: str, until_done: Callable[[], Awaitable[None]]) -> None:
        """Stand for many steps that are carried out directly. `until_done` raises if any of them failed."""
        await until_done()


DIRECT = Runner()


class Guard:
    """Keeps other runs from what this one writes. This one guards nothing; the flows use a subclass with locks."""

    async def cover(self, resource: AnyResource) -> bool:
        """Secure what the resource's plan must have to itself. Says whether it has to be observed again for that."""
        return False

    async def admit(self) -> None:
        """Return once it is safe to write, or raise."""


UNGUARDED = Guard()


class Listener:
    """Hears how an apply goes. Its methods must be quick, and must not raise."""

    def run_waits(self, news: str) -> None: ...

    def run_began(self, pipeline: Pipeline) -> None: ...

    def step_moved(self, key: str, verdict: Verdict) -> None: ...

    def step_ended(self, key: str, result: StepResult) -> None: ...

    def run_ended(self, result: Result) -> None:
        """Also called when the run is interrupted."""
