"""What every flow does with its pipeline: plan, apply, report, and end red if a step did."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar

from vmflow.core.errors import RunFailed
from vmflow.core.result import Result
from vmflow.flows._artifacts import publish
from vmflow.flows._parameters import RunOptions
from vmflow.flows._runner import RunLog, TaskRunner
from vmflow.pipeline.engine import Run
from vmflow.pipeline.model import Pipeline
from vmflow.pipeline.report import failure
from vmflow.pipeline.runner import Listener
from vmflow.vault import PrefectVault

Load = Callable[[], Pipeline | Awaitable[Pipeline]]

onlookers: ContextVar[tuple[Listener, ...]] = ContextVar("onlookers", default=())
"""Listeners of the process that calls a flow. They cannot be parameters, which Prefect stores."""


class _LastWord(Listener):
    result: Result | None = None

    def run_ended(self, result: Result) -> None:
        self.result = result


async def execute(load: Load, options: RunOptions, *, destroy: bool = False) -> Result:
    """`load` is called here, so that input which it refuses ends the run like any other failure."""
    loaded = load()
    async with Run(
        loaded if isinstance(loaded, Pipeline) else await loaded,
        destroy=destroy,
        allow_restart=options.allow_restart,
        allow_data_loss=options.allow_data_loss,
        vault=PrefectVault(),
    ) as run:
        result = await run.plan()
        if options.dry_run:
            await publish(result, planned=True)
        else:
            last_word = _LastWord()
            try:
                result = await run.apply(TaskRunner(), [RunLog(), last_word, *onlookers.get()])
            finally:
                if last_word.result:
                    await publish(last_word.result, planned=False)
    if not result.ok:
        raise RunFailed(failure(result), result, bad_input=run.refused)
    return result
