from prefect import flow

from vmflow.core.result import Result
from vmflow.flows._execution import execute
from vmflow.flows._parameters import AllowDataLoss, DryRun, PipelineSource, Vars
from vmflow.pipeline.load import load_pipeline


@flow(validate_parameters=False, persist_result=False)
async def destroy_pipeline(
    pipeline: PipelineSource, vars: Vars = None, dry_run: DryRun = False, allow_data_loss: AllowDataLoss = False
) -> Result:
    """Remove what a pipeline could create, in reverse order. Disks are kept unless data loss is allowed."""
    return await execute(load_pipeline(pipeline, vars), destroy=True, dry_run=dry_run, allow_data_loss=allow_data_loss)
