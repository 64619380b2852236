"""Runs for the terminal: progress on standard error, and the result on standard output."""

import asyncio
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from vmflow.cli.options import Extent, Shared
from vmflow.cli.progress import Display, progress_display
from vmflow.cli.rendering import show
from vmflow.cli.status import BAD_INPUT, DONE, FAILED, INTERRUPTED
from vmflow.cli.with_prefect import Record, prepare_prefect, run_as_flow
from vmflow.core.errors import RunFailed
from vmflow.core.result import Result
from vmflow.core.secrets import HIDDEN
from vmflow.document.model import Pipeline
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.execution.commanded import Confirmed, OfFile
from vmflow.execution.execution import Execution
from vmflow.execution.host import Host
from vmflow.execution.options import RunOptions
from vmflow.vault import PrefectVault

_RECORDED_OPTIONS = (
    "allow_restart",
    "allow_data_loss",
    "clean_up_on_failure",
    "workflow_callback",
    "workflow_context",
    "adopt",
    "prune",
    "only",
)


class Planning(NamedTuple):
    """A plan, and the run that made it. Its connections stay open, on its event loop."""

    loop: asyncio.Runner
    run: Run
    plan: Result

    @property
    def status(self) -> int:
        return DONE if self.plan.ok else BAD_INPUT if self.run.refused else FAILED


@contextlib.contextmanager
def planning(
    pipeline: Pipeline, shared: Shared, extent: Extent, *, destroy: bool = False, direct: bool = False
) -> Iterator[Planning]:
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
            sessions=await opened.enter_async_context(Sessions(None if direct else PrefectVault())),
        )
        await opened.enter_async_context(run)
        return Planning(loop, run, await run.plan())

    with asyncio.Runner() as loop:
        try:
            yield loop.run(read())
        finally:
            loop.run(opened.aclose())


def run_file(
    file: Path,
    shared: Shared,
    *,
    direct: bool,
    destroy: bool = False,
    confirmed: Planning | None = None,
    **parameters: Any,
) -> int:
    """`parameters` are those of the flow, beyond the consents. `confirmed` is a plan that the operator said yes to."""
    options = RunOptions(allow_data_loss=shared.allow_data_loss, adopt=shared.adopt, **parameters)
    if confirmed:
        execution: Execution = Confirmed(confirmed.run, confirmed.plan, options)
    else:
        execution = OfFile(shared.load(file), options, destroy=destroy)
    recorded = {
        "pipeline": str(file.resolve()),
        "vars": dict.fromkeys(shared.variables(), HIDDEN) or None,
        **{name: getattr(options, name) for name in _RECORDED_OPTIONS},
    }
    record = None if direct else Record("destroy-pipeline" if destroy else "run-pipeline", recorded)
    status = follow(execution, record, confirmed.loop if confirmed else None)
    if execution.result is not None:
        show(execution.result, planned=False, as_json=shared.json, show_secrets=shared.show_secrets)
    return status


def follow(execution: Execution, record: Record | None, loop: asyncio.Runner | None = None) -> int:
    """Carry it out with its progress on display, and give the exit status. With no record, it is a direct run."""
    display, runner = progress_display(), loop or asyncio
    try:
        if record:
            run_as_flow(record, execution, display, runner.run)
        else:
            runner.run(_run_directly(execution, display))
    except RunFailed as error:
        execution.result = error.result
        return BAD_INPUT if error.bad_input else FAILED
    except (KeyboardInterrupt, asyncio.CancelledError):
        print("Interrupted. No new write was begun; run it again to finish.", file=sys.stderr)
        return INTERRUPTED
    return FAILED if execution.result and not execution.result.ok else DONE


async def _run_directly(execution: Execution, display: Display) -> None:
    run = asyncio.current_task()
    if run and sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, lambda: run.cancelling() or run.cancel())
    await execution.run(Host(), display)
