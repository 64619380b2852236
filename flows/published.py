"""The flows behind `vmflow deploy`. They run only as the deployments that it makes, which store their names."""

from typing import Any

from vmflow.core.result import Result
from vmflow.engine.execution import Execution
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.publication import Order
from vmflow.flows.running import run_steps
from vmflow.operations.drift.check import DriftCheck


@vmflow_flow()
async def pipeline(vars: Any = None, dry_run: Any = False) -> Result:
    order = await Order.of_this_run(vars)
    execution = Execution(lambda _: order.pipeline(), order.publication.options | {"dry_run": dry_run})
    async with order.carried_out_by(execution):
        return await run_steps(execution)


@vmflow_flow()
async def pipeline_drift(vars: Any = None) -> Result:
    order = await Order.of_this_run(vars)
    return await run_steps(DriftCheck(lambda _: order.pipeline(), {"dry_run": True}))
