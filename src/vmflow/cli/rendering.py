"""A plan or a result, for people. Users' text goes in as `Text`, so that none of it is read as markup."""

import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from vmflow.core.durations import spelt
from vmflow.core.escapes import one_line
from vmflow.core.result import Result, StepResult
from vmflow.core.secrets import scrub
from vmflow.report.text import (
    change_line,
    effect_line,
    expiry,
    marks,
    outcome,
    output_lines,
    pending_lines,
    places,
    remarks,
    some,
    tally,
)

if TYPE_CHECKING:
    from vmflow.operations.status import Status

output = Console(soft_wrap=True, highlight=False)
errors = Console(soft_wrap=True, highlight=False, stderr=True)

_SIGNS = {"create": "+", "update": "~", "replace": "±", "delete": "-", "none": "=", "failed": "!", "skipped": "·"}
_STYLES = {"+": "green", "~": "yellow", "±": "magenta", "-": "red", "=": "dim", "!": "bold red", "·": "dim"}
_SHOWN_OUTPUTS = ("id", "phase", "capacity", "ready_replicas", "addresses", "public_ips", "private_ips", "username")
_MOST_UNCHANGED = 20
_MOST_LINES = 5


def sign(step: StepResult) -> tuple[str, str]:
    """The step's sign, and its style."""
    symbol = _SIGNS.get(step.status) or _SIGNS[step.action]
    return symbol, _STYLES[symbol]


def show(result: Result, *, planned: bool, as_json: bool, show_secrets: bool) -> None:
    if not as_json:
        text = describe(result, planned=planned, show_secrets=show_secrets)
        # Laying out thousands of styled lines takes a while, and only a terminal shows the styles.
        if output.is_terminal:
            output.print(text)
        else:
            print(text.plain)
        return
    print(result.to_json(show_secrets=show_secrets))
    if planned:
        for key, step in result.steps.items():
            if step.error:
                print(f"{key}: {step.error}", file=sys.stderr)


def describe(result: Result, *, planned: bool, show_secrets: bool = False) -> Text:
    quiet = {
        key for key, step in result.steps.items() if step.status == "unchanged" and not (step.notes or step.pending)
    }
    text = Text()
    for key, step in result.steps.items():
        if key in quiet and len(quiet) > _MOST_UNCHANGED:
            continue
        symbol, style = sign(step)
        text.append(f"{symbol} {one_line(key)}", style).append(f"  {step.kind}  ", "dim")
        text.append(f"{one_line(step.target)}  " if step.target else "")
        text.append(outcome(step, planned=planned), style)
        text.append("".join(f"  [{mark}]" for mark in marks(step)) + "\n", "bold red")
        for line in (step.error or "").splitlines():
            text.append(f"    {one_line(line)}\n", "red")
        lines = (one_line(effect_line(effect, planned=planned)) for effect in step.effects)
        text.append("".join(f"    {line}\n" for line in lines), "magenta")
        if planned or (step.action != "create" and step.status == "changed"):
            text.append("".join(f"    {one_line(change_line(change))}\n" for change in step.changes))
        if not planned and (facts := _facts(step, show_secrets)):
            text.append(f"    {one_line(facts)}\n", "dim")
        said = scrub(step.outputs.get("stdout", "")).splitlines() if step.status == "changed" else []
        text.append("".join(f"    | {one_line(line)}\n" for line in said[-_MOST_LINES:]))
        text.append("".join(f"    {one_line(line)}\n" for line in pending_lines(step)), "yellow")
        text.append("".join(f"    note: {one_line(note)}\n" for note in step.notes), "cyan")
    text.append("".join(f"{one_line(remark)}\n" for remark in remarks(result)), "yellow")
    text.append("".join(f"{one_line(line)}\n" for line in output_lines(result) if not planned), "bold green")
    text.append(f"On {one_line(places(result.connections))}\n" if result.connections else "", "bold")
    text.append(f"{expiry(result)}\n" if result.expires_at else "", "yellow")
    summary = f"{'Plan for ' if planned else ''}{one_line(result.pipeline)}: {tally(result, planned=planned)}"
    return text.append(summary, "bold" if result.ok else "bold red")


def _facts(step: StepResult, show_secrets: bool) -> str:
    facts = {name: step.outputs.get(name) for name in _SHOWN_OUTPUTS}
    if str(facts["capacity"]).isdecimal():  # With CDI's overhead added, a size is a bare count of bytes.
        facts["capacity"] = f"{int(str(facts['capacity'])) / 2**30:.2f}Gi"
    if show_secrets and step.outputs.get("password"):
        facts["password"] = step.outputs["password"].get_secret_value()
    shown = {name: ", ".join(value) if isinstance(value, list) else value for name, value in facts.items()}
    return "  ".join(f"{name}: {value}" for name, value in shown.items() if value not in (None, ""))


def show_status(status: "Status", *, as_json: bool) -> None:
    if as_json:
        print(status.model_dump_json())
        return
    now = datetime.now(UTC)
    rows = [("OBJECT", "OWNER", "READY", "AGE", "EXPIRES", "ADDRESSES", "STATE")]
    for line in status.objects:
        owner = line.manager or (line.pipeline or "-") + " (orphan)" * line.orphan
        age = spelt((now - line.created).total_seconds(), 2) if line.created else "-"
        left = (line.expires - now).total_seconds() if line.expires else None
        expires = "-" if left is None else f"in {spelt(left, 2)}" if left > 0 else "now"
        rows.append(
            (
                line.target,
                owner,
                "yes" if line.ready else "no",
                age,
                expires,
                some(line.addresses, 2) or "-",
                "; ".join([line.state, *(f"pending: {each}" for each in line.pending)]),
            )
        )
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells if status.objects else [["Nothing was found."]]:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    for warning in status.warnings:
        print(f"warning: {one_line(warning)}")
    print(f"On {one_line(places(status.connections))}")
