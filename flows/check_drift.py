from typing import Annotated

from prefect import flow
from pydantic import Field

from vmflow.core.result import Result
from vmflow.core.spec import Options
from vmflow.core.values import Boolean
from vmflow.execution.drift import DriftCheck
from vmflow.execution.options import RunOptions
from vmflow.runtime.execution import as_flow
from vmflow.runtime.forms import with_form
from vmflow.runtime.parameters import (
    DEFAULT_MAX_LATENESS,
    MaxLateness,
    PipelineSource,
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
    only_reads = not _Flag.parse({"repair": repair}).repair
    options = RunOptions.among(locals() | {"dry_run": only_reads})
    return await as_flow(DriftCheck(lambda _: given_pipeline(pipeline, vars), options))


class _Flag(Options):
    repair: Boolean = False
