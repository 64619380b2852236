from prefect import flow

from vmflow.core.result import Result
from vmflow.flows._execution import execute
from vmflow.flows._parameters import AllowDataLoss, AllowRestart, DryRun, PipelineSource, Vars
from vmflow.pipeline.load import load_pipeline


@flow(validate_parameters=False, persist_result=False)
async def run_pipeline(
    pipeline: PipelineSource,
    vars: Vars = None,
    dry_run: DryRun = False,
    allow_restart: AllowRestart = False,
    allow_data_loss: AllowDataLoss = False,
) -> Result:
    """Make everything in a pipeline exist and be ready."""
    loaded = load_pipeline(pipeline, vars)
    return await execute(loaded, dry_run=dry_run, allow_restart=allow_restart, allow_data_loss=allow_data_loss)
