"""Carries out a plan, step by step, and accounts for every step whatever happens."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from vmflow.core.errors import InvalidInput, PlatformError, describe
from vmflow.core.resource import AnyResource
from vmflow.core.result import Result, StepResult
from vmflow.core.waiting import Verdict
from vmflow.engine.steps.fan_out import SharedRun, shared_runs
from vmflow.engine.steps.planned import PlannedRun
from vmflow.engine.steps.rolling import rolls_of
from vmflow.engine.steps.runner import DIRECT, Listener, Locks, RestartQueued, Runner, StepRun, walk
from vmflow.pipeline.model import Step


class Apply:
    """One pass over the planned steps."""

    def __init__(
        self,
        run: PlannedRun,
        runner: Runner,
        listeners: list[Listener],
        locks: Locks,
        *,
        just_planned: bool,
        clean_up: bool,
    ) -> None:
        self.cleaned_up = 0
        """How many of its own creations the clean-up after a failure has removed."""
        self._cleans_up = clean_up
        self._run = run
        self._steps = run.pipeline.steps
        self._is_refused = run.refused
        self._runner = runner
        self._listeners = listeners
        self._locks = locks
        self._just_planned = just_planned
        self._results: dict[str, StepResult] = {}
        self._outputs: dict[str, dict[str, Any]] = {}
        self._begun: dict[str, AnyResource] = {}
        self._shared: dict[str, SharedRun] = {}
        self._rolls = rolls_of(self._steps, run.planned)
        self._clusters = run.clusters
        self._behind: set[str] = set()
        """The connections whose cluster or cloud has been written to through another."""
        self._slots = {
            step.group: asyncio.Semaphore(step.max_parallel) for step in self._steps.values() if step.max_parallel
        }

    async def all_steps(self) -> Result:
        async with self._accounting(), asyncio.TaskGroup() as tasks:
            self._shared = shared_runs(self._steps.values(), self._runner, tasks)
            walk(self._steps.values(), self._apply_step, tasks)
        return self._result

    @contextlib.asynccontextmanager
    async def only_step(self) -> AsyncIterator[StepRun | None]:
        """For a pipeline of one step, whose stages the caller carries out. None if there is nothing to carry out."""
        [step] = self._steps.values()
        async with self._accounting():
            if result := self._without_work(step):
                self._end(step, result)
                yield None
                return
            step_run = await self._begin(step)
            try:
                yield step_run
            except Exception as error:
                self._end(step, step_run.resource.result(describe(error)))
            else:
                self._end(step, step_run.resource.outcome())

    @contextlib.asynccontextmanager
    async def _accounting(self) -> AsyncIterator[None]:
        for listener in self._listeners:
            listener.run_began(self._run.pipeline)
        try:
            yield
            await self._settle()
            if self._cleans_up and any(result.error for result in self._results.values()):
                await self._clean_up()
        finally:
            self._account_for_interruption()
            self._result = self._run.summarise(self._results)
            self._result.changed |= any(resource.wrote for resource in self._begun.values())
            for listener in self._listeners:
                listener.run_ended(self._result)

    async def _apply_step(self, step: Step) -> None:
        self._end(step, self._without_work(step) or await self._when_it_may_restart(step))

    def _without_work(self, step: Step) -> StepResult | None:
        """The result of a step that is not to be begun."""
        planned = self._run.planned[step.key]
        if self._is_refused:
            return (
                planned.result if planned.result.error else _skipped(step, "nothing was written: the input has errors")
            )
        if planned.cannot_run and planned.resource:
            return planned.resource.result(f"{planned.resource.label}: {planned.resource.plan.blocked}")
        if planned.cannot_run:
            return planned.result
        if planned.held_for:
            return _skipped(
                step, f"not begun: it would stop or delete something for {planned.held_for}, which cannot run"
            )
        if unmet := sorted(need for need in step.needs if self._results[need].status in ("failed", "skipped")):
            return _skipped(step, f"needs {unmet[0]}, which did not succeed")
        is_idle = planned.is_idle and not planned.updates_marks
        is_settled = step.kept or ((is_idle or planned.result.error) and not planned.may_move)
        return planned.result if is_settled else None

    async def _when_it_may_restart(self, step: Step) -> StepResult:
        roll, planned = self._rolls.get(step.key), self._run.planned[step.key].resource
        restarts = bool(planned and planned.plan.restarts)
        while True:
            if roll and restarts:
                await roll.queue_up(step.key)
                if not roll.may_restart(step.key):
                    return _skipped(step, f"not begun: restarts have halted, since {roll.halted_by} did not come up")
            try:
                return await self._in_a_slot(step)
            except RestartQueued:
                restarts = True

    async def _in_a_slot(self, step: Step) -> StepResult:
        """An interrupted step keeps its slot. A signal can strike it alone, a moment before the rest are cancelled."""
        if (slots := self._slots.get(step.group)) is None:
            return await self._carry_out(step)
        await slots.acquire()
        try:
            result = await self._carry_out(step)
        except Exception:
            slots.release()
            raise
        slots.release()
        return result

    async def _carry_out(self, step: Step) -> StepResult:
        if shared := self._shared.get(step.key):
            shared.begin()
        try:
            step_run = await self._begin(step)
        except InvalidInput as error:
            return StepResult(kind=step.kind.kind, status="failed", error=str(error))
        resource = step_run.resource
        try:
            await (DIRECT if shared else self._runner).carry_out(step_run)
        except RestartQueued:
            raise
        except Exception as error:
            return resource.result(describe(error))
        finally:
            if resource.wrote:
                cluster = self._clusters[step.connection]
                self._behind |= {name for name, each in self._clusters.items() if each == cluster} - {step.connection}
        return resource.outcome()

    async def _begin(self, step: Step) -> StepRun:
        as_planned, is_shared = self._fresh_plan(step), step.key in self._shared
        resource = self._begun[step.key] = as_planned or self._bound(step)
        await self._catch_up(step.connection)
        resource.gate.approved = self._run.approval(step)
        resource.is_in_roll = step.key in self._rolls
        resource.listeners.append(partial(self._moved, step.key))
        after = [] if is_shared else [self._begun[need] for need in step.needs if need in self._begun]
        may_restart = step.key not in self._rolls or self._rolls[step.key].may_restart(step.key)
        return StepRun(resource, self._locks, step.retries, after, as_planned is not None, is_shared, may_restart)

    async def _catch_up(self, connection: str) -> None:
        if connection in self._behind:
            self._behind.remove(connection)
            await self._run.sessions[connection].forget()

    def _fresh_plan(self, step: Step) -> AnyResource | None:
        """A step that has waited for nothing would only be planned again from the very same lists."""
        planned = self._run.planned[step.key]
        waited = step.needs or step.after or step.max_parallel or planned.may_move or step.key in self._rolls
        return planned.resource if self._just_planned and not waited else None

    def _bound(self, step: Step) -> AnyResource:
        binding = self._run.bind(step, self._outputs)
        if binding.spec is None or binding.unknown:
            raise binding.without_value()
        # Only a wait tells that a guest has come back.
        must_wait = step.key in self._rolls and self._rolls[step.key].may_restart(step.key)
        return self._run.resource(step, binding.spec.model_copy(update={"wait": True}) if must_wait else binding.spec)

    def _moved(self, key: str, verdict: Verdict) -> None:
        for listener in self._listeners:
            listener.step_moved(key, verdict)

    def _end(self, step: Step, result: StepResult) -> None:
        result.target = step.description or result.target or self._run.descriptions.get(step.key)
        self._results[step.key] = result
        self._outputs[step.key] = result.outputs
        if roll := self._rolls.get(step.key):
            roll.step_ended(step.key, has_failed=result.error is not None)
        if shared := self._shared.get(step.key):
            shared.step_ended(result.error)
        for listener in self._listeners:
            listener.step_ended(step.key, result)

    @property
    def is_owed(self) -> bool:
        """Whether something is pending for a step that was to wait until all is in effect."""
        resources = {key: self._begun.get(key) or self._run.planned[key].resource for key in self._results}
        return any(self._results[key].pending and each and each.spec.wait for key, each in resources.items())

    async def _settle(self) -> None:
        for key, resource in self._begun.items():
            result = self._results[key]
            # Only the report is at stake here, and the step has already succeeded.
            with contextlib.suppress(PlatformError):
                if result.error is None and resource.used_as and await resource.refresh():
                    self._results[key] = resource.result().model_copy(update={"seconds": result.seconds})

    async def _clean_up(self) -> None:
        for key in reversed(list(self._steps)):
            if resource := self._begun.get(key):
                try:
                    if resource.wrote:
                        await self._locks.admit()
                    if await resource.remove_created():
                        self.cleaned_up += 1
                        self._results[key].notes.append("created by this run, and removed again because it failed")
                    elif resource.wrote and self._results[key].action != "delete":
                        self._results[key].notes.append("left by the clean-up: not known to be this run's creation")
                except Exception as error:
                    self._results[key].notes.append(f"left behind by the clean-up: {describe(error)}")

    def _account_for_interruption(self) -> None:
        for key, step in self._steps.items():
            if key in self._results:
                continue
            resource = self._begun.get(key)
            if resource is None:
                self._end(step, _skipped(step, "not begun: the run was interrupted"))
                continue
            after = "after writing; the platform carries on; rerun to finish"
            result = resource.result(f"interrupted {after if resource.wrote else 'before it wrote anything'}")
            self._end(step, result.model_copy(update={"interrupted": True}))


def _skipped(step: Step, why: str) -> StepResult:
    return StepResult(kind=step.kind.kind, status="skipped", notes=[why])
