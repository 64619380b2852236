"""A result, in the shapes that playbooks expect of the modules that vmflow replaces."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr

from vmflow import kinds
from vmflow.core.result import Result, StepResult
from vmflow.core.secrets import HIDDEN
from vmflow.pipeline.playbooks.modules import own_module
from vmflow.report.text import effect_line, pending_lines, remarks, success

_NO_VM: dict[str, Any] = {
    **dict.fromkeys(("id", "disk_size", "account_id", "rg_id"), 0),
    **dict.fromkeys(("arch", "cpu", "ram", "tech_status", "username", "password", "nat_ip"), ""),
    **dict.fromkeys(("data_disks", "public_ips", "private_ips"), ()),
    "tags": {},
}


def of_pipeline(result: Result, *, check_mode: bool, show_secrets: bool) -> dict[str, Any]:
    shown = json.loads(result.to_json(show_secrets=show_secrets))
    returned = {name: shown[name] for name in ("pipeline", "outputs", "steps", "connections", "orphans")}
    return returned | {"msg": success(result, planned=check_mode)}


def of_kind(
    kind: str, result: Result, options: Mapping[str, Any], *, check_mode: bool, show_secrets: bool
) -> dict[str, Any]:
    steps = list(result.steps.values())
    returned: dict[str, Any] = {
        "msg": success(result, planned=check_mode),
        "notes": [note for step in steps for note in step.notes],
        "pending": [each.model_dump() for step in steps for each in step.pending],
    }
    if len(steps) > 1:
        return returned | {"result": {"results": [_of_object(step, options) for step in steps]}}
    (step,) = steps
    returned |= {"action": step.action, "outputs": step.model_dump(mode="json")["outputs"]}
    if kinds.platform_of(kind) == "decort":
        return returned | {"facts": _facts(kind, step, check_mode, show_secrets)}
    of_object = _of_object(step, options)
    if kind == "k8s_scale":
        returned["duration"] = round(step.seconds)
        if "results" in step.outputs:
            matches = [{"changed": of_object["changed"], "result": each} for each in of_object["result"]["items"]]
            return returned | (matches[0] if len(matches) == 1 else {"results": matches})
    if kind == "kubevirt_rs":
        # The module's `result` wrapped the object, and its documentation says that it is the object.
        return returned | {kind: of_object["result"], "result": of_object["result"] | of_object}
    return returned | of_object | ({kind: of_object["result"]} if kind == "kubevirt_vm" else {})


def _of_object(step: StepResult, options: Mapping[str, Any]) -> dict[str, Any]:
    """An object that is yet to be created has at least its name, for the later tasks of a check."""
    is_absent = options.get("state") == "absent"
    named = {key: value for key in ("name", "namespace") if (value := step.outputs.get(key) or options.get(key))}
    kept = "delete" if is_absent else "replace" if options.get("force") else "patch"
    return {
        "changed": step.status == "changed",
        "method": step.action if step.action in ("create", "replace") else kept,
        "result": _unsealed(step.outputs.get("object")) or ({} if is_absent else {"metadata": named}),
    }


def _unsealed(tree: Any) -> Any:
    """Only the secret fields are masked. Later tasks read the rest, so it must be as it is."""
    if isinstance(tree, dict):
        return {key: _unsealed(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_unsealed(item) for item in tree]
    return HIDDEN if isinstance(tree, SecretStr) else tree


def _facts(kind: str, step: StepResult, check_mode: bool, show_secrets: bool) -> dict[str, Any]:
    missing = {"id": 0, "name": "none", "state": "CHECK_MODE" if check_mode else "ABSENT"}
    facts = (_NO_VM if kind == "decort_kvmvm" else {}) | (
        missing if "id" in kinds.kind_named(kind).output_names else {}
    )
    for name, value in step.outputs.items():
        if isinstance(value, SecretStr) and not show_secrets:
            del facts[name]  # A later task then fails, where it would take a mask for the password.
        elif value is not None:
            facts[name] = value.get_secret_value() if isinstance(value, SecretStr) else value
    return facts | {name: facts.get(output, "") for name, output in own_module(kind).facts.items()}


def warnings(result: Result) -> list[str]:
    """Ansible shows nothing else of a task that succeeds, so what is at stake or left undone goes here."""
    at_stake = [step for step in result.steps.values() if (step.needs_restart or step.loses_data) and not step.error]
    said = [remark.removeprefix("warning: ") for remark in remarks(result)]
    notes = (f"{step.target}: {note}" for step in at_stake for note in step.notes)
    said += [f"{step.target}: {line}" for step in result.steps.values() for line in pending_lines(step)]
    return [*said, *(note for note in notes if not any(note in each for each in said))]


def diff(result: Result) -> list[dict[str, Any]]:
    return [_diff(step) for step in result.steps.values() if step.status == "changed"]


def _diff(step: StepResult) -> dict[str, Any]:
    before = {change.field: change.before for change in step.changes if change.before is not None}
    after = {change.field: change.after for change in step.changes if change.after is not None}
    # Two hidden values look alike.
    after |= {field: f"{value} changed" for field, value in after.items() if before.get(field) == value}
    if step.action in ("create", "delete"):
        before["exists"], after["exists"] = step.action == "delete", step.action == "create"
    if step.effects:
        after["effects"] = [effect_line(effect, planned=True) for effect in step.effects]
    return {"before_header": step.target, "after_header": step.target, "before": before, "after": after}
