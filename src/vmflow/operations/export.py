"""Live objects as a pipeline file that a person could have written."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from vmflow.core.durations import spelt
from vmflow.core.errors import InvalidInput
from vmflow.core.listing import Link, LiveObject, Private
from vmflow.core.refs import Ref
from vmflow.core.secrets import remember
from vmflow.core.selectors import LabelSelector
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions, Vault
from vmflow.kinds import kind_named
from vmflow.operations.scope import Scope
from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.references import ESCAPED_OPENING, OPENING
from vmflow.pipeline.writing import write_yaml
from vmflow.report.text import change_line

_SHARED_OPTIONS = ("namespace", "account_name")


@dataclass
class Export:
    text: str = ""
    secrets: dict[str, str] = field(default_factory=dict)
    """The value of each secret that the text refers to."""
    warnings: list[str] = field(default_factory=list)


async def export(scope: Scope, selector: LabelSelector | None, name: str, sessions: Sessions) -> Export:
    result = Export()
    ((connection, everything),) = (await scope.find(sessions)).items()
    session = await sessions.open(scope.connections[connection], {})
    # What a controller makes is exported as part of what it is made from.
    candidates = [each for each in everything if not each.is_derived]
    by_ref = {ref: each for each in candidates for ref in each.refs}
    queue = [
        each for each in candidates if not each.is_incidental and (selector is None or selector.matches(each.labels))
    ]
    chosen: dict[Ref, dict[str, Any]] = {}
    for found in queue:
        if found.refs[-1] in chosen:
            continue
        kind = kind_named(found.kind)
        options = await kind.exported(session, found)
        try:
            uses = kind.uses(kind.spec_type.parse(_rewritten(options, lambda stand_in: stand_in.value, str)))
        except InvalidInput as error:
            result.warnings.append(f"{found.description} is left out, since its options would not be valid: {error}")
            continue
        chosen[found.refs[-1]] = options
        queue += [by_ref[use.ref] for use in uses if use.ref in by_ref]
        if owner := found.manager or (
            found.mark and found.mark.pipeline != name and f"the pipeline {found.mark.pipeline}"
        ):
            result.warnings.append(f"{found.description} is managed by {owner}")
    if not chosen:
        raise InvalidInput(f"there is nothing to export in {scope}" + " that matches the selector" * bool(selector))

    objects = sorted((by_ref[ref] for ref in chosen), key=lambda each: (-each.layer, each.description))
    document = _document(objects, chosen, result.secrets)
    block = scope.connections[connection].block
    connections = {"connections": {connection: {"block": block}}} if block else {}
    lifetimes = [each.mark.expires_after or 0 for each in objects if each.mark and each.mark.pipeline == name]
    expiry = {"expires_after": spelt(max(lifetimes))} if lifetimes and all(lifetimes) else {}
    result.text = write_yaml({"name": _escaped(name), **expiry, **connections, **document}, compact_from=4)
    result.warnings += await _differences(result, sessions)
    return result


def _document(objects: list[LiveObject], options: dict[Ref, dict[str, Any]], secrets: dict[str, str]) -> dict[str, Any]:
    ids = _step_ids(objects)

    def reference(stand_in: Private | Link) -> Any:
        if isinstance(stand_in, Link):
            step = ids.get(stand_in.ref)
            return f"{OPENING} steps.{step}.outputs.{stand_in.output} }}}}" if step else stand_in.value
        remember(stand_in.value)
        name = base = re.sub(r"[^A-Z0-9]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", stand_in.name).upper())
        number = 1
        while secrets.setdefault(name, stand_in.value) != stand_in.value:
            name = f"{base}_{(number := number + 1)}"
        return f"{OPENING} secrets.{name} }}}}"

    values = {key: {each[key] for each in options.values() if key in each} for key in _SHARED_OPTIONS}
    defaults = {key: _escaped(found.pop()) for key, found in values.items() if len(found) == 1}
    steps = {}
    for found in objects:
        own = {key: value for key, value in options[found.refs[-1]].items() if key not in defaults}
        steps[ids[found.refs[-1]]] = {found.kind: _rewritten(own, reference, _escaped)}
    return {"defaults": defaults, "steps": steps} if defaults else {"steps": steps}


def _step_ids(objects: list[LiveObject]) -> dict[Ref, str]:
    """The object's name. Namesakes get their type, and then a number."""
    names = Counter(each.refs[0].name for each in objects)
    ids, taken = {}, set()
    for found in objects:
        ref = found.refs[0]
        suffix = f"-{ref.type.rpartition('_')[2].partition('.')[0]}" if names[ref.name] > 1 else ""
        step = base = re.sub(r"[^\w-]+", "-", ref.name + suffix)
        number = 1
        while step in taken:
            step = f"{base}-{(number := number + 1)}"
        taken.add(step)
        ids[found.refs[-1]] = step
    return ids


def _rewritten(tree: Any, stand_in: Callable[[Private | Link], Any], text: Callable[[str], str]) -> Any:
    if isinstance(tree, Private | Link):
        return stand_in(tree)
    if isinstance(tree, dict):
        return {text(key): _rewritten(value, stand_in, text) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_rewritten(item, stand_in, text) for item in tree]
    return text(tree) if isinstance(tree, str) else tree


def _escaped(text: str) -> str:
    return text.replace(OPENING, ESCAPED_OPENING)


class _ExportedSecrets(Vault):
    def __init__(self, values: dict[str, str]) -> None:
        self._values = values

    async def secret(self, name: str) -> str | None:
        return self._values.get(name)


async def _differences(exported: Export, sessions: Sessions) -> list[str]:
    """Other people's objects hold what no test has thought of, so the text is planned before it is handed over."""
    vault, sessions.vault = sessions.vault, _ExportedSecrets(exported.secrets)
    try:
        async with Run(replace(load_pipeline(exported.text), is_whole=False), sessions=sessions) as run:
            plan = await run.plan()
    except InvalidInput as error:
        return [f"the file needs editing before it can be used: {error}"]
    finally:
        sessions.vault = vault
    return [
        f"the plan for {key} is not empty: {step.error or '; '.join(map(change_line, step.changes)) or step.action}"
        for key, step in plan.steps.items()
        if step.status != "unchanged"
    ]
