"""What each task does with its resource: it looks at the object itself, and takes it one stage further."""

import contextlib
import json
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial
from typing import TypedDict, cast

from prefect.cache_policies import NO_CACHE, CachePolicy
from prefect.client.schemas.objects import State
from prefect.context import TaskRunContext
from prefect.logging import get_run_logger

from vmflow.core.errors import ConsentNeeded, InvalidInput, NotApplied, TransientError, describe
from vmflow.core.gate import Approval, Authority
from vmflow.core.resource import BUILD, AnyResource
from vmflow.core.result import StepResult
from vmflow.core.retry import JITTER, RETRY_DELAYS
from vmflow.core.waiting import Verdict, waiting
from vmflow.engine.lock_names import pipeline_lock
from vmflow.engine.locks.held import HeldLocks
from vmflow.engine.sessions import fetch_secrets
from vmflow.engine.steps.runner import DIRECT, StepRun
from vmflow.flowrun.events import announce_object
from vmflow.flowrun.terminal import TERMINAL
from vmflow.kinds import kind_named
from vmflow.tasks.progress import progress_artifact
from vmflow.tasks.resource import Resource
from vmflow.tasks.shared import Shared, require_same, with_shared

Listener = Callable[[Verdict], None]

HOUR = 3600
WEEK = 7 * 24 * HOUR
"""For a task that may wait. It is only a backstop: the step's `wait_timeout` ends a wait, and names the cause."""


class _Settings(TypedDict):
    task_run_name: Callable[[], str]
    retry_condition_fn: Callable[[object, object, State[object]], bool]
    retry_delay_seconds: list[float]
    retry_jitter_factor: float
    cache_policy: CachePolicy
    persist_result: bool


def _run_name(parameters: Mapping[str, object]) -> str:
    context = TaskRunContext.get()
    stage, given = context.task.fn.__name__ if context else "", parameters.get("resource") or parameters.get("step")
    name = stage.replace("_", " ")
    try:
        resource = given if isinstance(given, Resource) else Resource.of(given)  # type: ignore[arg-type]
    except InvalidInput:
        return name  # The task says what is wrong.
    is_idle = "resource" in parameters and not resource.has_work(stage)
    return f"{name}: {resource.label}{' (nothing to do)' * is_idle}"


ALIKE: _Settings = {
    "task_run_name": cast(Callable[[], str], _run_name),  # Prefect types the form with parameters too narrowly
    "retry_condition_fn": lambda task, run, state: isinstance(state.data, TransientError),
    "retry_delay_seconds": list(RETRY_DELAYS),
    "retry_jitter_factor": JITTER,
    # Whatever the calling flow persists, a second call must act again.
    "cache_policy": NO_CACHE,
    "persist_result": False,
}
"""What all the tasks have alike: only what can pass is retried, and nothing is cached."""


async def run_build(resource: Resource) -> Resource:
    async def build(listener: Listener, shared: Shared) -> None:
        resource.destination = resource.progress = None
        live = await _take_up(resource, shared, listener)
        if live.kind != resource.kind:
            raise InvalidInput(f"kind: this object takes the tasks of {live.kind}; ask for that kind, or use ensure")
        await live.perform(BUILD)
        resource.effects, resource.progress, resource.outcome = live.plan.effects, live.progress(), live.result()

    if resource.lender:
        return cast(Resource, await resource.lender.perform(BUILD) or resource)
    async with shown_in_prefect(resource.label) as listener:
        await with_shared(partial(build, listener))
    return resource


async def run_stage(stage: str, resource: Resource) -> Resource:
    if not isinstance(resource, Resource):
        raise InvalidInput(f"{stage} takes the resource that build has returned, and not a {type(resource).__name__}")
    if resource.lender:
        return cast(Resource, await resource.lender.perform(stage) or resource)
    if stages := _stages_up_to(stage, resource):
        async with shown_in_prefect(resource.label) as listener:
            await with_shared(partial(_carry_out, stages, resource, listener))
        if not resource.result().error:
            announce_object(resource.result())
    return resource


async def run_all_stages(resource: Resource, retries: int) -> StepResult:
    async def ensure(listener: Listener, shared: Shared) -> StepResult:
        live = await _take_up(resource, shared, listener)
        async with _locks(resource, live, shared, writes=True) as locks:
            await DIRECT.carry_out(StepRun(live, locks, retries, is_one_of_many=True))
        return live.outcome()

    async with shown_in_prefect(resource.label) as listener:
        result = await with_shared(partial(ensure, listener))
    announce_object(result)
    return result


def _stages_up_to(stage: str, resource: Resource) -> list[str]:
    """Those that have work to do. A wait that the flow has left out is made up for, and a write is not."""
    kind, progress = kind_named(resource.kind), resource.progress
    if stage not in kind.stages:
        raise InvalidInput(f"{resource.kind} has no stage {stage}; its stages are {', '.join(kind.stages)}")
    if progress is None:
        raise InvalidInput(f"{resource.label}: call build before {stage}")
    if progress.plan.blocked and not progress.wrote:
        raise ConsentNeeded(f"{resource.label}: {progress.plan.blocked}")
    due = [each for each in kind.stages[: kind.stages.index(stage) + 1] if each in progress.stages_left]
    if left_out := [each for each in due if each != stage and each not in kind.read_only_stages]:
        raise NotApplied(f"{resource.label}: {stage} comes after {', '.join(left_out)}, whose work is still to do")
    return due


async def _carry_out(stages: list[str], resource: Resource, listener: Listener, shared: Shared) -> None:
    """However it ends, the resource is brought up to date, since Prefect hands a retry the very same one."""
    assert resource.progress is not None
    live = await _take_up(resource, shared, listener)
    live.resume(resource.progress)
    live.gate.approved = Approval(resource.effects, shown_by="build")
    # A wait may roll back what its step has written.
    writes = live.wrote or not live.read_only_stages.issuperset(stages)
    try:
        async with _locks(resource, live, shared, writes=writes) as locks:
            await live.perform(BUILD)
            if await locks.cover(live):
                await live.perform(BUILD)
            live.before_write = locks.admit
            for stage in stages:
                await live.perform(stage)
        await live.refresh()
    except BaseException as error:
        reason = describe(error) if isinstance(error, Exception) else "interrupted; the platform carries on"
        resource.progress, resource.outcome = live.progress(), live.result(reason)
        raise
    left = ", ".join(live.stages_left)
    resource.progress = live.progress()
    resource.outcome = live.result(f"unfinished: {left} did not run yet") if left else live.outcome()


async def _take_up(resource: Resource, shared: Shared, listener: Listener) -> AnyResource:
    pipeline = resource.pipeline()
    [step] = pipeline.steps.values()
    secrets = await fetch_secrets(pipeline.secret_names, shared.sessions.vault)
    key = json.dumps([step.kind.platform, resource.connection], sort_keys=True)
    session, destination = await shared.session(pipeline.connections[step.connection], key, secrets)
    resource.destination = resource.destination or destination
    require_same(resource.destination, destination)
    binding = step.bind({}, secrets)
    if binding.spec is None or binding.unknown:
        raise binding.without_value()
    live = step.kind(
        binding.spec, session, authority=Authority(managed=frozenset(filter(None, [step.ref])), name=resource.label)
    )
    live.listeners.append(listener)
    live.distrust()
    return live


@contextlib.asynccontextmanager
async def _locks(resource: Resource, live: AnyResource, shared: Shared, *, writes: bool) -> AsyncIterator[HeldLocks]:
    """The same that the kind's own flow takes."""
    async with HeldLocks(shared.joint_lock, lambda news: live.report(waiting(news))) as locks:
        if writes:
            await locks.take(shared.own_lock(pipeline_lock(resource.label, await live.session.identity())))
            live.distrust()
        yield locks


@contextlib.asynccontextmanager
async def shown_in_prefect(label: str, *, is_alone: bool = True) -> AsyncIterator[Listener]:
    """A listener that logs each change of state, and shows progress as an artifact. Any thread may call it.

    Unless it `is_alone`, an engine tells the terminal.
    """
    context = TaskRunContext.get()
    if not (context and context.task_run.flow_run_id):  # Logs and artifacts belong to a flow run.
        yield lambda verdict: None
        return
    logger, last_reason, terminal = get_run_logger(), "", TERMINAL.get()

    def hear(verdict: Verdict) -> None:
        nonlocal last_reason
        if verdict.reason != last_reason:
            last_reason = verdict.reason
            (logger.warning if verdict.state == "fault" else logger.info)("%s: %s", label, verdict.reason)
            if terminal and terminal.display and is_alone:
                terminal.display.run_waits(f"{label}: {verdict.reason}")
        show_progress(verdict)

    async with progress_artifact(label) as show_progress:
        yield hear
