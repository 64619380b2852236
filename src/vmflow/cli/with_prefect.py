"""What a command needs in order to use Prefect, which is imported only then."""

import asyncio
import contextlib
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from vmflow.core.errors import PlatformError
from vmflow.engine.terminal import FirstPlan, Terminal


class Call(NamedTuple):
    """Of one of `vmflow.flows`. Prefect stores the parameters, so they must hold no secret."""

    flow: str
    parameters: Mapping[str, object]
    ahead: contextlib.AbstractAsyncContextManager[FirstPlan] | None = None
    """Logs in and makes the first plan while the flow run is still being created."""


def prepare_prefect() -> None:
    """Call it before Prefect is imported. What the user has set stands."""
    # The terminal has its own account of a run; Prefect's log still goes to the server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    warnings.filterwarnings("ignore", "Failed to create the Prefect home")  # We say so, where it matters.
    # With no server configured, Prefect starts a temporary one. On a busy machine that outlasts its own limit.
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
    os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")


@contextlib.contextmanager
def with_a_server(terminal: Terminal) -> Iterator[None]:
    """Around the call of a flow: what Prefect raises becomes an interruption, or an error with a remedy."""
    prepare_prefect()
    import httpx
    from prefect.exceptions import CancelledRun, TerminationSignal

    _prepare_temporary_server()
    try:
        yield
    except (CancelledRun, TerminationSignal):
        raise asyncio.CancelledError from None
    except (httpx.HTTPError, RuntimeError) as error:
        if terminal.result is None:
            raise PlatformError(_no_server(error)) from None
        print(f"The Prefect server did not record the end of the run: {error}", file=sys.stderr)


async def call_flow(call: Call, terminal: Terminal) -> None:
    from prefect.settings import get_current_settings

    from vmflow import flows
    from vmflow.flowrun.terminal import TERMINAL

    flow = getattr(flows, call.flow)
    async with contextlib.AsyncExitStack() as stack:
        # A temporary server holds up the event loop while it starts, and with it any request that is under way.
        if call.ahead and get_current_settings().api.url:
            terminal.first_plan = await stack.enter_async_context(call.ahead)
        stack.callback(TERMINAL.reset, TERMINAL.set(terminal))
        await flow(**call.parameters)


def _prepare_temporary_server() -> None:
    """It keeps its database in Prefect's home. If it cannot, Prefect only waits for it until the time is up."""
    from prefect.settings import get_current_settings

    settings = get_current_settings()
    if settings.api.url is None:
        try:
            settings.home.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=settings.home).close()
        except OSError as error:
            remedy = "set PREFECT_HOME to a directory that can be written, or PREFECT_API_URL to a server"
            raise PlatformError(
                f"a temporary Prefect server cannot write to {settings.home}: {error.strerror}; {remedy}"
            ) from None
        print("No Prefect server is configured, so a temporary one starts. --direct skips that wait.", file=sys.stderr)


def _no_server(error: Exception) -> str:
    import httpx
    from prefect.settings import get_current_settings

    url = get_current_settings().api.url
    if url is None:
        return f"cannot start a temporary Prefect server: {str(error).partition(chr(10))[0]}"
    cause = error.__cause__ or error
    if isinstance(cause, httpx.HTTPStatusError):
        return f"the Prefect server at {url} answered {cause.response.status_code}; check the address and the login"
    return f"cannot reach the Prefect server at {url}; start it, or run without Prefect by adding --direct"
