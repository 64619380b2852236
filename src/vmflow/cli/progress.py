"""A run as it goes: a live table in a terminal, and plain lines anywhere else."""

import sys

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from vmflow.cli.rendering import errors, sign
from vmflow.core.escapes import one_line
from vmflow.core.result import Result, StepResult
from vmflow.core.waiting import Verdict
from vmflow.engine.steps.runner import Listener
from vmflow.pipeline.model import Pipeline
from vmflow.report.text import outcome

_PERCENT_A_LINE = 10


class Display(Listener):
    def run_waits(self, news: str) -> None:
        errors.print(Text(one_line(news)), soft_wrap=True)


class PlainLines(Display):
    def __init__(self) -> None:
        self._last: dict[str, str] = {}

    def step_moved(self, key: str, verdict: Verdict) -> None:
        percent = "" if verdict.progress is None else f" {verdict.progress // _PERCENT_A_LINE * _PERCENT_A_LINE:.0f}%"
        self._say(key, verdict.reason + percent)

    def step_ended(self, key: str, result: StepResult) -> None:
        if result.status != "unchanged" or key in self._last:
            self._say(key, ": ".join(filter(None, [outcome(result, planned=False), result.error])))

    def _say(self, key: str, news: str) -> None:
        if self._last.get(key) != news:
            self._last[key] = news
            sys.stderr.write(one_line(f"{key}: {news}") + "\n")


class LiveTable(Display):
    def __init__(self) -> None:
        self._rows: dict[str, Verdict | StepResult | None] = {}
        self._live = Live(console=errors, get_renderable=self._table, refresh_per_second=4, transient=True)

    def run_began(self, pipeline: Pipeline) -> None:
        self._rows = dict.fromkeys(pipeline.steps)
        self._live.start()

    def step_moved(self, key: str, verdict: Verdict) -> None:
        self._rows[key] = verdict

    def step_ended(self, key: str, result: StepResult) -> None:
        self._rows[key] = result

    def run_ended(self, result: Result) -> None:
        self._live.stop()

    def _table(self) -> Table:
        rows = list(self._rows.items())
        done = sum(isinstance(row, StepResult) for _, row in rows)
        table = Table(box=None, expand=True, caption=f"{done} of {len(rows)} done", caption_justify="left")
        table.add_column("Step", no_wrap=True, max_width=30)
        table.add_column("State", no_wrap=True, width=9)
        table.add_column("Progress", width=20)
        table.add_column("Reason", no_wrap=True, ratio=1)
        room = max(errors.height - 4, 3)
        if len(rows) > room:
            rows.sort(key=lambda entry: _urgency(entry[1]))
        for key, row in rows[:room]:
            table.add_row(Text(one_line(key)), *_cells(row))
        return table


def _urgency(row: Verdict | StepResult | None) -> int:
    if isinstance(row, Verdict):
        return 1 if row.state == "fault" else 2
    return 3 if row is None else 0 if row.error else 4


def _cells(row: Verdict | StepResult | None) -> tuple[Text, Text | ProgressBar, Text]:
    if row is None:
        return Text("queued", "dim"), Text(), Text()
    if isinstance(row, StepResult):
        reason = row.error or "; ".join(row.notes)
        return (
            Text(outcome(row, planned=False), sign(row)[1]),
            Text(f"{row.seconds:.1f} s", "dim"),
            Text(one_line(reason)),
        )
    bar = Text() if row.progress is None else ProgressBar(completed=row.progress, width=20)
    state = Text("trouble", "yellow") if row.state == "fault" else Text("working", "cyan")
    return state, bar, Text(one_line(row.reason))


def progress_display() -> Display:
    return LiveTable() if errors.is_terminal else PlainLines()
