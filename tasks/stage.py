"""What makes a stage of a resource a Prefect task: its name, retries, log and progress bar."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar, cast
from weakref import WeakKeyDictionary

from prefect import Task, get_run_logger
from prefect.cache_policies import NO_CACHE

from vmflow.core.errors import InvalidInput, TransientError
from vmflow.core.resource import AnyResource, Session
from vmflow.core.retry import DEFAULT_RETRIES, JITTER, RETRY_DELAYS
from vmflow.core.waiting import Verdict
from vmflow.tasks.progress import progress_artifact

ResourceT = TypeVar("ResourceT", bound=AnyResource)
ReturnedT = TypeVar("ReturnedT")

# A backstop only. Requests and waits keep deadlines of their own, and those name the cause.
_BACKSTOP_SECONDS = 6 * 3600
_AWAIT_IT = (
    "vmflow's tasks cannot be submitted or mapped, because a connection belongs to one event loop; "
    "await them, with asyncio.gather for many"
)

connection_loops: WeakKeyDictionary[Session, asyncio.AbstractEventLoop] = WeakKeyDictionary()
"""The event loop on which `connect` opened each session."""


class StageTask(Task[..., Coroutine[Any, Any, ReturnedT]], Generic[ResourceT, ReturnedT]):
    """A task that performs one stage of the resource that it is given. Its function is named for the stage."""

    def __init__(self, function: Callable[[ResourceT], Coroutine[Any, Any, ReturnedT]]) -> None:
        def run_name(parameters: dict[str, Any]) -> str:
            return f"{function.__name__.replace('_', ' ')}: {parameters['resource'].label}"

        super().__init__(
            function,
            task_run_name=cast(Callable[[], str], run_name),  # Prefect types the form with parameters too narrowly
            retries=DEFAULT_RETRIES,
            retry_delay_seconds=list(RETRY_DELAYS),
            retry_jitter_factor=JITTER,
            retry_condition_fn=_can_pass,
            timeout_seconds=_BACKSTOP_SECONDS,
            # Whatever the calling flow persists, a second call must act again.
            cache_policy=NO_CACHE,
            persist_result=False,
        )

    if TYPE_CHECKING:

        def __call__(self, resource: ResourceT, **options: Any) -> Coroutine[Any, Any, ReturnedT]: ...  # type: ignore[override]

    def submit(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InvalidInput(_AWAIT_IT)

    def map(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InvalidInput(_AWAIT_IT)


def _can_pass(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.data, TransientError)


async def perform(stage: str, resource: ResourceT) -> ResourceT:
    """Perform the stage, logging each change of state and showing progress as an artifact."""
    # `with_options` makes a plain task, which can be submitted.
    if connection_loops.get(resource.session) not in (None, asyncio.get_running_loop()):
        raise InvalidInput(_AWAIT_IT)
    logger = get_run_logger()
    last_reason = ""

    def log(verdict: Verdict) -> None:
        nonlocal last_reason
        if verdict.reason != last_reason:
            last_reason = verdict.reason
            (logger.warning if verdict.state == "fault" else logger.info)("%s: %s", resource.label, verdict.reason)

    async with progress_artifact(resource.label) as show_progress:
        resource.listeners += [log, show_progress]
        try:
            return await resource.perform(stage)
        finally:
            del resource.listeners[-2:]
