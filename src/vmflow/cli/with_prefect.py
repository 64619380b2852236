"""What a command needs in order to use Prefect, which is imported only then."""

import asyncio
import contextlib
import os
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Coroutine, Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from vmflow.core.errors import PlatformError
from vmflow.engine.runner import Listener
from vmflow.execution.execution import Execution


class Record(NamedTuple):
    """What Prefect is told of a command's run."""

    flow: str
    parameters: Mapping[str, Any]
    tasks: str | None = None
    """The module that has the tasks of its steps, unless they are of the registered kinds."""


def prepare_prefect() -> None:
    """Call it before Prefect is imported. What the user has set stands."""
    # The terminal has its own account of a run; Prefect's log still goes to the server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    warnings.filterwarnings("ignore", "Failed to create the Prefect home")  # We say so, where it matters.
    # With no server configured, Prefect starts a temporary one. On a busy machine that outlasts its own limit.
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
    os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")


def run_as_flow(
    record: Record, execution: Execution, display: Listener, run: Callable[[Coroutine[Any, Any, None]], None]
) -> None:
    prepare_prefect()
    import httpx
    from prefect.exceptions import CancelledRun, TerminationSignal

    from vmflow.runtime.terminal import run_for_terminal

    if record.tasks:
        import_module(record.tasks)
    _prepare_temporary_server()
    try:
        with _sigterm_as_ctrl_c():
            run(run_for_terminal(record.flow, record.parameters, execution, display))
    except (CancelledRun, TerminationSignal):
        raise asyncio.CancelledError from None
    except (httpx.HTTPError, RuntimeError) as error:
        if execution.result is None:
            raise PlatformError(_no_server(error)) from None
        print(f"The Prefect server did not record the end of the run: {error}", file=sys.stderr)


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


@contextlib.contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """Prefect hands the signal on to the handler that it found, and the default one would cut the report short."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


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
