"""Runs for the terminal: progress on standard error, and the result on standard output."""

import asyncio
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vmflow.cli.exit_codes import BAD_INPUT, DONE, FAILED, INTERRUPTED, NOT_IN_EFFECT
from vmflow.cli.options import Reading
from vmflow.cli.progress import progress_display
from vmflow.cli.rendering import show
from vmflow.cli.with_prefect import Call, call_flow, prepare_prefect, with_a_server
from vmflow.core.errors import RunFailed
from vmflow.core.result import Result
from vmflow.engine.execution import Execution
from vmflow.engine.host import Host
from vmflow.engine.options import RunOptions
from vmflow.engine.run import Run
from vmflow.engine.sessions import Vault
from vmflow.engine.signals import stopped_by_sigterm
from vmflow.engine.terminal import FirstPlan, Terminal, planning_ahead
from vmflow.flowrun.vault import PrefectVault
from vmflow.pipeline.model import Pipeline


class Showing(NamedTuple):
    as_json: bool
    with_secrets: bool = False
    is_plan: bool = False


class Planning(NamedTuple):
    """A plan, and the run that made it. Its connections stay open, on its event loop."""

    loop: asyncio.Runner
    first: FirstPlan

    @property
    def run(self) -> Run:
        return self.first.run.result()

    @property
    def plan(self) -> Result:
        return self.first.plan.result()

    @property
    def status(self) -> int:
        return self.status_of(self.plan)

    def status_of(self, plan: Result) -> int:
        return DONE if plan.ok else BAD_INPUT if self.run.refused else FAILED


@contextlib.contextmanager
def planning(
    pipeline: Pipeline, options: RunOptions, *, destroy: bool = False, direct: bool = False
) -> Iterator[Planning]:
    prepare_prefect()
    opened = contextlib.AsyncExitStack()

    async def read() -> FirstPlan:
        ahead = planning_ahead(
            pipeline, options, Vault() if direct else PrefectVault(), destroy=destroy, is_thorough=True
        )
        first = await opened.enter_async_context(ahead)
        await first.plan
        return first

    with asyncio.Runner() as loop:
        try:
            yield Planning(loop, loop.run(read()))
        finally:
            loop.run(opened.aclose())


def new_terminal(pipeline: Pipeline | None = None) -> Terminal:
    return Terminal(progress_display(), pipeline)


def run_file(
    file: Path,
    reading: Reading,
    options: RunOptions,
    showing: Showing,
    *,
    direct: bool,
    destroy: bool = False,
    confirmed: Planning | None = None,
) -> int:
    """`confirmed` is a plan that the operator said yes to."""
    pipeline = confirmed.run.pipeline if confirmed else reading.load(file)
    terminal, loop = new_terminal(pipeline), confirmed.loop if confirmed else None
    terminal.first_plan = confirmed.first._replace(is_confirmed=True) if confirmed else None
    if direct:
        work: Execution | Call = Execution(lambda _: pipeline, options, destroy=destroy)
    else:
        ahead = (
            None if confirmed else planning_ahead(pipeline, options, PrefectVault(), destroy=destroy, is_thorough=False)
        )
        work = Call(
            "destroy_pipeline" if destroy else "run_pipeline", {**reading.as_parameters(file), **options}, ahead
        )
    status = follow(work, terminal, showing, loop)
    return NOT_IN_EFFECT if status == DONE and terminal.is_owed else status


def follow(work: Execution | Call, terminal: Terminal, showing: Showing, loop: asyncio.Runner | None = None) -> int:
    """Carry out a direct run, or call a flow, with its progress on display. Gives the exit status."""

    async def run() -> None:
        with stopped_by_sigterm():
            await (work.run(Host(terminal)) if isinstance(work, Execution) else call_flow(work, terminal))

    status = DONE
    try:
        with contextlib.nullcontext() if isinstance(work, Execution) else with_a_server(terminal):
            (loop or asyncio).run(run())
    except RunFailed as error:
        terminal.result, status = error.result, BAD_INPUT if error.bad_input else FAILED
    except (KeyboardInterrupt, asyncio.CancelledError):
        print("Interrupted. No new write was begun; run it again to finish.", file=sys.stderr)
        status = INTERRUPTED
    if terminal.result is None:
        return status
    show(terminal.result, planned=showing.is_plan, as_json=showing.as_json, show_secrets=showing.with_secrets)
    return FAILED if status == DONE and not terminal.result.ok else status
