"""`vmflow serve` keeps a process ready for the next run, because importing Prefect is most of a run's start."""

import asyncio
import contextlib
import gc
import json
import os
import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import anyio
from anyio.abc import Process, TaskStatus
from prefect.utilities.processutils import run_process

_ENGINE = "prefect.engine"
_SECONDS_BEFORE_THE_NEXT = 2
"""So that its imports do not slow the start of the run that has just begun."""


class Spare:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._taken = asyncio.Event()

    async def keep_ready(self) -> None:
        """One that is never used ends by itself, once this process has closed its pipe."""
        while True:
            self._process = await anyio.open_process([sys.executable, "-m", __name__], stdout=None, stderr=None)
            self._taken.clear()
            await self._taken.wait()
            await asyncio.sleep(_SECONDS_BEFORE_THE_NEXT)

    async def run_process(self, command: Sequence[str], **options: Any) -> Any:
        """As Prefect's function of this name, which does the work whenever the spare cannot."""
        is_usual = list(command[1:]) == ["-m", _ENGINE] and not (options.get("cwd") or options.get("start_new_session"))
        if is_usual and (process := self._process):
            self._process = None
            self._taken.set()
            if process.returncode is None:
                return await _hand_over(process, options["env"], options["task_status"], options["task_status_handler"])
        return await run_process(list(command), **options)


async def _hand_over(
    process: Process, env: Mapping[str, str], status: TaskStatus[Any], handle: Callable[[Process], Any]
) -> Process:
    assert process.stdin is not None
    try:
        await process.stdin.send(json.dumps(env).encode())
        await process.stdin.aclose()
        status.started(handle(process))
        await process.wait()
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        with anyio.CancelScope(shield=True):
            await process.aclose()
    return process


def _become_the_engine() -> None:
    try:
        import_module("prefect.flow_engine")
        flows = import_module("vmflow.flows")
        for name in flows.__all__:
            getattr(flows, name)
        gc.freeze()  # What is imported stays.
        env = sys.stdin.read()
    except KeyboardInterrupt:
        return
    if env:
        os.environ.update(json.loads(env))
        sys.modules.pop(_ENGINE, None)  # Or runpy would warn that it has been imported already.
        runpy.run_module(_ENGINE, run_name="__main__")


if __name__ == "__main__":
    _become_the_engine()
