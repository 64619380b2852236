from typing import Annotated, Unpack

from pydantic import Field

from vmflow.core.result import Result
from vmflow.core.spec import Options
from vmflow.core.values import Boolean
from vmflow.engine.options import CALLBACKS, RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import (
    PipelineSource,
    Vars,
)
from vmflow.flowrun.trust import given_pipeline
from vmflow.flows.running import run_steps
from vmflow.operations.drift.check import DriftCheck

Repair = Annotated[
    bool, Field(title="Repair", description="Put right what needs no consent. It restarts nothing and deletes nothing.")
]


@vmflow_flow(*CALLBACKS, "max_lateness")
async def check_drift(
    pipeline: PipelineSource, vars: Vars = None, repair: Repair = False, **options: Unpack[RunOptions]
) -> Result:
    """Compare a pipeline with what exists. The run ends as InSync, Drifted, Repaired or Failed."""
    options["dry_run"] = not _Flag.parse({"repair": repair}).repair
    return await run_steps(DriftCheck(lambda _: given_pipeline(pipeline, vars), options))


class _Flag(Options):
    repair: Boolean = False
