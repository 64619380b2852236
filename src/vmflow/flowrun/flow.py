"""What vmflow's flows have in common: a run's options as parameters, a form, and a telling final state."""

import contextlib
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec, TypeVar, cast

import httpx
from prefect import Flow
from prefect.client.base import ServerType
from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.exceptions import TerminationSignal
from prefect.runtime import flow_run
from prefect.states import Completed, Crashed, Failed
from pydantic import Field
from pydantic_core import to_jsonable_python

from vmflow.core.credentials import without_credentials
from vmflow.core.errors import PlatformError, Postponed, RunFailed, TooLate, VmflowError
from vmflow.core.result import Result
from vmflow.core.values import as_boolean
from vmflow.engine.execution import Execution
from vmflow.engine.options import Option, spelt_out
from vmflow.engine.signals import stopped_by_sigterm
from vmflow.engine.steps.runner import Runner
from vmflow.flowrun.artifacts import publish
from vmflow.flowrun.attempt import ATTEMPT, GIVEN_UP, MOST_RERUNS, Attempt, end_before_a_rerun
from vmflow.flowrun.forms import form_signature, with_consent_labels, with_labels
from vmflow.flowrun.host import PrefectHost
from vmflow.flowrun.lateness import refuse_if_late
from vmflow.flowrun.schedules import with_schedules_defaults
from vmflow.flowrun.terminal import TERMINAL
from vmflow.flowrun.trust import in_deployment
from vmflow.flowrun.watching import heartbeats, release_events, unless_cancelled
from vmflow.report.markdown import markdown
from vmflow.report.text import failure, success

P = ParamSpec("P")
R = TypeVar("R")
Body = Callable[P, Coroutine[Any, Any, Result]]
Work = Callable[[], Coroutine[Any, Any, Result]]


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
        signature = spelt_out(body, options, _as_field)

        @functools.wraps(body)
        async def run(*args: P.args, **kwargs: P.kwargs) -> Result:
            return cast(Result, await _run(body, signature.bind(*args, **kwargs).arguments))

        vars(run)["__signature__"] = signature
        return FlowWithForm(run, validate_parameters=False, persist_result=False)

    return define


@contextlib.asynccontextmanager
async def prefect_host(execution: Execution, runner: Runner) -> AsyncIterator[PrefectHost]:
    refuse_if_late(execution.given.get("max_lateness"))
    async with get_client() as client:
        yield PrefectHost(client, runner, TERMINAL.get())


def completed(execution: Execution) -> Result:
    """Prefect ends the run in a state that the flow returns, and gives the caller its data."""
    assert execution.result is not None
    name, message = execution.conclusion(execution.result)
    return cast(Result, Completed(name=name, message=message, data=_for_the_caller(execution.result)))


def _for_the_caller(result: Result) -> Result | None:
    """Prefect searches every value of the data for futures, and a command has its result from the terminal."""
    return None if TERMINAL.get() else result


async def _run(body: Body[...], parameters: dict[str, Any]) -> State[Any]:
    """Apart from the flow, which Prefect's `serve` pickles together with all that it names."""
    context = FlowRunContext.get()
    if not (context and (run := context.flow_run)):
        return await _final_state(lambda: body(**parameters))
    async with get_client() as client, contextlib.AsyncExitStack() as stack:
        if client.server_type is not ServerType.EPHEMERAL:
            stack.enter_context(heartbeats(run))
        attempt = await Attempt.of(client, run) if run.deployment_id else Attempt()
        stack.callback(ATTEMPT.reset, ATTEMPT.set(attempt))
        release_events(run, attempt)
        if end := end_before_a_rerun(attempt.states):
            return State(type=end.type, name=end.name, message=end.message)
        if attempt.reruns > MOST_RERUNS:
            return Failed(message=GIVEN_UP, data=VmflowError(GIVEN_UP))

        async def work() -> Result:
            attempt.can_start_anew = await _overwrite_credentials(run, client) and bool(run.deployment_id)
            return await body(**with_schedules_defaults(body.__name__, parameters, run))

        ending = _final_state(work, is_deployed=bool(run.deployment_id))
        return await (unless_cancelled(ending, run, client) if TERMINAL.get() or run.deployment_id else ending)


async def _overwrite_credentials(run: FlowRun, client: PrefectClient) -> bool:
    """The server has stored a deployment's parameters before any flow could see them. Says whether they stay whole."""
    if (safe := without_credentials(run.parameters)) == run.parameters:
        return True
    try:
        await client.update_flow_run(run.id, parameters=safe)
    except httpx.HTTPError as error:
        raise PlatformError(f"the credentials among the run's parameters could not be overwritten: {error}") from None
    return False


async def _final_state(work: Work, *, is_deployed: bool = False) -> State[Any]:
    owns_process = TERMINAL.get() is not None or in_deployment()
    try:
        with stopped_by_sigterm() if owns_process else contextlib.nullcontext():
            ended: Result | State[Any] = await work()
            state = await _reported(ended) if isinstance(ended, Result) else ended
            state.message = with_consent_labels(state.message) if is_deployed and state.message else state.message
            return state
    except Postponed as postponed:
        raise postponed.signal from None
    except TooLate as error:
        return Completed(name="Skipped", message=f"{error} Nothing was done.")
    except VmflowError as error:
        # Were it raised, Prefect would put a sentence about exceptions before the cause.
        return Failed(message=with_labels(str(error)) if is_deployed else str(error), data=error)
    except httpx.TransportError as error:
        if not is_deployed:
            raise
        return Crashed(message=f"The Prefect server was away for too long: {error}", data=error)
    except BaseExceptionGroup as group:
        signals = group.subgroup(TerminationSignal)
        raise (_first_leaf(signals) if signals else group) from None


async def _reported(result: Result) -> State[Any]:
    """For a flow that is made of tasks or of other runs. The rest have an `Execution` to do this."""
    is_plan = as_boolean(flow_run.parameters.get("dry_run") or False)
    await publish(result, markdown(result, planned=is_plan))
    if terminal := TERMINAL.get():
        terminal.result = result
    if not result.ok:
        raise RunFailed(failure(result), result)
    name = "NotInEffect" if result.pending and not is_plan else "Completed"
    return Completed(name=name, message=success(result, planned=is_plan), data=_for_the_caller(result))


def _first_leaf(error: BaseException) -> BaseException:
    return _first_leaf(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


@functools.cache
def _as_field(annotation: Any, option: Option) -> object:
    return Annotated[annotation, Field(title=option.title, description=option.help, ge=option.least)]
