from typing import Unpack

from vmflow.core.result import Result
from vmflow.engine.execution import Execution
from vmflow.engine.options import EXTENT, RunOptions
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.parameters import (
    PipelineSource,
    Vars,
)
from vmflow.flowrun.trust import given_pipeline
from vmflow.flows.running import ONE_STEP, run_steps


@vmflow_flow(*ONE_STEP, *EXTENT, "plan")
async def run_pipeline(pipeline: PipelineSource, vars: Vars = None, **options: Unpack[RunOptions]) -> Result:
    """Make everything in a pipeline exist and be ready."""
    return await run_steps(Execution(lambda _: given_pipeline(pipeline, vars), options))
