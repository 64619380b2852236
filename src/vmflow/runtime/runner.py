"""Shows the engine's work in Prefect: stages as task runs, and outcomes in the flow run's log."""

from collections.abc import Awaitable, Callable, Sequence

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from vmflow.core.resource import AnyResource
from vmflow.core.result import StepResult
from vmflow.core.retry import DEFAULT_RETRIES
from vmflow.core.waiting import Verdict
from vmflow.engine.report import outcome
from vmflow.engine.runner import Listener, Runner
from vmflow.tasks.stage import STAGE_TASKS

# Later than the resource's own deadline, so that the message that names the cause wins.
_BACKSTOP_MARGIN = 600
_MOST_EDGES = 20
_MOST_FAULTS = 200
_MOST_SUCCESSES = 60


@task(task_run_name="{label}", cache_policy=NO_CACHE, persist_result=False)
async def fan_out(label: str, until_done: Callable[[], Awaitable[None]]) -> None:
    """Stands for all the items of a wide step."""
    await until_done()


class TaskRunner(Runner):
    async def stage(
        self, stage: str, resource: AnyResource, retries: int | None, after: Sequence[AnyResource] = ()
    ) -> None:
        await STAGE_TASKS[stage].with_options(
            retries=DEFAULT_RETRIES if retries is None else retries,
            timeout_seconds=resource.timeout + _BACKSTOP_MARGIN,
        )(resource, wait_for=list(after[:_MOST_EDGES]))

    async def share(self, label: str, until_done: Callable[[], Awaitable[None]]) -> None:
        await fan_out(label, until_done)


class RunLog(Listener):
    """Logs faults as they appear and steps as they end. Of a wide run it logs the first; the report has them all."""

    def __init__(self) -> None:
        self._logger = get_run_logger()
        self._faults: set[tuple[str, str]] = set()
        self._successes = 0

    def step_moved(self, key: str, verdict: Verdict) -> None:
        if verdict.state == "fault" and (key, verdict.reason) not in self._faults:
            self._faults.add((key, verdict.reason))
            if len(self._faults) <= _MOST_FAULTS:
                self._logger.warning("%s: %s", key, verdict.reason)

    def step_ended(self, key: str, result: StepResult) -> None:
        if result.error:
            self._logger.error("%s failed: %s", key, result.error)
        elif result.status != "unchanged" or result.notes:
            self._successes += 1
            if self._successes <= _MOST_SUCCESSES:
                self._logger.info("%s: %s", key, "; ".join([outcome(result, planned=False), *result.notes]))
