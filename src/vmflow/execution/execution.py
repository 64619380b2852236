"""What every run does with its pipeline: plan, ask, take turns, apply, report, and end red if a step did."""

import asyncio
import contextlib
import traceback
from collections.abc import Awaitable, Callable
from functools import partial

from vmflow.core.errors import InvalidInput, NotApplied, RunFailed, TooLate, VmflowError, describe
from vmflow.core.result import Result
from vmflow.core.secrets import scrub, scrub_http_logs
from vmflow.document.model import Pipeline
from vmflow.engine.markdown import diagram, markdown
from vmflow.engine.report import failure, not_applied, success, tally
from vmflow.engine.review import SavedPlan, require_same_plan
from vmflow.engine.run import Run
from vmflow.engine.runner import Listener
from vmflow.engine.sessions import Sessions, Vault
from vmflow.execution.callbacks import Callbacks, Outcome
from vmflow.execution.host import Host
from vmflow.execution.locks.turns import Locks
from vmflow.execution.options import RunOptions

Load = Callable[[Sessions], Pipeline | Awaitable[Pipeline]]
"""Gives the pipeline. If that takes a look at the platforms, it is through the run's own connections."""


class Execution(Listener):
    """A run that does more than plan and apply overrides `work`, and keeps the rest."""

    host: Host
    sessions: Sessions
    pipeline: Pipeline

    def __init__(self, load: Load, options: RunOptions, *, destroy: bool = False) -> None:
        """`load` is called by the run, so that input which it refuses ends it like any other failure."""
        self.options = options
        self.result: Result | None = None
        self._load = load
        self._destroy = destroy
        self._terminal: Listener | None = None
        self._callbacks: Callbacks | None = None
        self._locks: Locks | None = None
        self._announced: set[str] = set()
        self._plan: Result | None = None

    def run_ended(self, result: Result) -> None:
        self.result = result

    def conclusion(self, result: Result) -> tuple[str, str]:
        """A name for a run that has succeeded, and a sentence."""
        name = "NoMatch" if self.pipeline.matches_nothing else "Completed"
        return name, success(result, planned=self.options.dry_run)

    def title(self, pipeline: Pipeline) -> str:
        action = pipeline.title or f"{'destroy' if self._destroy else 'apply'} {pipeline.name}"
        return f"{action} (dry run)" if self.options.dry_run else action

    def report(self, result: Result) -> str:
        if self.options.dry_run is True:
            return markdown(result, planned=True) + diagram(result, self.pipeline.steps)
        return markdown(result, planned=False)

    def head_start(self, vault: Vault) -> contextlib.AbstractAsyncContextManager[None]:
        """Around the start of a host that takes its time, and the run itself. Reading may begin at once."""
        return contextlib.nullcontext()

    async def run(self, host: Host, terminal: Listener | None = None) -> Result:
        """Raises `RunFailed` if a step fails. `terminal` is the display of the command that started the run."""
        self.host, self._terminal = host, terminal
        scrub_http_logs()
        async with Sessions(host.vault) as self.sessions:
            return await self._run_to_the_end()

    async def _run_to_the_end(self) -> Result:
        try:
            result = await self._attempt()
        except Exception as error:
            shown = error if isinstance(error, VmflowError) else VmflowError(describe(error))
            if shown is not error:
                self.host.logger.error("%s", scrub("".join(traceback.format_exception(error))))
            await self._end(_outcome(error), str(shown))
            if isinstance(error, NotApplied) and not isinstance(error, TooLate) and self.result:
                shown = RunFailed(f"{self.result.pipeline}: {error}", self.result)
            # A traceback shows the causes too, and only our own messages are scrubbed.
            raise shown.with_traceback(error.__traceback__) from None
        except BaseException:
            await self._end("cancelled", "the run was interrupted")
            if self.result:
                self.host.logger.warning(
                    "Interrupted: %s. The report says what exists.", tally(self.result, planned=False)
                )
            raise
        await self._end("succeeded", None)
        return result

    async def _attempt(self) -> Result:
        if self.options.workflow_callback:
            self._callbacks = Callbacks(self.options.workflow_callback, self.options.workflow_context, self.host)
        self.options = self.options.checked()
        loaded = self._load(self.sessions)
        pipeline = self.pipeline = loaded if isinstance(loaded, Pipeline) else await loaded
        if self._callbacks:
            self._callbacks.pipeline = pipeline.name
        naming = asyncio.create_task(self.host.record_name(self.title(pipeline)))
        try:
            return await self.work(pipeline)
        finally:
            await asyncio.wait([naming])

    def new_run(self, pipeline: Pipeline, sessions: Sessions) -> Run:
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
            sessions=sessions,
            is_thorough=options.dry_run,
        )

    async def work(self, pipeline: Pipeline) -> Result:
        async with self.new_run(pipeline, self.sessions) as run:
            return await self.carry_out(run, run.plan)

    async def carry_out(self, run: Run, plan: Callable[[], Awaitable[Result]], *, is_approved: bool = False) -> Result:
        options = self.options
        saved = SavedPlan.read(options.plan) if options.plan else None
        await self.host.record_target(run, destroy=self._destroy, dry_run=options.dry_run)
        result = self._plan = await plan()
        self.host.record_remarks(result)
        if saved:
            saved.require_same(run, result)
        if options.dry_run:
            self.result, self.pipeline = result, run.pipeline
        else:
            result = await self.apply(run, result, is_approved=is_approved or saved is not None)
        return unless_failed(result, run)

    async def apply(self, run: Run, plan: Result, *, is_approved: bool = False) -> Result:
        options, self._plan = self.options, plan
        if options.require_approval and run.locks:
            await self.host.approve(run, plan, options.approval_timeout)
            is_approved = True
        if is_approved:
            run.approve()
        locks = self._locks = Locks(self.host.new_lock, self._announce)
        # Somebody who has just approved the plan still wants it.
        async with contextlib.nullcontext() if is_approved else self.host.unless_too_late(options.max_lateness):
            self._plan = await locks.lock_and_plan(run, plan)
        if is_approved:
            require_same_plan(plan, self._plan)
        listeners = [self, *self.host.listeners, *filter(None, [self._callbacks, self._terminal])]
        return await run.apply(
            self.host.runner, listeners, clean_up_on_failure=options.clean_up_on_failure, guard=locks, just_planned=True
        )

    def _announce(self, news: str) -> None:
        if news not in self._announced:
            self._announced.add(news)
            self.host.logger.info("%s", news)
            if self._terminal:
                self._terminal.run_waits(news)

    async def _end(self, outcome: Outcome, message: str | None) -> None:
        if self.result is None and self._plan is not None:
            self.result = not_applied(self._plan, message or "")
            if self._terminal:
                self._terminal.run_ended(self.result)
        dry_run = self.options.dry_run is True
        final_calls = [self.host.record_result(self.result, partial(self.report, self.result))] if self.result else []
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
