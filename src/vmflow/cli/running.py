"""Runs a flow for the terminal: its progress on standard error, and its result on standard output."""

import asyncio
import contextlib
import os
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from vmflow.cli.options import Extent, Shared
from vmflow.cli.progress import Display, progress_display
from vmflow.cli.rendering import show
from vmflow.cli.status import BAD_INPUT, DONE, FAILED, INTERRUPTED
from vmflow.core.errors import PlatformError, RunFailed
from vmflow.core.result import Result
from vmflow.document.model import Pipeline
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.vault import PrefectVault


def prepare_prefect() -> None:
    """Call it before Prefect is imported. What the user has set stands."""
    # The terminal has its own account of a run; Prefect's log still goes to the server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    warnings.filterwarnings("ignore", "Failed to create the Prefect home")  # We say so, where it matters.
    # With no server configured, Prefect starts a temporary one. On a busy machine that outlasts its own limit.
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
    os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")


class Planning(NamedTuple):
    """A plan, and the run that made it. Its connections stay open, on its event loop."""

    loop: asyncio.Runner
    run: Run
    plan: Result

    @property
    def status(self) -> int:
        return DONE if self.plan.ok else BAD_INPUT if self.run.refused else FAILED


@contextlib.contextmanager
def planning(pipeline: Pipeline, shared: Shared, extent: Extent, *, destroy: bool = False) -> Iterator[Planning]:
    prepare_prefect()
    opened = contextlib.AsyncExitStack()

    async def read() -> Planning:
        run = Run(
            pipeline,
            destroy=destroy,
            allow_restart=shared.allow_restart,
            allow_data_loss=shared.allow_data_loss,
            adopt=shared.adopt,
            **asdict(extent),
            sessions=await opened.enter_async_context(Sessions(PrefectVault())),
        )
        await opened.enter_async_context(run)
        return Planning(loop, run, await run.plan())

    with asyncio.Runner() as loop:
        try:
            yield loop.run(read())
        finally:
            loop.run(opened.aclose())


def run_flow(
    file: Path, shared: Shared, *, destroy: bool = False, confirmed: Planning | None = None, **parameters: Any
) -> int:
    """`parameters` are those of the flow, beyond the consents. `confirmed` is a plan that the operator said yes to."""
    pipeline = confirmed.run.pipeline if confirmed else shared.load(file)
    prepare_prefect()
    from vmflow.runtime.parameters import RunOptions
    from vmflow.runtime.terminal import run_for_terminal

    options = RunOptions(allow_data_loss=shared.allow_data_loss, adopt=shared.adopt, **parameters)
    shown = (confirmed.run, confirmed.plan) if confirmed else None
    result, status = follow(
        lambda display: run_for_terminal(
            pipeline, file, shared.variables(), options, display, destroy=destroy, shown=shown
        ),
        confirmed.loop if confirmed else None,
    )
    if result is not None:
        show(result, planned=False, as_json=shared.json, show_secrets=shared.show_secrets)
    return status


def follow(
    start: Callable[[Display], Coroutine[Any, Any, None]], loop: asyncio.Runner | None = None
) -> tuple[Result | None, int]:
    """Run a flow that tells the display of its progress. Gives its result, if it came to one, and the exit status."""
    import httpx
    from prefect.exceptions import CancelledRun, TerminationSignal

    _check_prefect_home()
    display = progress_display()
    try:
        with _sigterm_as_ctrl_c():
            (loop or asyncio).run(start(display))
        result, status = display.result, DONE
    except RunFailed as error:
        result, status = error.result, BAD_INPUT if error.bad_input else FAILED
    except (KeyboardInterrupt, asyncio.CancelledError, CancelledRun, TerminationSignal):
        print("Interrupted. No new write was begun; run it again to finish.", file=sys.stderr)
        result, status = display.result, INTERRUPTED
    except (httpx.HTTPError, RuntimeError) as error:
        if display.result is None:
            raise PlatformError(_no_server(error)) from None
        print(f"The Prefect server did not record the end of the run: {error}", file=sys.stderr)
        result, status = display.result, DONE if display.result.ok else FAILED
    return result, status


def _check_prefect_home() -> None:
    """A temporary server keeps its database there. If it cannot, Prefect only waits for it until the time is up."""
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
    return f"cannot reach the Prefect server at {url}; start it, or unset PREFECT_API_URL to run without one"
