"""What a run has around it."""

import contextlib
import logging
from collections.abc import Callable, Mapping
from typing import Any

from vmflow.core.errors import InvalidInput
from vmflow.core.journal import NO_JOURNAL
from vmflow.core.result import Result
from vmflow.core.settings import settings
from vmflow.engine.locks.file import FileLock
from vmflow.engine.locks.lock import Lock
from vmflow.engine.run import Run
from vmflow.engine.sessions import Vault
from vmflow.engine.steps.runner import DIRECT, Listener, Runner
from vmflow.engine.terminal import Terminal


class Host:
    """This one is for a direct run, which has only its own machine and leaves no history. A flow run has Prefect."""

    def __init__(self, terminal: Terminal | None = None) -> None:
        self.terminal = terminal
        self.vault = Vault()
        self.runner: Runner = DIRECT
        self.logger: logging.Logger | logging.LoggerAdapter[logging.Logger] = logging.getLogger("vmflow")
        self.listeners: list[Listener] = []
        self.journal = NO_JOURNAL
        self.identity: Mapping[str, str | None] = {"flow": None, "flow_run_id": None}
        """What callbacks say of the run."""

    def new_lock(self, name: str) -> Lock:
        return FileLock(name, settings().lock_directory)

    async def approve(self, run: Run, plan: Result, seconds: int) -> None:
        """Raise unless a person says yes."""
        raise InvalidInput("require_approval: only a flow run can wait for an approval")

    def unless_too_late(self, max_lateness: float | None) -> contextlib.AbstractAsyncContextManager[None]:
        """Around the wait for a lock."""
        return contextlib.nullcontext()

    async def record_name(self, title: str) -> None:
        return

    async def record_destinations(self, run: Run, *, destroy: bool, dry_run: bool) -> None:
        return

    async def record_plan(self, run: Run, plan: Result, *, dry_run: bool) -> None:
        """The plan that a dry run ends with, or that is about to be carried out."""

    def record_remarks(self, plan: Result) -> None:
        return

    async def record_result(self, result: Result, report: Callable[[], str]) -> None:
        return

    def announce(self, event: str, pipeline: str, payload: dict[str, Any]) -> None:
        return
