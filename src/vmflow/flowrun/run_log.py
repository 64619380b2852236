"""The steps' faults and outcomes, in the log of the flow run."""

from prefect import get_run_logger

from vmflow.core.escapes import one_line
from vmflow.core.result import StepResult
from vmflow.core.waiting import Verdict
from vmflow.engine.steps.runner import Listener
from vmflow.report.text import outcome, pending_lines

_MOST_FAULTS = 200
_MOST_SUCCESSES = 60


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
            self._logger.error("%s failed: %s", key, one_line(result.error))
        elif result.pending and len(self._faults) < _MOST_FAULTS:
            self._faults.add((key, "pending"))
            said = [outcome(result, planned=False), *pending_lines(result), *result.notes]
            self._logger.warning("%s: %s", key, "; ".join(said))
        elif result.status != "unchanged" or result.notes:
            self._successes += 1
            if self._successes <= _MOST_SUCCESSES:
                self._logger.info("%s: %s", key, "; ".join([outcome(result, planned=False), *result.notes]))
