"""A run as a flow run: it has Prefect for its host, and ends in one of Prefect's states."""

import contextlib
from collections.abc import Mapping
from typing import Any, cast

from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from vmflow.core.errors import TooLate, VmflowError
from vmflow.core.resource import AnyResource
from vmflow.core.result import Result
from vmflow.engine.runner import Listener
from vmflow.execution.execution import Execution, Load
from vmflow.execution.options import RunOptions
from vmflow.runtime.host import PrefectHost
from vmflow.runtime.lateness import skipped, skipped_if_late
from vmflow.runtime.signals import stopped_by_sigterm
from vmflow.runtime.trust import given_step, in_deployment


async def execute(load: Load, options: RunOptions, *, destroy: bool = False) -> Result:
    return await as_flow(Execution(load, options, destroy=destroy))


async def execute_step(kind: type[AnyResource], parameters: Mapping[str, Any]) -> Result:
    """The flow of a kind is a pipeline of one step. `parameters` are the flow's."""
    spec, connection = parameters["spec"], parameters["connection"]
    return await execute(lambda _: given_step(kind.kind, spec, connection), RunOptions.among(parameters))


async def as_flow(execution: Execution) -> Result:
    """Prefect ends the run in a state that the flow returns, and gives the caller its data, or raises that."""
    return cast(Result, await final_state(execution))


async def final_state(
    execution: Execution, terminal: Listener | None = None, parameters: Mapping[str, Any] | None = None
) -> State[Any]:
    """A command gives its display, and the parameters to record."""
    owns_process = terminal is not None or in_deployment()
    try:
        if state := skipped_if_late(execution.options.max_lateness):
            return state
        with stopped_by_sigterm() if owns_process else contextlib.nullcontext():
            async with get_client() as client:
                result = await execution.run(PrefectHost(client, parameters), terminal)
    except TooLate as error:
        return skipped(str(error))
    except VmflowError as error:
        # Were it raised, Prefect would put a sentence about exceptions before the cause.
        return Failed(message=str(error), data=error)
    name, message = execution.conclusion(result)
    return Completed(name=name, message=message, data=result)
