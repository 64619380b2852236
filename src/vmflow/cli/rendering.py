"""A plan or a result, for people. Users' text goes in as `Text`, so that none of it is read as markup."""

import sys

from rich.console import Console
from rich.text import Text

from vmflow.core.result import Result, StepResult
from vmflow.engine.report import change_line, effect_line, marks, one_line, outcome, places, tally

output = Console(soft_wrap=True, highlight=False)
errors = Console(soft_wrap=True, highlight=False, stderr=True)

_SIGNS = {"create": "+", "update": "~", "replace": "±", "delete": "-", "none": "=", "failed": "!", "skipped": "·"}
_STYLES = {"+": "green", "~": "yellow", "±": "magenta", "-": "red", "=": "dim", "!": "bold red", "·": "dim"}
_SHOWN_OUTPUTS = ("id", "phase", "capacity", "ready_replicas", "addresses", "public_ips", "private_ips", "username")
_MOST_UNCHANGED = 20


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
    quiet = {key for key, step in result.steps.items() if step.status == "unchanged" and not step.notes}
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
        text.append("".join(f"    note: {one_line(note)}\n" for note in step.notes), "cyan")
    text.append(f"On {one_line(places(result.connections))}\n" if result.connections else "", "bold")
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
