"""How the engine hands a step to the tasks of its kind's flow, with which retries and which timeout."""

from collections.abc import Awaitable, Callable, Sequence
from pkgutil import resolve_name
from typing import Any, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from vmflow.core.resource import AnyResource
from vmflow.core.retry import DEFAULT_RETRIES
from vmflow.engine.runner import Runner, Turn
from vmflow.kinds import KINDS
from vmflow.tasks.stage import StageTask

ResourceT = TypeVar("ResourceT", bound=AnyResource)

# Later than the resource's own deadline, so that the message that names the cause wins.
_TIMEOUT_MARGIN = 600
_MOST_EDGES = 20


class StepTasks:
    """Runs the tasks of one step. Each gets the step's `retries`, and its `wait_timeout` plus a margin."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    async def plan(self, build: StageTask[ResourceT, Any], resource: ResourceT) -> None:
        """Observe and plan, unless the run has only just done so under its locks. Raises if consent is missing."""
        await self._turn.plan(lambda: self._call(build, resource, self._turn.after[:_MOST_EDGES]))

    async def run(self, stage: StageTask[ResourceT, Any], resource: ResourceT) -> None:
        """Run the task, if the plan has work for it."""
        if await self._turn.begins(stage.name):
            await self._call(stage, resource)

    async def _call(self, stage: Task[..., Any], resource: AnyResource, after: Sequence[AnyResource] = ()) -> None:
        await stage.with_options(
            retries=DEFAULT_RETRIES if self._turn.retries is None else self._turn.retries,
            timeout_seconds=resource.longest_stage + _TIMEOUT_MARGIN,
        )(resource, wait_for=list(after))


Composition = Callable[[ResourceT, StepTasks], Awaitable[None]]

COMPOSITIONS: dict[type[AnyResource], Composition[Any]] = {}


def tasks_of(kind: type[ResourceT]) -> Callable[[Composition[ResourceT]], Composition[ResourceT]]:
    """Marks the function that runs the tasks of a step of this kind, in its own flow and in a pipeline alike."""

    def mark(composition: Composition[ResourceT]) -> Composition[ResourceT]:
        COMPOSITIONS[kind] = composition
        return composition

    return mark


@task(task_run_name="{label}", cache_policy=NO_CACHE, persist_result=False)
async def fan_out(label: str, until_done: Callable[[], Awaitable[None]]) -> None:
    """Stands for all the items of a wide step."""
    await until_done()


class TaskRunner(Runner):
    async def carry_out(self, turn: Turn) -> None:
        kind = type(turn.resource)
        if kind not in COMPOSITIONS:
            resolve_name(KINDS[kind.kind].flow)  # Its tasks stand in the module of its flow.
        await COMPOSITIONS[kind](turn.resource, StepTasks(turn))

    async def share(self, label: str, until_done: Callable[[], Awaitable[None]]) -> None:
        await fan_out(label, until_done)
