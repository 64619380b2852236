"""Runs a flow for the terminal: its progress on standard error, and its result on standard output."""

import asyncio
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from vmflow.cli.status import BAD_INPUT, DONE, FAILED, INTERRUPTED
from vmflow.core.errors import PlatformError, RunFailed

if TYPE_CHECKING:
    from vmflow.cli.commands import Shared


def prepare_prefect() -> None:
    """Call it before Prefect is imported. What the user has set stands."""
    # The terminal has its own account of a run; Prefect's log still goes to the server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # With no server configured, Prefect starts a temporary one. On a busy machine that outlasts its own limit.
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
    os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")


def run_flow(name: str, file: Path, shared: "Shared", **parameters: bool) -> int:
    """The flow gets the path and not the content, because Prefect stores its parameters."""
    from vmflow.cli.progress import progress_display
    from vmflow.cli.rendering import show

    shared.load(file)
    prepare_prefect()
    import httpx

    from vmflow import flows
    from vmflow.flows._execution import onlookers

    status = DONE
    display = progress_display()
    onlookers.set((display,))
    call = getattr(flows, name)(
        str(file.resolve()), shared.variables() or None, allow_data_loss=shared.allow_data_loss, **parameters
    )
    try:
        result = asyncio.run(call)
    except RunFailed as error:
        result, status = error.result, BAD_INPUT if error.bad_input else FAILED
    except (KeyboardInterrupt, asyncio.CancelledError):
        print("Interrupted. No new write was begun; run it again to finish.", file=sys.stderr)
        result, status = display.result, INTERRUPTED
    except (httpx.HTTPError, RuntimeError) as error:
        if display.result is None:
            where = os.environ.get("PREFECT_API_URL", "the address in the Prefect profile")
            raise PlatformError(f"cannot run a flow on the Prefect server at {where}: {error}") from None
        print(f"The Prefect server did not record the end of the run: {error}", file=sys.stderr)
        result, status = display.result, DONE if display.result.ok else FAILED
    if result is not None:
        show(result, planned=False, as_json=shared.json, show_secrets=shared.show_secrets)
    return status
