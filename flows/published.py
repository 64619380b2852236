"""The flows behind `vmflow deploy`. They run only as the deployments that it makes, which store their names."""

from typing import Any

from vmflow.core.result import Result
from vmflow.engine.execution import Execution
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.publication import Publication
from vmflow.flows.running import run_steps
from vmflow.operations.drift.check import DriftCheck


@vmflow_flow()
async def pipeline(vars: Any = None, dry_run: Any = False) -> Result:
    published = await Publication.of_this_run()
    return await run_steps(Execution(lambda _: published.pipeline(vars), published.options | {"dry_run": dry_run}))


@vmflow_flow()
async def pipeline_drift(vars: Any = None) -> Result:
    published = await Publication.of_this_run()
    return await run_steps(DriftCheck(lambda _: published.pipeline(vars), {"dry_run": True}))
