"""How a flow's steps become task runs."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Cancelled

from vmflow import tasks
from vmflow.core.errors import VmflowError
from vmflow.core.resource import BUILD, AnyResource
from vmflow.core.result import Result
from vmflow.core.retry import DEFAULT_RETRIES
from vmflow.core.spec import Spec
from vmflow.engine.execution import Execution
from vmflow.engine.options import APPROVAL, CALLBACKS, CONSENTS, RunOptions
from vmflow.engine.steps.runner import Runner, StepRun
from vmflow.flowrun.flow import completed, prefect_host
from vmflow.flowrun.trust import given_step
from vmflow.tasks import operations
from vmflow.tasks.resource import Resource
from vmflow.tasks.stage import shown_in_prefect

EVERY_RUN = ("dry_run", *APPROVAL, *CALLBACKS, "max_lateness")
ONE_STEP = (*EVERY_RUN, *CONSENTS, "adopt", "clean_up_on_failure")

# Later than the resource's own deadline, so that the message that names the cause wins.
_TIMEOUT_MARGIN = 600
_MOST_EDGES = 20


async def run_steps(execution: Execution) -> Result:
    """The engine orders the steps, and each stage that has work to do becomes a task run."""
    async with prefect_host(execution, StageTasks()) as host:
        await execution.run(host)
    return completed(execution)


class _Interruption:
    """Prefect logs a cancelled task as a crash. So the task ends as Cancelled, and its caller passes the news on."""

    def __init__(self) -> None:
        self._error: asyncio.CancelledError | None = None

    async def held_back(self, work: Callable[[], Awaitable[None]]) -> State[None] | None:
        try:
            self.pass_on()
            await work()
        except asyncio.CancelledError as error:
            self._error = error
            return Cancelled(message="Interrupted.")
        return None

    def pass_on(self) -> None:
        if self._error:
            raise self._error


async def _perform(resource: AnyResource, stage: str) -> None:
    async with shown_in_prefect(resource.label, is_alone=False) as listener:
        await resource.perform(stage, listener)


class _Live:
    def __init__(self, resource: AnyResource) -> None:
        self._resource = resource
        self.interruption = _Interruption()

    def has_work(self, stage: str) -> bool:
        return stage in self._resource.plan.stages

    async def perform(self, stage: str) -> State[None] | None:
        return await self.interruption.held_back(partial(_perform, self._resource, stage))


class StageTasks(Runner):
    """Each task gets the step's `retries`, and its `wait_timeout` plus a margin."""

    def __init__(self) -> None:
        self._lent: dict[AnyResource, Resource] = {}

    async def perform(self, stage: str, step: StepRun) -> None:
        live = step.resource
        lent = self._lent[live] = self._lent.get(live) or Resource.lent(live.kind, live.label, _Live(live))
        assert isinstance(lent.lender, _Live)
        interruption = lent.lender.interruption = _Interruption()
        earlier = [self._lent[each] for each in step.after[:_MOST_EDGES] if stage == BUILD and each in self._lent]
        await getattr(tasks if stage in tasks.__all__ else operations, stage).with_options(
            retries=DEFAULT_RETRIES if step.retries is None else step.retries,
            timeout_seconds=live.longest_stage + _TIMEOUT_MARGIN,
        )(lent, wait_for=earlier)
        interruption.pass_on()

    async def share(self, label: str, until_done: Callable[[], Awaitable[None]]) -> None:
        interruption = _Interruption()
        await fan_out(label, partial(interruption.held_back, until_done))
        interruption.pass_on()


@task(task_run_name="{label}", cache_policy=NO_CACHE, persist_result=False)
async def fan_out(label: str, until_done: Callable[[], Awaitable[State[None] | None]]) -> State[None] | None:
    """Stands for all the items of a wide step."""
    return await until_done()


class _CannotBePlanned(VmflowError):
    pass


class SingleRun:
    """The run of one object, whose flow calls the tasks itself."""

    def __init__(self, execution: Execution, kind: str, stack: contextlib.AsyncExitStack) -> None:
        self.resource = Resource.lent(kind, execution.pipeline.name, self)
        self._execution = execution
        self._stack = stack
        self._step: StepRun | None = None
        self.interruption = _Interruption()

    async def go_ahead(self) -> bool:
        """Once it is built: ask for approval, take the locks, and say whether the tasks have anything to do."""
        self.interruption.pass_on()
        if (apply := await self._execution.go_ahead()) is None:
            return False
        if [step.kind.kind for step in self._execution.pipeline.steps.values()] != [self.resource.kind]:
            await apply.all_steps()  # A definition of several objects, or of one that has a kind of its own.
            return False
        self._step = await self._stack.enter_async_context(apply.only_step())
        if self._step:
            await self._step.plan(lambda: self._perform(BUILD))
        return self._step is not None

    def result(self) -> Result:
        return completed(self._execution)

    def has_work(self, stage: str) -> bool:
        return self._step is not None and stage in self._step.resource.plan.stages

    async def perform(self, stage: str) -> State[None] | None:
        return await self.interruption.held_back(partial(self._perform, stage))

    async def _perform(self, stage: str) -> None:
        if self._step is None:
            plan = await self._execution.plan()
            if error := next((step.error for step in plan.steps.values() if step.error), None):
                raise _CannotBePlanned(error)
        elif stage == BUILD or await self._step.begins(stage):
            await _perform(self._step.resource, stage)


@contextlib.asynccontextmanager
async def single_run(
    kind: str, spec: Spec | Mapping[str, object], connection: str | None, options: RunOptions
) -> AsyncIterator[SingleRun]:
    """Around a kind's tasks. However they end, it cleans up if asked, reports, calls back and frees the locks."""
    execution = Execution(lambda _: given_step(kind, spec, connection), options)
    async with (
        prefect_host(execution, StageTasks()) as host,
        execution.reporting(host),
        contextlib.AsyncExitStack() as stack,
    ):
        run = SingleRun(execution, kind, stack)
        try:
            yield run
            run.interruption.pass_on()
        except _CannotBePlanned:
            await run.go_ahead()  # The engine reports the step as failed.
