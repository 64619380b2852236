"""A result as Markdown: for Prefect's artifacts, for an approver, and for a pull request."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from vmflow.core.escapes import one_line
from vmflow.core.result import Result, StepResult
from vmflow.pipeline.model import Step
from vmflow.report.text import (
    at_stake,
    change_line,
    effect_line,
    facts,
    marks,
    origin,
    outcome,
    output_lines,
    overview,
    pending_lines,
    remarks,
    tally,
)

_SYNTAX = re.compile(r"[\\`*_{}\[\]()<>#+!|~&$:@]")
_MOST_ROWS = 500
_MOST_FACTS = 20
_MOST_BOXES = 50
_MOST_CHANGES, _LONGEST_CHANGE = 40, 300
_LONGEST_COMMENT = 65_000


def markdown(
    result: Result, *, planned: bool, title: str | None = None, shows: Callable[[StepResult], bool] = bool
) -> str:
    heading = title or f"{'Plan for ' if planned else ''}{result.pipeline}"
    steps = [(key, step) for key, step in result.steps.items() if shows(step)]
    if len(steps) > _MOST_ROWS:
        urgency = ["failed", "skipped", "changed", "unchanged"]
        steps.sort(key=lambda entry: urgency.index(entry[1].status))
    rows = [_entry(key, step, planned) for key, step in steps[:_MOST_ROWS]]
    found = [] if planned else facts(result, planned=False, most=_MOST_FACTS)
    paragraphs = [
        f"# {_escaped(heading)}",
        "" if planned else _bullets(output_lines(result)),
        f"**{tally(result, planned=planned)}.** {_escaped(origin(result))}".strip(),
        _bullets(found),
        *(f"> {_escaped(each)}" for each in remarks(result)),
        "\n".join(["## Steps", "", *rows]) if rows else "",
        f"The JSON result has the other {len(steps) - _MOST_ROWS} steps." if len(steps) > _MOST_ROWS else "",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def comment(plan: Result, steps: Mapping[str, Step]) -> str:
    """For a pull request: only the steps that have something to say, in as many characters as GitHub takes."""
    text = markdown(
        plan, planned=True, shows=lambda step: step.status != "unchanged" or bool(step.notes or step.pending)
    )
    if len(text) > _LONGEST_COMMENT:
        return text[:_LONGEST_COMMENT].rpartition("\n")[0] + "\n\nThe rest does not fit; `vmflow plan` shows it all.\n"
    whole = text + diagram(plan, steps)
    return whole if plan.changed and len(whole) <= _LONGEST_COMMENT else text


def question(plan: Result, link: str) -> str:
    """For the form of an approval. What is created is left to the plan, since the switch should stay in sight."""
    how = "To say yes, turn on the switch below and resume. With it off, you reject the plan."
    edits = [(step.target or key, step) for key, step in plan.steps.items() if step.action in ("update", "replace")]
    lines = [f"{target}: {change_line(each)[:_LONGEST_CHANGE]}" for target, step in edits for each in step.changes]
    more = [f"and {len(lines) - _MOST_CHANGES} more"] if len(lines) > _MOST_CHANGES else []
    paragraphs = [
        f"**{_escaped(at_stake(plan))}** {how}",
        _bullets([*lines[:_MOST_CHANGES], *more]),
        f"{_escaped(overview(plan))} [Open the whole plan]({link}).",
    ]
    return "\n\n".join(filter(None, paragraphs))


def diagram(plan: Result, steps: Mapping[str, Step]) -> str:
    """The order of the steps, in Mermaid, with one box for all the items of a step. Empty if there is no order."""
    groups: dict[str, dict[str, StepResult]] = defaultdict(dict)
    for key, step in steps.items():
        groups[step.group][key] = plan.steps[key]
    number = {group: position for position, group in enumerate(groups)}
    pairs = {(steps[need].group, step.group) for step in steps.values() for need in step.needs | step.after}
    arrows = sorted(f"  s{number[first]} --> s{number[then]}" for first, then in pairs if first != then)
    if not arrows or len(groups) > _MOST_BOXES:
        return ""
    boxes = []
    for group, results in groups.items():
        label = f"{group}: {tally(plan.model_copy(update={'steps': results}), planned=True)}"
        as_text = re.sub(r"[^A-Za-z0-9 ,:-]", lambda found: f"#{ord(found[0])};", one_line(label))
        boxes.append(f'  s{number[group]}["{as_text}"]')
    return "\n".join(["", "```mermaid", "flowchart LR", *boxes, *arrows, "```", ""])


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {_escaped(line)}" for line in lines)


def _entry(key: str, step: StepResult, planned: bool) -> str:
    """No table: Prefect's UI gives a cell no room, and prints its lines over each other."""
    verdict = ", ".join([outcome(step, planned=planned), *(f"**{mark}**" for mark in marks(step))])
    effects = [effect_line(effect, planned=planned) for effect in step.effects]
    details = [
        *filter(None, [step.error]),
        *effects,
        *map(change_line, step.changes),
        *pending_lines(step),
        *step.notes,
    ]
    heading = f"- **{_escaped(key)}**, {_escaped(step.target or step.kind)}: {verdict}"
    return "\n".join([heading, *(f"    - {_escaped(each)}" for each in details)])


def _escaped(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", one_line(text))
