"""Wide fan-outs share one task run: at several milliseconds of CPU each, one per object would dwarf the work."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Iterable

from vmflow.core.errors import VmflowError
from vmflow.engine.steps.runner import Runner
from vmflow.pipeline.model import Step

MOST_ITEMS_ON_THEIR_OWN = 20
MOST_STEPS_ON_THEIR_OWN = 60


class SharedRun:
    """Begins when the first of its steps has work to do, and ends with the last of them."""

    def __init__(self, name: str, size: int, runner: Runner, tasks: asyncio.TaskGroup) -> None:
        self._label = f"{name} ({size} items)"
        self._left = size
        self._errors: list[str] = []
        self._runner = runner
        self._tasks = tasks
        self._begun = False
        self._done = asyncio.Event()

    def begin(self) -> None:
        if not self._begun:
            self._begun = True
            self._tasks.create_task(self._stand())

    def step_ended(self, error: str | None) -> None:
        if error:
            self._errors.append(error)
        self._left -= 1
        if not self._left:
            self._done.set()

    async def _stand(self) -> None:
        # The steps report their own errors, and trouble with Prefect must not stop them.
        with contextlib.suppress(Exception):
            await self._runner.share(self._label, self._until_done)

    async def _until_done(self) -> None:
        await self._done.wait()
        if self._errors:
            raise VmflowError(f"{len(self._errors)} failed; the first: {self._errors[0]}")


def shared_runs(steps: Iterable[Step], runner: Runner, tasks: asyncio.TaskGroup) -> dict[str, SharedRun]:
    """By step key, for the steps that get no task runs of their own."""
    steps = list(steps)
    widths = Counter(step.group for step in steps)
    names = {step.key: step.group for step in steps if widths[step.group] > MOST_ITEMS_ON_THEIR_OWN}
    if len(steps) - len(names) > MOST_STEPS_ON_THEIR_OWN:
        names = {step.key: names.get(step.key, step.kind.kind) for step in steps}
    runs = {name: SharedRun(name, size, runner, tasks) for name, size in Counter(names.values()).items()}
    return {key: runs[name] for key, name in names.items()}
