"""A flow run for the command line, which has read its input itself and on its operator's word."""

import inspect
from collections.abc import Mapping
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State

from vmflow.engine.runner import Listener
from vmflow.execution.execution import Execution
from vmflow.runtime.cancelling import unless_cancelled
from vmflow.runtime.execution import final_state


async def run_for_terminal(name: str, parameters: Mapping[str, Any], execution: Execution, display: Listener) -> None:
    """Raises `RunFailed` if a step failed, and `CancelledRun` after an interruption.

    The flow's name and parameters are only a record. Prefect stores them, so they must hold no secret.
    """

    async def recorded(**_: Any) -> State[Any]:
        return await unless_cancelled(final_state(execution, display))

    names = [inspect.Parameter(each, inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    vars(recorded)["__signature__"] = inspect.Signature(names)
    await flow(name=name, validate_parameters=False, persist_result=False)(recorded)(**parameters)
