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
from vmflow.flows.running import EVERY_RUN, run_steps


@vmflow_flow(*EVERY_RUN, *EXTENT, "allow_data_loss", "clean_up_on_failure")
async def destroy_pipeline(pipeline: PipelineSource, vars: Vars = None, **options: Unpack[RunOptions]) -> Result:
    """Remove what a pipeline could create, in reverse order. Disks are kept unless data loss is allowed."""
    return await run_steps(Execution(lambda _: given_pipeline(pipeline, vars), options, destroy=True))
