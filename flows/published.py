"""The flows behind `vmflow deploy`. They run only as the deployments that it makes, which store their names."""

from typing import Any

from prefect import flow

from vmflow.core.result import Result
from vmflow.execution.drift import DriftCheck
from vmflow.execution.options import RunOptions
from vmflow.runtime.execution import as_flow, execute
from vmflow.runtime.publication import Publication


@flow(validate_parameters=False, persist_result=False)
async def pipeline(vars: Any = None, dry_run: Any = False) -> Result:
    published = await Publication.of_this_run()
    options = RunOptions.among(published.options | {"dry_run": dry_run})
    return await execute(lambda _: published.pipeline(vars), options)


@flow(validate_parameters=False, persist_result=False)
async def pipeline_drift(vars: Any = None) -> Result:
    published = await Publication.of_this_run()
    return await as_flow(DriftCheck(lambda _: published.pipeline(vars), RunOptions(dry_run=True)))
