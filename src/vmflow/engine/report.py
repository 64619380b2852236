"""A result in words: the parts that the terminal, the log and the Markdown artifact have in common."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vmflow.core.escapes import printable
from vmflow.core.result import KNOWN_AFTER_APPLY, Change, Destination, Result, ShownEffect, StepResult
from vmflow.core.secrets import HIDDEN

_PAST = {"create": "created", "update": "updated", "replace": "replaced", "delete": "deleted"}
_EFFECTS = {
    "deletes": ("deletes", "deleted"),
    "destroys_data": ("destroys the data of", "destroyed the data of"),
    "detaches_disk": ("detaches", "detached"),
    "interrupts_guest": ("interrupts", "interrupted"),
}
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_{}\[\]()<>#+!|~&$:@]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_MOST_ROWS = 500
_LONGEST_COMMENT = 65_000
_MOST_ORPHANS = 20


def one_line(text: str) -> str:
    """Without line breaks and terminal escapes, which a server's message or a label could hold."""
    return printable(_CONTROL.sub(" ", text))


def outcome(step: StepResult, *, planned: bool) -> str:
    if step.status != "changed":
        return step.status
    return step.action if planned else _PAST.get(step.action, step.status)


def marks(step: StepResult) -> list[str]:
    """A step that failed has lost data only if its effects say so."""
    loses_data = step.loses_data and not (step.error and not step.effects)
    return [mark for mark, applies in (("needs restart", step.needs_restart), ("loses data", loses_data)) if applies]


def effect_line(effect: ShownEffect, *, planned: bool) -> str:
    verb = _EFFECTS[effect.type][0 if planned else 1]
    return f"{verb} {effect.target}" + (f" ({effect.detail})" if effect.detail else "")


def places(connections: Mapping[str, Destination]) -> str:
    """`kubernetes at https://10.0.0.1:6443 (context dev)`, for each connection."""
    return "; ".join(
        f"{name} at {each.address or 'an unknown address'}" + (f" (context {each.context})" if each.context else "")
        for name, each in connections.items()
    )


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def change_line(change: Change) -> str:
    before = "" if change.before is None else f"{_shown(change.before)} -> "
    parts = f" [{', '.join(change.parts)}]" if change.parts else ""
    return f"{change.field}: {before}{_shown(change.after)}{parts}"


def remarks(result: Result) -> list[str]:
    """What there is to say beside the steps."""
    have_steps = {step.target for step in result.steps.values()}
    lines = [f"warning: {each}" for each in result.warnings]
    if orphans := [each for each in result.orphans if each not in have_steps]:
        lines.append(
            f"orphans: {some(orphans, _MOST_ORPHANS)}; the file no longer names them, and --prune removes them"
        )
    return lines


def _shown(value: Any) -> str:
    if value is None:
        return "(none)"
    return value if value in (KNOWN_AFTER_APPLY, HIDDEN) else json.dumps(value, ensure_ascii=False)


def tally(result: Result, *, planned: bool) -> str:
    """`2 created, 1 unchanged`, or for a plan `2 to create, 1 unchanged`."""
    counts = Counter(
        ("to " if planned and step.status == "changed" else "") + outcome(step, planned=planned)
        for step in result.steps.values()
    )
    return ", ".join(f"{count} {what}" for what, count in counts.items()) or "no steps"


def failure(result: Result, cleaned_up: int = 0) -> str:
    """Why the run is red, for its final state: the first few causes."""
    errors = [f"{key}: {step.error}" for key, step in result.steps.items() if step.error]
    more = [f"and {len(errors) - 3} more"] if len(errors) > 3 else []
    clean_up = [f"The clean-up removed {cleaned_up} that this run had created."] if cleaned_up else []
    return "\n".join([f"{result.pipeline}: {tally(result, planned=False)}", *errors[:3], *more, *clean_up])


def not_applied(plan: Result, why: str) -> Result:
    """The result of a run that ended between its plan and its first step. The outputs say what exists."""
    steps = {
        key: step
        if step.error
        else StepResult(kind=step.kind, status="skipped", outputs=step.outputs, notes=[why], target=step.target)
        for key, step in plan.steps.items()
    }
    return plan.model_copy(update={"ok": False, "changed": False, "steps": steps})


def comment(plan: Result) -> str:
    """For a pull request: only the steps that have something to say, in as many characters as GitHub takes."""
    text = markdown(plan, planned=True, shows=lambda step: step.status != "unchanged" or bool(step.notes))
    if len(text) > _LONGEST_COMMENT:
        return text[:_LONGEST_COMMENT].rpartition("\n")[0] + "\n\nThe rest does not fit; `vmflow plan` shows it all.\n"
    return text


def markdown(result: Result, *, planned: bool, shows: Callable[[StepResult], bool] = bool) -> str:
    title = f"# {'Plan for ' if planned else ''}{_escaped(result.pipeline)}"
    steps = [(key, step) for key, step in result.steps.items() if shows(step)]
    if len(steps) > _MOST_ROWS:
        urgency = ["failed", "skipped", "changed", "unchanged"]
        steps.sort(key=lambda entry: urgency.index(entry[1].status))
    rows = [_row(key, step, planned) for key, step in steps[:_MOST_ROWS]]
    rest = ["", f"The JSON result has the other {len(steps) - _MOST_ROWS} steps."] if len(steps) > _MOST_ROWS else []
    header = ["| Step | Kind | Object | Outcome | Details |", "|---|---|---|---|---|"] if rows else []
    where = [f"On {_escaped(places(result.connections))}.", ""] if result.connections else []
    beside = [line for each in remarks(result) for line in (f"> {_escaped(each)}", "")]
    return "\n".join([title, "", *where, tally(result, planned=planned), "", *beside, *header, *rows, *rest, ""])


def _row(key: str, step: StepResult, planned: bool) -> str:
    verdict = ", ".join([outcome(step, planned=planned), *(f"**{mark}**" for mark in marks(step))])
    effects = [effect_line(effect, planned=planned) for effect in step.effects]
    details = [*filter(None, [step.error]), *effects, *map(change_line, step.changes), *step.notes]
    names = " | ".join(map(_escaped, (key, step.kind, step.target or "")))
    return f"| {names} | {verdict} | {'<br>'.join(map(_escaped, details))} |"


def _escaped(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text))
