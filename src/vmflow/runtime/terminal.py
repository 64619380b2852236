"""A flow run for the command line, which has read its input itself and on its operator's word."""

import contextlib
from collections.abc import Mapping
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.settings import get_current_settings

from vmflow.engine.runner import Listener
from vmflow.execution.execution import Execution
from vmflow.runtime.cancelling import unless_cancelled
from vmflow.runtime.execution import final_state
from vmflow.vault import PrefectVault


async def run_for_terminal(name: str, parameters: Mapping[str, Any], execution: Execution, display: Listener) -> None:
    """Raises `RunFailed` if a step failed, and `CancelledRun` after an interruption.

    The flow's name and parameters are only a record. Prefect stores them, so they must hold no secret.
    """

    @flow(name=name, persist_result=False, validate_parameters=False)
    async def recorded() -> State[Any]:
        # They go with the run's name, because Prefect would import FastAPI to store a flow's own parameters.
        return await unless_cancelled(final_state(execution, display, parameters))

    # A temporary server holds up the event loop while it starts, and with it any request that is under way.
    async with execution.head_start(PrefectVault()) if get_current_settings().api.url else contextlib.nullcontext():
        await recorded()
