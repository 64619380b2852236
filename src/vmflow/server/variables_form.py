"""The form of a published pipeline: a field for each variable. Everybody who can see the deployment can read it."""

from collections.abc import Sequence
from typing import Any

from vmflow.core.secrets import has_login_or_query
from vmflow.core.values import Unquoted, as_boolean
from vmflow.flowrun.forms import SWITCH, YES_OR_NO, Schema, title_of
from vmflow.pipeline.inputs import Input
from vmflow.pipeline.published import Offer

_DRY_RUN = {"title": "Dry run", "description": "Only plan: say what would change, and write nothing.", "default": False}
_OPTIONAL_SWITCH = {"anyOf": [YES_OR_NO | {"title": "Choice"}, {"title": "Switch", "type": "boolean"}]}


def form(offers: Sequence[Offer], *, dry_run: bool, shows_defaults: bool) -> Schema:
    """No field is filled in beforehand: the form would send that value, and undo what was chosen before."""
    fields = {each.name: _field(each, shows_defaults) | {"position": position} for position, each in enumerate(offers)}
    required = [each.name for each in offers if each.is_required]
    variables = {"title": "Variables", "position": 0, **_group(fields, required)}
    parameters = {"vars": variables} if offers else {}
    if dry_run:
        parameters["dry_run"] = _DRY_RUN | SWITCH | {"position": 1}
    return {"title": "Parameters", **_group(parameters, ["vars"] if required else [])}


def _group(fields: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


def _field(offer: Offer, shows_default: bool) -> Schema:
    described = offer.input or Input()
    kind = described.type or ("string" if described.choices else _type_of(offer.default))
    default = _shown_default(offer, kind) if shows_default else None
    otherwise = (
        "the pipeline's own value"
        if default is None
        else {True: "yes", False: "no"}.get(default, default)
        if kind == "boolean"
        else default
    )
    help = [
        (described.description or "").strip(),
        "Write it as a JSON object." if kind == "mapping" else "",
        "" if offer.is_required else f"Empty: as last chosen, or else {otherwise}",
    ]
    description = " ".join(each if each.endswith((".", "?", "!")) else f"{each}." for each in help if each)
    notes = {"title": title_of(offer.name), "description": description or None}
    widget = _widget(described, kind, offer.default)
    return widget | {key: value for key, value in notes.items() if value is not None}


def _type_of(default: Any) -> str:
    """Only what is written as a plain whole number is one: `010` and `22.10` would not survive a number's field."""
    value = default.value if isinstance(default, Unquoted) else default
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int) and str(value) == str(default):
        return "integer"
    return "list" if isinstance(value, list) else "mapping" if isinstance(value, dict) else "string"


def _shown_default(offer: Offer, kind: str) -> Any:
    """Text could be a password, so it is shown only where `inputs` says that the variable is meant for a form."""
    if offer.default is None or kind in ("list", "mapping"):
        return None
    if kind != "string":
        return _typed(str(offer.default), kind)
    is_plain = offer.input and isinstance(offer.default, str) and not has_login_or_query(offer.default)
    return str(offer.default) if is_plain else None


def _typed(text: str, kind: str) -> Any:
    try:
        return as_boolean(text) if kind == "boolean" else {"integer": int, "number": float}.get(kind, str)(text)
    except ValueError:
        return text


def _widget(described: Input, kind: str, default: Any) -> Schema:
    if kind == "boolean":
        return _OPTIONAL_SWITCH
    if kind == "mapping":
        return {"type": "object"}
    choices = {"enum": [_typed(each, kind) for each in described.choices]} if described.choices else {}
    if kind == "list":
        is_text = choices or (default and all(_type_of(each) == "string" for each in default))
        return {"type": "array", "items": {"type": "string", **choices} if is_text else {}}
    limits = described.model_dump(include={"minimum", "maximum"}, exclude_none=True)
    return {"type": kind, **choices, **limits}
