"""What every run does with its pipeline: plan, ask, lock, apply, report, and end red if a step did."""

import asyncio
import contextlib
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial

from vmflow.core.errors import InvalidInput, NotApplied, Postponed, RunFailed, TooLate, VmflowError, describe
from vmflow.core.result import Result
from vmflow.core.secrets import scrub, scrub_http_logs
from vmflow.engine.approved import APPROVED, ShownPlan
from vmflow.engine.callbacks import Callbacks, Outcome
from vmflow.engine.host import Host
from vmflow.engine.locks.held import HeldLocks
from vmflow.engine.options import RunOptions, checked
from vmflow.engine.run import Run
from vmflow.engine.saved_plan import SavedPlan, require_same_plan
from vmflow.engine.sessions import Sessions
from vmflow.engine.steps.apply import Apply
from vmflow.engine.steps.runner import Listener
from vmflow.pipeline.model import Pipeline
from vmflow.report.markdown import diagram, markdown
from vmflow.report.text import failure, not_applied, success, tally

Load = Callable[[Sessions], Pipeline | Awaitable[Pipeline]]
"""Gives the pipeline. If that takes a look at the platforms, it is through the run's own connections."""


class Execution(Listener):
    """A run that does more than plan and apply overrides `work`, and keeps the rest."""

    host: Host
    sessions: Sessions
    pipeline: Pipeline
    options: RunOptions
    engine: Run

    def __init__(
        self, load: Load, options: Mapping[str, object], *, destroy: bool = False, reloads: bool = False
    ) -> None:
        """The run itself calls `load` and checks the `options`, so that bad input ends it like any other failure.

        One that `reloads` calls it again for each further plan, since its steps depend on what exists.
        """
        self.given = options
        self.result: Result | None = None
        self._load = load
        self._destroy = destroy
        self._reloads = reloads
        self._opened = contextlib.AsyncExitStack()
        self._callbacks: Callbacks | None = None
        self._locks: HeldLocks | None = None
        self._apply: Apply | None = None
        self._announced: set[str] = set()
        self._plan: Result | None = None
        self._is_approved = False

    async def run(self, host: Host) -> Result:
        """Raises `RunFailed` if a step fails."""
        async with self.reporting(host):
            await self.work()
        assert self.result is not None
        return self.result

    async def work(self) -> None:
        await self.plan()
        if apply := await self.go_ahead():
            await apply.all_steps()

    @contextlib.asynccontextmanager
    async def reporting(self, host: Host) -> AsyncIterator[None]:
        """Around the work. It reads the pipeline first, and reports however the work ends."""
        self.host, self.options = host, {"dry_run": self.given.get("dry_run") is True}
        scrub_http_logs()
        async with Sessions(host.vault) as self.sessions:
            try:
                async with self._opened:
                    await self._begin()
                    yield
                if self.result and not self.result.ok:
                    raise self.failure(self.result)
            except Postponed:
                if self._callbacks:
                    await self._callbacks.abandon()
                raise
            except Exception as error:
                raise await self._ended_by(error) from None
            except BaseException:
                await self._end("cancelled", "the run was interrupted")
                if self.result:
                    summary = tally(self.result, planned=False)
                    self.host.logger.warning("Interrupted: %s. The report says what exists.", summary)
                raise
            await self._end("succeeded", None)

    async def plan(self) -> Result:
        """The first plan. It is all that a dry run does."""
        first = self.host.terminal and self.host.terminal.first_plan
        self.engine = await (first.run if first else self.open(self.new_run()))
        saved = SavedPlan.read(self.options["plan"]) if self.options["plan"] else None
        await self.host.record_destinations(self.engine, destroy=self._destroy, dry_run=self.options["dry_run"])
        plan = self._plan = await (first.plan if first else self.engine.plan())
        self.host.record_remarks(plan)
        if saved and not self.host.journal.get(APPROVED):
            saved.require_same(self.engine, plan)
        self._is_approved = bool(saved or (first and first.is_confirmed))
        if self.options["dry_run"]:
            self.result, self.pipeline = self.engine.judged(plan), self.engine.pipeline
            await self.host.record_plan(self.engine, plan, dry_run=True)
        return plan

    async def go_ahead(self, plan: Result | None = None) -> Apply | None:
        """Ask for approval, take the locks and plan again. None in a dry run. Unless given, `plan` is the first."""
        run, options = self.engine, self.options
        shown = self._plan = plan or self._plan
        if options["dry_run"] or shown is None:
            return None
        # An earlier attempt has had the yes, or the rollout that this run is a part of.
        journal = self.host.journal
        earlier = ShownPlan.model_validate(stored) if (stored := journal.get(APPROVED)) else None
        if options["require_approval"] and run.writes and not earlier:
            await self.host.approve(run, shown, options["approval_timeout"])
            self._is_approved = True
        # Where nobody had to be asked, nobody has approved what a later plan may find.
        is_bound = earlier or self._is_approved or options["require_approval"]
        if is_bound:
            run.approve(earlier.approvals if earlier else None)
        locks = self._locks = HeldLocks(self.host.new_lock, self._announce)
        # Somebody who has just approved the plan still wants it.
        in_time = contextlib.nullcontext() if self._is_approved else self.host.unless_too_late(options["max_lateness"])
        async with in_time:
            self._plan = await locks.lock_and_plan(run, shown)
        if earlier:
            await earlier.require_within(run, self._plan)
        elif is_bound:
            require_same_plan(shown, self._plan)
            if journal.is_kept and run.writes:
                await journal.put(APPROVED, (await ShownPlan.of(run, self._plan)).model_dump(mode="json"))
        await self.host.record_plan(run, self._plan, dry_run=False)
        listeners = [self, *self.host.listeners, *filter(None, [self._callbacks, self._display])]
        self._apply = Apply(
            run, self.host.runner, listeners, locks, just_planned=True, clean_up=options["clean_up_on_failure"]
        )
        return self._apply

    def new_run(self) -> Run:
        options = self.options
        run = Run(
            self.pipeline, destroy=self._destroy, sessions=self.sessions, is_thorough=options["dry_run"], **options
        )
        run.reload = self._loaded if self._reloads else None
        run.journal = self.host.journal
        return run

    async def _loaded(self) -> Pipeline:
        loaded = self._load(self.sessions)
        return loaded if isinstance(loaded, Pipeline) else await loaded

    async def open(self, run: Run) -> Run:
        return await self._opened.enter_async_context(run)

    def run_ended(self, result: Result) -> None:
        self.result = result

    def title(self) -> str:
        action = self.pipeline.title or f"{'destroy' if self._destroy else 'apply'} {self.pipeline.name}"
        return f"{action} (dry run)" if self.options["dry_run"] else action

    def report(self, result: Result) -> str:
        if self.options["dry_run"]:
            return markdown(result, planned=True) + diagram(result, self.pipeline.steps)
        return markdown(result, planned=False)

    def conclusion(self, result: Result) -> tuple[str, str]:
        """A name for a run that has succeeded, and a sentence."""
        is_pending = result.pending and not self.options["dry_run"]
        name = "NoMatch" if self.pipeline.matches_nothing else "NotInEffect" if is_pending else "Completed"
        return name, success(result, planned=self.options["dry_run"])

    def failure(self, result: Result) -> RunFailed:
        cleaned_up = self._apply.cleaned_up if self._apply else 0
        return RunFailed(failure(result, cleaned_up), result, bad_input=self.engine.refused)

    @property
    def _display(self) -> Listener | None:
        return self.host.terminal.display if self.host.terminal else None

    async def _begin(self) -> None:
        if url := self.given.get("workflow_callback"):
            self._callbacks = Callbacks(url, self.given.get("workflow_context"), self.host)
        self.options = checked(self.given)
        self.pipeline = (self.host.terminal and self.host.terminal.pipeline) or await self._loaded()
        if self._callbacks:
            self._callbacks.pipeline = self.pipeline.name
        self._opened.push_async_callback(asyncio.wait, [asyncio.create_task(self.host.record_name(self.title()))])

    def _announce(self, news: str) -> None:
        if news not in self._announced:
            self._announced.add(news)
            self.host.logger.info("%s", news)
            if self._display:
                self._display.run_waits(news)

    async def _ended_by(self, error: Exception) -> VmflowError:
        """What to raise. A traceback shows the causes too, and only our own messages are scrubbed."""
        shown = error if isinstance(error, VmflowError) else VmflowError(describe(error))
        if shown is not error:
            self.host.logger.error("%s", scrub("".join(traceback.format_exception(error))))
        await self._end(_outcome(error), str(shown))
        if isinstance(error, NotApplied) and not isinstance(error, TooLate) and self.result:
            shown = RunFailed(f"{self.result.pipeline}: {error}", self.result)
        return shown.with_traceback(error.__traceback__)

    async def _end(self, outcome: Outcome, message: str | None) -> None:
        if self.result is None and self._plan is not None:
            self.result = not_applied(self._plan, message or "")
            if self._display:
                self._display.run_ended(self.result)
        if self.host.terminal and self.result:
            self.host.terminal.result = self.result
            self.host.terminal.conclusion = self.conclusion(self.result) if outcome == "succeeded" else None
            self.host.terminal.is_owed = bool(self._apply and self._apply.is_owed)
        final_calls = [self.host.record_result(self.result, partial(self.report, self.result))] if self.result else []
        if self._locks:
            # Beside the report and not before it: a worker gives a cancelled run only so long.
            final_calls.append(self._locks.release())
        if self._callbacks:
            final_calls.append(self._callbacks.close(outcome, message, self.result, dry_run=self.options["dry_run"]))
        await asyncio.gather(*final_calls)


def _outcome(error: Exception) -> Outcome:
    if isinstance(error, InvalidInput) or (isinstance(error, RunFailed) and error.bad_input):
        return "refused"
    return "not_applied" if isinstance(error, NotApplied) else "failed"
