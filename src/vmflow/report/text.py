"""A result in words: the parts that the terminal, the log and the Markdown artifact have in common."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from vmflow.core.escapes import one_line
from vmflow.core.result import KNOWN_AFTER_APPLY, Change, Destination, Result, ShownEffect, StepResult
from vmflow.core.secrets import HIDDEN, scrub_tree

PAST = {"create": "created", "update": "updated", "replace": "replaced", "delete": "deleted"}
_EFFECTS = {
    "deletes": ("deletes", "deleted"),
    "destroys_data": ("destroys the data of", "destroyed the data of"),
    "detaches_disk": ("detaches", "detached"),
    "detaches_network": ("detaches", "detached"),
    "takes_disk": ("takes", "took"),
    "interrupts_guest": ("interrupts", "interrupted"),
}
_MOST_FACTS = 5
_MOST_ORPHANS = 20
_LONGEST_IN_A_STATE = 200


def outcome(step: StepResult, *, planned: bool) -> str:
    if step.status != "changed":
        return "interrupted" if step.interrupted else step.status
    return step.action if planned else PAST.get(step.action, step.status)


def marks(step: StepResult) -> list[str]:
    """A step that failed has lost data only if its effects say so."""
    loses_data = step.loses_data and not (step.error and not step.effects)
    applying = {"needs restart": step.needs_restart, "loses data": loses_data, "pending": step.pending}
    return [mark for mark, applies in applying.items() if applies]


def pending_lines(step: StepResult) -> list[str]:
    return [f"pending: {each}" for each in step.pending]


def effect_line(effect: ShownEffect, *, planned: bool) -> str:
    verb = _EFFECTS[effect.type][0 if planned else 1]
    return f"{verb} {effect.target}" + (f" ({effect.detail})" if effect.detail else "")


def places(connections: Mapping[str, Destination]) -> str:
    """`kubernetes at https://10.0.0.1:6443 (context dev)`, for each connection."""
    if len(connections) > _MOST_FACTS:
        return some(list(dict.fromkeys(each.address or "an unknown address" for each in connections.values())))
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


def _phrase(step: StepResult, planned: bool) -> str:
    return ("to " if planned and step.status == "changed" else "") + outcome(step, planned=planned)


def tally(result: Result, *, planned: bool) -> str:
    """`2 created, 1 unchanged`, or for a plan `2 to create, 1 unchanged`."""
    counts = Counter(_phrase(step, planned) for step in result.steps.values())
    said = ", ".join(f"{count} {what}" for what, count in counts.items()) or "no steps"
    return f"{said}; {len(result.pending)} not in effect" if result.pending else said


def failure(result: Result, cleaned_up: int = 0) -> str:
    """Why the run is red, for its final state: the first few causes."""
    errors = [f"{key}: {step.error}" for key, step in result.steps.items() if step.error]
    more = [f"and {len(errors) - 3} more"] if len(errors) > 3 else []
    clean_up = [f"The clean-up removed {cleaned_up} that this run had created."] if cleaned_up else []
    counts = f"{result.pipeline}: {tally(result, planned=False)}"
    return "\n".join([counts, *errors[:3], *more, *clean_up, *filter(None, [origin(result)])])


def success(result: Result, *, planned: bool) -> str:
    """For the final state of a run that is green."""
    counts = f"{'Dry run of ' if planned else ''}{result.pipeline}: {tally(result, planned=planned)}"
    pending = [f"Pending for {key}: {result.steps[key].pending[0]}" for key in result.pending[:3]]
    # A run of one step is read from this message alone.
    notes = [note for step in result.steps.values() for note in step.notes if len(result.steps) == 1 and not planned]
    parts = [
        counts,
        *pending,
        *output_lines(result, _LONGEST_IN_A_STATE)[:_MOST_FACTS],
        *facts(result, planned=planned),
        *(f"Note: {each}" for each in notes[:3]),
        *(f"Warning: {each}" for each in result.warnings[:3]),
    ]
    return " ".join(filter(None, [*(f"{one_line(part)}." for part in parts), one_line(origin(result))]))


def at_stake(plan: Result) -> str:
    """One sentence for whoever is asked to approve it. The loss of data comes first."""
    effects = [effect for step in plan.steps.values() for effect in step.effects]
    effects.sort(key=lambda effect: (effect.type != "destroys_data", effect.type == "interrupts_guest"))
    harms = [f"{_EFFECTS[effect.type][0]} {effect.target}" for effect in effects]
    removals = (step for step in plan.steps.values() if step.action in ("delete", "replace") and not step.effects)
    harms += [f"{step.action}s {step.target}" for step in removals if step.status == "changed"]
    is_open = any(change.after == KNOWN_AFTER_APPLY for step in plan.steps.values() for change in step.changes)
    known = "As far as is known before it runs, this plan" if is_open else "This plan"
    return one_line(f"{known} {some(list(dict.fromkeys(harms)), 3) or 'destroys, detaches and restarts nothing'}.")


def overview(plan: Result) -> str:
    return one_line(f"{plan.pipeline}: {tally(plan, planned=True)}. {origin(plan)}")


def origin(result: Result) -> str:
    where = f"On {places(result.connections)}." if result.connections else ""
    return " ".join(filter(None, [where, result.commit and f"From commit {result.commit}.", expiry(result)]))


def expiry(result: Result) -> str:
    return f"It expires on {result.expires_at:%Y-%m-%d at %H:%M} UTC." if result.expires_at else ""


def output_lines(result: Result, longest: int | None = None) -> list[str]:
    shown = {name: value for name, value in scrub_tree(result.outputs).items() if value is not None}
    return [
        f"{name}: {(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))[:longest]}"
        for name, value in shown.items()
    ]


def facts(result: Result, *, planned: bool, most: int = _MOST_FACTS) -> list[str]:
    """What one looks for first: `VirtualMachine vms/db: created, at 10.0.0.7`, for the steps with an address or id."""
    lines = []
    for step in sorted(result.steps.values(), key=lambda step: (not _addresses(step), step.status == "unchanged")):
        found = [f"id {scrub_tree(step.outputs['id'])}"] if step.outputs.get("id") else []
        found += [f"at {some(addresses, 3)}"] if (addresses := _addresses(step)) else []
        lacks_address = not (addresses or planned) and step.outputs.get("instances") and len(result.steps) == 1
        found += ["with no address yet, which wait_for: address would wait for"] if lacks_address else []
        if step.target and (found or len(result.steps) == 1):
            lines.append(f"{step.target}: {', '.join([_phrase(step, planned), *found])}")
    return [*lines[:most], f"{len(lines) - most} more have an address or an id"] if len(lines) > most else lines


def _addresses(step: StepResult) -> list[str]:
    return [
        scrub_tree(each) for name in ("addresses", "public_ips", "private_ips") for each in step.outputs.get(name) or ()
    ]


def not_applied(plan: Result, why: str) -> Result:
    """The result of a run that ended between its plan and its first step. The outputs say what exists."""
    steps = {
        key: step
        if step.error
        else StepResult(kind=step.kind, status="skipped", outputs=step.outputs, notes=[why], target=step.target)
        for key, step in plan.steps.items()
    }
    return plan.model_copy(update={"ok": False, "changed": False, "steps": steps})
