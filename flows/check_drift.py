from typing import Annotated, cast

from prefect import flow
from prefect.states import Completed
from pydantic import Field

from vmflow.core.errors import describe
from vmflow.core.result import Result
from vmflow.core.spec import Options
from vmflow.core.values import Boolean
from vmflow.runtime.drift import DriftCheck
from vmflow.runtime.forms import with_form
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
    check = DriftCheck(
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
    name, message = check.verdict()
    check.emit(name, message)
    return cast(Result, Completed(name=name, message=message, data=result))


class _Flag(Options):
    repair: Boolean = False
