from typing import Annotated, cast

from prefect import flow
from prefect.events import emit_event
from prefect.states import Completed
from pydantic import Field

from vmflow.core.errors import RunFailed, describe
from vmflow.core.result import Result
from vmflow.core.spec import Options
from vmflow.core.values import Boolean
from vmflow.document.model import Pipeline
from vmflow.engine.drift import Drift, for_survey, survey
from vmflow.engine.report import failure
from vmflow.engine.run import Run
from vmflow.runtime.execution import Execution
from vmflow.runtime.forms import with_form
from vmflow.runtime.heading import log_target
from vmflow.runtime.lateness import TooLate, skipped, skipped_if_late
from vmflow.runtime.parameters import (
    DEFAULT_MAX_LATENESS,
    MaxLateness,
    PipelineSource,
    RunOptions,
    Vars,
    WorkflowCallback,
    WorkflowContext,
)
from vmflow.runtime.trust import given_pipeline

Repair = Annotated[
    bool, Field(title="Repair", description="Put right what needs no consent. It restarts nothing and deletes nothing.")
]

_EVENTS = {"InSync": "in-sync", "Drifted": "drifted", "Repaired": "repaired", "Failed": "failed"}
_MOST_IN_MESSAGE = 5
_MOST_IN_EVENT = 200


@with_form
@flow(validate_parameters=False, persist_result=False)
async def check_drift(
    pipeline: PipelineSource,
    vars: Vars = None,
    repair: Repair = False,
    max_lateness: MaxLateness = DEFAULT_MAX_LATENESS,
    workflow_callback: WorkflowCallback = None,
    workflow_context: WorkflowContext = None,
) -> Result:
    """Compare a pipeline with what exists. The run ends as InSync, Drifted, Repaired or Failed."""
    # Prefect ends the run in a state that the flow returns, and hands the caller that state's data.
    if too_late := skipped_if_late(max_lateness):
        return cast(Result, too_late)
    only_reads = not _Flag.parse({"repair": repair}).repair
    check = _Check(
        RunOptions(
            dry_run=only_reads,
            workflow_callback=workflow_callback,
            workflow_context=workflow_context,
            max_lateness=max_lateness,
        )
    )
    try:
        result = await check.run(lambda _: given_pipeline(pipeline, vars))
    except TooLate as error:
        return cast(Result, skipped(str(error)))
    except Exception as error:
        check.emit("Failed", describe(error))
        raise
    found = check.findings()
    name = "Drifted" if found["drifted"] or found["not_ready"] else "Repaired" if found["repaired"] else "InSync"
    message = "; ".join(f"{what.replace('_', ' ')}: {_some(keys)}" for what, keys in found.items() if keys)
    message = f"{result.pipeline}: {message or 'everything matches, and is ready'}"
    check.emit(name, message)
    return cast(Result, Completed(name=name, message=message, data=result))


class _Flag(Options):
    repair: Boolean = False


class _Check(Execution):
    _name = "unknown"
    _drift: Drift | None = None

    async def work(self, pipeline: Pipeline) -> Result:
        self._name = pipeline.name
        async with Run(for_survey(pipeline), sessions=self.sessions) as run:
            await log_target(run, destroy=False, dry_run=self.options.dry_run)
            drift = self._drift = await survey(pipeline, run)
        self.result = drift.result if self.options.dry_run else drift.after({})
        if drift.repairs.steps and not self.options.dry_run:
            async with Run(drift.repairs, sessions=self.sessions) as run:
                await self.apply(run, await run.plan())
        if not self.result.ok:
            raise RunFailed(failure(self.result), self.result)
        return self.result

    def run_ended(self, result: Result) -> None:
        assert self._drift is not None
        self.result = self._drift.after(result.steps)

    def findings(self) -> dict[str, list[str]]:
        def having(status: str) -> list[str]:
            return [key for key, step in self.result.steps.items() if step.status == status] if self.result else []

        return {
            "drifted": having("changed" if self.options.dry_run else "skipped"),
            "not_ready": self._drift.not_ready if self._drift else [],
            "repaired": [] if self.options.dry_run else having("changed"),
            "failed": having("failed"),
        }

    def emit(self, state: str, message: str) -> None:
        emit_event(
            f"vmflow.drift.{_EVENTS[state]}",
            resource={"prefect.resource.id": f"vmflow.pipeline.{self._name}", "prefect.resource.name": self._name},
            payload={"message": message, **{what: keys[:_MOST_IN_EVENT] for what, keys in self.findings().items()}},
        )


def _some(keys: list[str]) -> str:
    more = len(keys) - _MOST_IN_MESSAGE
    return ", ".join(keys[:_MOST_IN_MESSAGE]) + (f" and {more} more" if more > 0 else "")
