"""What every flow does with its pipeline: plan, ask, take turns, apply, report, and end red if a step did."""

import asyncio
import contextlib
import traceback
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, cast

from prefect import get_run_logger
from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from vmflow.core.errors import InvalidInput, NotApplied, RunFailed, VmflowError, describe
from vmflow.core.resource import AnyResource
from vmflow.core.result import Result
from vmflow.core.secrets import scrub, scrub_http_logs
from vmflow.document.model import Pipeline
from vmflow.engine.markdown import diagram, markdown
from vmflow.engine.report import failure, not_applied, one_line, remarks, success, tally
from vmflow.engine.review import SavedPlan, require_same_plan
from vmflow.engine.run import Run
from vmflow.engine.runner import Listener
from vmflow.engine.sessions import Sessions
from vmflow.runtime import approval
from vmflow.runtime.artifacts import publish
from vmflow.runtime.callbacks import Callbacks, Outcome
from vmflow.runtime.composition import TaskRunner
from vmflow.runtime.heading import log_target, name_run
from vmflow.runtime.lateness import TooLate, skipped, skipped_if_late, unless_too_late
from vmflow.runtime.locks.turns import Locks
from vmflow.runtime.parameters import RunOptions
from vmflow.runtime.run_log import RunLog
from vmflow.runtime.signals import stopped_by_sigterm
from vmflow.runtime.trust import given_step, in_deployment
from vmflow.vault import PrefectVault

Load = Callable[[Sessions], Pipeline | Awaitable[Pipeline]]
"""Gives the pipeline. If that takes a look at the platforms, it is through the run's own connections."""


async def execute(load: Load, options: RunOptions, *, destroy: bool = False) -> Result:
    """`load` is called here, so that input which it refuses ends the run like any other failure."""
    return await Execution(options, destroy).as_flow(load)


async def execute_step(kind: type[AnyResource], parameters: Mapping[str, Any]) -> Result:
    """The flow of a kind is a pipeline of one step. `parameters` are the flow's."""
    spec, connection = parameters["spec"], parameters["connection"]
    return await execute(lambda _: given_step(kind.kind, spec, connection), RunOptions.among(parameters))


class Execution(Listener):
    """A flow that does more than plan and apply overrides `work`, and keeps the rest."""

    _client: PrefectClient
    sessions: Sessions

    def __init__(self, options: RunOptions, destroy: bool = False, terminal: Listener | None = None) -> None:
        """`terminal` is the display of the command that started this run, and owns the process."""
        self._logger = get_run_logger()
        self.options = options
        self._destroy = destroy
        self._terminal = terminal
        self._callbacks: Callbacks | None = None
        self._locks: Locks | None = None
        self._announced: set[str] = set()
        self._plan: Result | None = None
        self._diagram = ""
        self._matches_nothing = False
        self.result: Result | None = None

    def run_ended(self, result: Result) -> None:
        self.result = result

    async def as_flow(self, load: Load) -> Result:
        """Prefect ends the run in a state that the flow returns, and gives the caller its data, or raises that."""
        return cast(Result, await self.final_state(load))

    async def final_state(self, load: Load) -> State[Any]:
        try:
            return skipped_if_late(self.options.max_lateness) or self.succeeded(await self._run(load))
        except TooLate as error:
            return skipped(str(error))
        except VmflowError as error:
            return self.failed(error)

    def succeeded(self, result: Result) -> State[Any]:
        name = "NoMatch" if self._matches_nothing else "Completed"
        return Completed(name=name, message=success(result, planned=self.options.dry_run), data=result)

    def failed(self, error: VmflowError) -> State[Any]:
        """Were it raised, Prefect would put a sentence about exceptions before the cause."""
        return Failed(message=str(error), data=error)

    def title(self, pipeline: Pipeline) -> str:
        action = pipeline.title or f"{'destroy' if self._destroy else 'apply'} {pipeline.name}"
        return f"{action} (dry run)" if self.options.dry_run else action

    def report(self, result: Result) -> str:
        if self.options.dry_run is True:
            return markdown(result, planned=True) + self._diagram
        return markdown(result, planned=False)

    async def _run(self, load: Load) -> Result:
        scrub_http_logs()
        owns_process = self._terminal is not None or in_deployment()
        with stopped_by_sigterm() if owns_process else contextlib.nullcontext():
            async with get_client() as self._client, Sessions(PrefectVault()) as self.sessions:
                return await self._run_to_the_end(load)

    async def _run_to_the_end(self, load: Load) -> Result:
        try:
            result = await self._attempt(load)
        except Exception as error:
            shown = error if isinstance(error, VmflowError) else VmflowError(describe(error))
            if shown is not error:
                self._logger.error("%s", scrub("".join(traceback.format_exception(error))))
            await self._end(_outcome(error), str(shown))
            if isinstance(error, NotApplied) and not isinstance(error, TooLate) and self.result:
                shown = RunFailed(f"{self.result.pipeline}: {error}", self.result)
            # A traceback shows the causes too, and only our own messages are scrubbed.
            raise shown.with_traceback(error.__traceback__) from None
        except BaseException:
            await self._end("cancelled", "the run was interrupted")
            if self.result:
                self._logger.warning("Interrupted: %s. The report says what exists.", tally(self.result, planned=False))
            raise
        await self._end("succeeded", None)
        return result

    async def _attempt(self, load: Load) -> Result:
        if self.options.workflow_callback:
            self._callbacks = Callbacks(self.options.workflow_callback, self.options.workflow_context)
        self.options = self.options.checked()
        loaded = load(self.sessions)
        pipeline = loaded if isinstance(loaded, Pipeline) else await loaded
        self._matches_nothing = pipeline.matches_nothing
        if self._callbacks:
            self._callbacks.pipeline = pipeline.name
        naming = asyncio.create_task(name_run(self._client, self.title(pipeline)))
        try:
            return await self.work(pipeline)
        finally:
            await asyncio.wait([naming])

    def new_run(self, pipeline: Pipeline) -> Run:
        options = self.options
        return Run(
            pipeline,
            destroy=self._destroy,
            allow_restart=options.allow_restart,
            allow_data_loss=options.allow_data_loss,
            adopt=options.adopt,
            prune=options.prune,
            max_prune=options.max_prune,
            only=options.only or (),
            sessions=self.sessions,
        )

    async def work(self, pipeline: Pipeline) -> Result:
        options = self.options
        saved = SavedPlan.read(options.plan) if options.plan else None
        async with self.new_run(pipeline) as run:
            await log_target(run, destroy=self._destroy, dry_run=options.dry_run)
            result = self._plan = await run.plan()
            self.log_remarks(result)
            if saved:
                saved.require_same(run, result)
            if options.dry_run:
                self.result, self._diagram = result, diagram(result, run.pipeline.steps)
            else:
                result = await self.apply(run, result, is_approved=saved is not None)
        return unless_failed(result, run)

    async def apply(self, run: Run, plan: Result, *, is_approved: bool = False) -> Result:
        options, self._plan = self.options, plan
        if options.require_approval and run.locks:
            in_full = markdown(plan, planned=True) + diagram(plan, run.pipeline.steps)
            await approval.ask(plan, in_full, options.approval_timeout)
            is_approved = True
        if is_approved:
            run.approve()
        locks = self._locks = Locks(self._client, self._announce)
        # Somebody who has just approved the plan still wants it.
        async with contextlib.nullcontext() if is_approved else unless_too_late(options.max_lateness):
            self._plan = await locks.lock_and_plan(run, plan)
        if is_approved:
            require_same_plan(plan, self._plan)
        listeners = [self, RunLog(), *filter(None, [self._callbacks, self._terminal])]
        return await run.apply(TaskRunner(), listeners, clean_up_on_failure=options.clean_up_on_failure, guard=locks)

    def log_remarks(self, result: Result) -> None:
        for remark in remarks(result):
            self._logger.warning("%s", one_line(remark))

    def _announce(self, news: str) -> None:
        if news not in self._announced:
            self._announced.add(news)
            self._logger.info("%s", news)
            if self._terminal:
                self._terminal.run_waits(news)

    async def _end(self, outcome: Outcome, message: str | None) -> None:
        if self.result is None and self._plan is not None:
            self.result = not_applied(self._plan, message or "")
            if self._terminal:
                self._terminal.run_ended(self.result)
        dry_run = self.options.dry_run is True
        final_calls = [publish(self.result, self.report(self.result))] if self.result else []
        if self._locks:
            # Beside the report and not before it: a worker gives a cancelled run only so long.
            final_calls.append(self._locks.release())
        if self._callbacks:
            final_calls.append(self._callbacks.close(outcome, message, self.result, dry_run=dry_run))
        await asyncio.gather(*final_calls)


def unless_failed(result: Result, run: Run) -> Result:
    if not result.ok:
        raise RunFailed(failure(result, run.cleaned_up), result, bad_input=run.refused)
    return result


def _outcome(error: Exception) -> Outcome:
    if isinstance(error, InvalidInput) or (isinstance(error, RunFailed) and error.bad_input):
        return "refused"
    return "not_applied" if isinstance(error, NotApplied) else "failed"
