"""A run that compares a pipeline with what exists, and may repair it."""

from itertools import islice

from vmflow.core.errors import RunFailed, TooLate, VmflowError
from vmflow.core.escapes import one_line
from vmflow.core.result import Result, StepResult
from vmflow.engine.execution import Execution
from vmflow.engine.host import Host
from vmflow.engine.run import Run
from vmflow.operations.drift.survey import Drift, for_survey, survey
from vmflow.report.markdown import markdown
from vmflow.report.text import change_line, failure, origin, pending_lines, some

_EVENTS = {"InSync": "in-sync", "Drifted": "drifted", "Repaired": "repaired", "Failed": "failed"}
_IN_WORDS = {"InSync": "no drift", "Drifted": "it has drifted", "Repaired": "drift was repaired", "Failed": "it failed"}
_MOST_IN_EVENT = 200
_MOST_LINES, _LONGEST_LINE = 20, 200


class DriftCheck(Execution):
    _name = "unknown"
    _drift: Drift | None = None

    async def run(self, host: Host) -> Result:
        try:
            result = await super().run(host)
        except VmflowError as error:
            if not isinstance(error, TooLate):
                self._announce_drift("Failed", str(error))
            raise
        self._announce_drift(*self.verdict())
        return result

    async def work(self) -> None:
        self._name, only_reads = self.pipeline.name, self.options["dry_run"]
        self.engine = await self.open(Run(for_survey(self.pipeline), sessions=self.sessions))
        await self.host.record_destinations(self.engine, destroy=False, dry_run=only_reads)
        drift = self._drift = await survey(self.pipeline, self.engine)
        self.result = drift.result if only_reads else drift.after({})
        if drift.repairs.steps and not only_reads:
            self.engine = await self.open(Run(drift.repairs, sessions=self.sessions))
            if apply := await self.go_ahead(await self.engine.plan()):
                await apply.all_steps()

    def failure(self, result: Result) -> RunFailed:
        return RunFailed(failure(result), result)

    def run_ended(self, result: Result) -> None:
        assert self._drift is not None
        self.result = self._drift.after(result.steps)

    def findings(self) -> dict[str, list[str]]:
        def having(status: str) -> list[str]:
            return [key for key, step in self.result.steps.items() if step.status == status] if self.result else []

        return {
            "drifted": having("changed" if self.options["dry_run"] else "skipped"),
            "pending": self.result.pending if self.result else [],
            "not_ready": self._drift.not_ready if self._drift else [],
            "orphans": self.result.orphans if self.result else [],
            "repaired": [] if self.options["dry_run"] else having("changed"),
            "failed": having("failed"),
        }

    def verdict(self) -> tuple[str, str]:
        """The name of the run's final state, and its message."""
        found = self.findings()
        has_drifted = found["drifted"] or found["pending"] or found["not_ready"] or found["orphans"]
        name = "Drifted" if has_drifted else "Repaired" if found["repaired"] else "InSync"
        message = "; ".join(f"{what.replace('_', ' ')}: {some(keys)}" for what, keys in found.items() if keys)
        return name, f"{self._name}: {message or 'everything matches, and is ready'}"

    def title(self) -> str:
        return f"{'check' if self.options['dry_run'] else 'repair'} drift of {self.pipeline.name}"

    def report(self, result: Result) -> str:
        name = self.verdict()[0] if result.ok else "Failed"
        title = f"Drift check of {result.pipeline}: {_IN_WORDS[name]}"
        return markdown(result, planned=self.options["dry_run"], title=title)

    def conclusion(self, result: Result) -> tuple[str, str]:
        name, message = self.verdict()
        return name, f"{message}. {origin(result)}".strip()

    def _announce_drift(self, state: str, message: str) -> None:
        found = {what: keys[:_MOST_IN_EVENT] for what, keys in self.findings().items()}
        steps = self.result.steps if self.result else {}
        lines = (
            f"{key}: {line}"
            for key in dict.fromkeys([*found["drifted"], *found["pending"], *found["not_ready"]])
            for line in _differences(steps[key])
        )
        told = "\n".join([message, *(one_line(line)[:_LONGEST_LINE] for line in islice(lines, _MOST_LINES))])
        self.host.announce(f"vmflow.drift.{_EVENTS[state]}", self._name, {"message": told, **found})


def _differences(step: StepResult) -> list[str]:
    if step.action in ("create", "delete"):
        return [f"{step.target} {'is missing' if step.action == 'create' else 'is still there'}"]
    return [*map(change_line, step.changes), *pending_lines(step), *step.notes]
