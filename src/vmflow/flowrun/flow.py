"""What vmflow's flows have in common: a run's options as parameters, a form, and a telling final state."""

import contextlib
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec, TypeVar, cast

import httpx
from prefect import Flow
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.exceptions import TerminationSignal
from prefect.runtime import flow_run
from prefect.states import Completed, Failed
from pydantic import Field
from pydantic_core import to_jsonable_python

from vmflow.core.credentials import without_credentials
from vmflow.core.errors import PlatformError, TooLate, VmflowError
from vmflow.core.result import Result
from vmflow.engine.execution import Execution
from vmflow.engine.options import Option, spelt_out
from vmflow.engine.signals import stopped_by_sigterm
from vmflow.engine.steps.runner import Runner
from vmflow.flowrun.artifacts import publish
from vmflow.flowrun.forms import form_signature
from vmflow.flowrun.host import PrefectHost
from vmflow.flowrun.lateness import refuse_if_late
from vmflow.flowrun.terminal import TERMINAL, unless_cancelled
from vmflow.flowrun.trust import in_deployment
from vmflow.report.markdown import markdown
from vmflow.report.text import success

P = ParamSpec("P")
R = TypeVar("R")
Body = Callable[P, Coroutine[Any, Any, Result]]


class FlowWithForm(Flow[P, R]):
    @property
    def __signature__(self) -> inspect.Signature:
        """Prefect reads this one when it deploys a flow, and that of the function inside when it calls it."""
        return form_signature(self.fn)

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        # Prefect's way imports FastAPI, which would take a command a fifth of its time.
        plain = to_jsonable_python(parameters) if TERMINAL.get() else super().serialize_parameters(parameters)
        return dict(without_credentials(plain))

    if not TYPE_CHECKING:

        def with_options(self, **options):
            copy = super().with_options(**options)
            copy.__class__ = type(self)
            return copy


def vmflow_flow(*options: str) -> Callable[[Body[P]], Flow[P, Coroutine[Any, Any, Result]]]:
    """Prefect's `@flow`, for a function whose `**options` are these options of a run.

    Prefect's validation is off. The engine's messages are better, and Prefect's would print every parameter.
    """

    def define(body: Body[P]) -> Flow[P, Coroutine[Any, Any, Result]]:
        @functools.wraps(body)
        async def run(*args: P.args, **kwargs: P.kwargs) -> Result:
            return cast(Result, await _run(body(*args, **kwargs)))

        vars(run)["__signature__"] = spelt_out(body, options, _as_field)
        return FlowWithForm(run, validate_parameters=False, persist_result=False)

    return define


@contextlib.asynccontextmanager
async def prefect_host(execution: Execution, runner: Runner) -> AsyncIterator[PrefectHost]:
    refuse_if_late(execution.given.get("max_lateness"))
    async with get_client() as client:
        yield PrefectHost(client, runner, TERMINAL.get())


async def _overwrite_credentials() -> None:
    """The server has stored the parameters of a deployment's run before any flow could see them."""
    run = (context := FlowRunContext.get()) and context.flow_run
    if run and (safe := without_credentials(run.parameters)) != run.parameters:
        try:
            async with get_client() as client:
                await client.update_flow_run(run.id, parameters=safe)
        except httpx.HTTPError as error:
            raise PlatformError(
                f"the credentials among the run's parameters could not be overwritten: {error}"
            ) from None


def completed(execution: Execution) -> Result:
    """Prefect ends the run in a state that the flow returns, and gives the caller its data."""
    assert execution.result is not None
    name, message = execution.conclusion(execution.result)
    return cast(Result, Completed(name=name, message=message, data=execution.result))


async def _run(work: Coroutine[Any, Any, Result]) -> State[Any]:
    """Apart from the flow, which `serve` pickles together with all that it names."""
    return await (unless_cancelled(_final_state(work)) if TERMINAL.get() else _final_state(work))


async def _final_state(work: Coroutine[Any, Any, Result]) -> State[Any]:
    owns_process = TERMINAL.get() is not None or in_deployment()
    try:
        with stopped_by_sigterm() if owns_process else contextlib.nullcontext():
            await _overwrite_credentials()
            ended = await work
            return await _reported(ended) if isinstance(ended, Result) else cast(State[Any], ended)
    except TooLate as error:
        return Completed(name="Skipped", message=f"{error} Nothing was done.")
    except VmflowError as error:
        # Were it raised, Prefect would put a sentence about exceptions before the cause.
        return Failed(message=str(error), data=error)
    except BaseExceptionGroup as group:
        signals = group.subgroup(TerminationSignal)
        raise (_first_leaf(signals) if signals else group) from None
    finally:
        work.close()


async def _reported(result: Result) -> State[Any]:
    """For a flow that is made of the public tasks. The others have an `Execution` to do this."""
    is_plan = flow_run.parameters.get("dry_run") in (True, "yes", "true")
    await publish(result, markdown(result, planned=is_plan))
    if terminal := TERMINAL.get():
        terminal.result = result
    return Completed(message=success(result, planned=is_plan), data=result)


def _first_leaf(error: BaseException) -> BaseException:
    return _first_leaf(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


@functools.cache
def _as_field(annotation: Any, option: Option) -> object:
    return Annotated[annotation, Field(title=option.title, description=option.help, ge=option.least)]
