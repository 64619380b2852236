"""The parameter schemas: what the Prefect UI draws as a form, and what its server checks a new run against.

Prefect's own schemas would fill in defaults, draw every optional field as a choice of types, and refuse `"3"` for a
number. Here a spec is either the form, with one plain widget for each option and no defaults, or any JSON at all. So
the server lets through whatever a file accepts, and the engine, whose messages name the remedy, has the last word.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import MISSING

from vmflow import kinds
from vmflow.core.errors import InvalidInput
from vmflow.core.spec import Options
from vmflow.engine.options import CONSENTS, OPTIONS
from vmflow.flowrun.form_items import ITEMS

Schema = dict[str, Any]

_FIRST = (
    *("kind", "name", "vm", "snapshot", "namespace", "account_name", "rg_name", "state"),
    *("script", "unless", "env", "replicas", "size", "cdi_source", "image", "image_name", "disk_size", "boot_disk"),
    *("cpu", "memory", "ram", "ssh", "wait_for", "node_selector", "instancetype"),
    *("disks", "data_volume_templates", "data_disks", "interfaces", "networks", "keep_unlisted"),
    *("cloud_init_nocloud", "user_data", "ssh_key", "ssh_key_user", "labels", "tags"),
)
_LAST = ("force", "delete_options", "hidden_fields")
_NOT_DRAWN = {
    *("merge_type", "wait_sleep", "generate_name"),  # there for Ansible's sake
    *("allow_restart", "allow_data_loss", "adopt"),  # the flow has parameters for these
    *("proxy_url", "ca_cert", "validate_certs"),  # a deployment's run may not redirect an upload
}
_SPELLING = {
    **{
        word: word.upper()
        for word in ("api", "cdi", "cpu", "gcs", "gid", "http", "id", "ip", "mac", "ram", "s3", "sep")
    },
    **{word: word.upper() for word in ("smbios", "ssh", "url", "uuid")},
    "aaff": "anti-affinity",
    "addr": "address",
    "aff": "affinity",
    "ext": "external",
    "int": "internal",
    "ipcidr": "IP range",
    "ips": "IPs",
    "nocloud": "NoCloud",
    "rg": "resource group",
    "vm": "VM",
}

# With no type, the UI draws a JSON editor and the server accepts anything.
_ANY_JSON = {"title": "JSON"}
_TEXT = {"title": "Text", "type": "string"}
# A switch has no third position for "leave it alone", and the V1 UI draws one for whatever has the type boolean.
YES_OR_NO = {"enum": ["yes", "no"]}
# The second tab is what lets "yes" past the server.
SWITCH = {"anyOf": [{"title": "Switch", "type": "boolean"}, _TEXT]}
# A tab with nothing in it. Were a group of fields drawn straight away, it would be sent as {} though nobody touched it.
# Without `properties`, the V1 UI would put a JSON editor in the place of the tabs.
_NOT_SET = {"title": "Not set", "type": "object", "properties": {}, "additionalProperties": False}
# The allOf adds no rule. With it, the UI draws a frame around the tab's fields.
_SET = {"title": "Set", "allOf": [{"type": "object"}]}


def form_signature(function: Callable[..., object]) -> inspect.Signature:
    """From which Prefect makes these schemas in place of its own."""
    signature = inspect.signature(function)
    return signature.replace(parameters=[_described(each, function.__name__) for each in signature.parameters.values()])


@dataclass(frozen=True, eq=False)
class _Deferred:
    """Puts off the work until a deployment needs the schema."""

    schema: Callable[[], Schema]

    def __get_pydantic_json_schema__(self, *_: object) -> Schema:
        return self.schema()


def _described(parameter: inspect.Parameter, flow_name: str) -> inspect.Parameter:
    notes = [each for each in getattr(parameter.annotation, "__metadata__", ()) if isinstance(each, FieldInfo)]
    title = next((each.title for each in notes if each.title), title_of(parameter.name))
    # The form would send a default of null, which the server then refuses for text.
    default = (
        ... if parameter.default is parameter.empty else MISSING if parameter.default is None else parameter.default
    )
    return parameter.replace(
        annotation=Annotated[Any, _Deferred(partial(_parameter, parameter, flow_name))],
        default=Field(default, json_schema_extra={"title": title}),
    )


def _parameter(parameter: inspect.Parameter, flow_name: str) -> Schema:
    if parameter.name == "spec":
        model = kinds.kind_named(flow_name).spec_type
        return {
            "description": "The options, as in a pipeline file. One that you leave empty is left alone. What you type"
            " is stored with the run, so write a secret as ${{ secrets.NAME }}.",
            "anyOf": [_form(model) | {"title": "Fields"}, _ANY_JSON],
        }
    schema = TypeAdapter(parameter.annotation).json_schema()
    described = {"description": _in_form_words(schema["description"])} if "description" in schema else {}
    if parameter.name == "targets":
        return described | {"anyOf": [_ANY_JSON]}
    if parameter.name in ("pipeline", "plan") and parameter.annotation.__origin__ is not str:
        return described | {
            "anyOf": [
                {"title": "Path or YAML" if parameter.name == "pipeline" else "Path", "type": "string"},
                _ANY_JSON,
            ]
        }
    widget = _widget(schema, schema.get("$defs", {}))
    if isinstance(parameter.default, bool):
        widget = SWITCH
    elif widget.get("type") in ("integer", "number"):
        widget = {"anyOf": [widget | {"title": "Number"}, _TEXT]}
    return described | widget


def _form(model: type[Options]) -> Schema:
    """What people come for is first, then the rest of what is particular to the kind, then what all kinds have."""

    def rank(name: str) -> tuple[bool, bool, int, int]:
        shared_by = sum(name in getattr(base, "model_fields", ()) for base in model.__mro__)
        place = _FIRST.index(name) if name in _FIRST else len(_FIRST)
        return name not in required, name in _LAST, place, shared_by

    schema = model.model_json_schema()
    required = schema["required"] = [*schema.get("required", [])]
    try:
        model.parse(dict.fromkeys(required, "a"))
    except InvalidInput as error:
        # A form asks for the names, and whoever has ids can leave them empty.
        for problem in (each for each in error.problems if each.message.startswith("is required, unless")):
            required.append(str(problem.path[0]))
            schema["properties"][problem.path[0]]["description"] += f" It {problem.message}."
    shown = sorted(schema["properties"], key=rank)
    return _widget(
        schema | {"properties": {name: schema["properties"][name] for name in shown}}, schema.get("$defs", {})
    )


def _widget(schema: Schema, definitions: Schema) -> Schema:
    """One input for a value. Where it may have several types, that is text if text will do."""
    if "$ref" in schema:
        return _widget(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if branches := [branch for branch in schema.get("anyOf", ()) if branch.get("type") != "null"]:
        return _widget(next((each for each in branches if each.get("type") == "string"), branches[0]), definitions)
    if schema.get("type") == "boolean" or schema.get("properties") == {}:
        return YES_OR_NO
    if "properties" in schema:
        required = schema.get("required", [])
        fields = {
            name: _field(name, field, definitions, required=name in required) | {"position": position}
            for position, (name, field) in enumerate(schema["properties"].items())
            if name not in _NOT_DRAWN
        }
        return {"type": "object", "properties": fields, "required": required}
    if schema.get("type") == "array":
        return {"type": "array", "items": _widget(schema["items"], definitions)}
    return {key: schema[key] for key in ("type", "enum", "minimum", "maximum") if key in schema}


def _field(name: str, schema: Schema, definitions: Schema, *, required: bool) -> Schema:
    widget = _widget(schema, definitions)
    if name in ITEMS and widget.get("type") == "array":
        widget = {"type": "array", "items": _without_tabs(_widget(ITEMS[name], {}))}
    help = [schema.get("description", "")]
    if "properties" in widget and not required:
        widget = {"anyOf": [_NOT_SET, _without_tabs(widget) | _SET]}
    elif widget == {"type": "string"} and (group := next((b for b in schema.get("anyOf", ()) if "$ref" in b), None)):
        widget = {"anyOf": [_TEXT, _without_tabs(_widget(group, definitions)) | _SET | {"title": "Fields"}]}
    elif widget == {"type": "object"}:
        help.append("Write it as a JSON object.")
    if (default := schema.get("default")) not in (None, ""):
        help.append(f"Unset: {('no', 'yes')[default] if isinstance(default, bool) else default}.")
    return widget | {"title": title_of(name), "description": _in_form_words(" ".join(help))}


def _without_tabs(group: Schema) -> Schema:
    """In the V1 UI, a click on a tab within a tab empties the outer one, which then closes."""
    fields = {}
    for name, field in group["properties"].items():
        notes = {key: value for key, value in field.items() if key != "anyOf"}
        fields[name] = field["anyOf"][1] | {"required": []} | notes if _NOT_SET in field.get("anyOf", ()) else field
        fields[name] = _without_tabs(fields[name]) if "properties" in fields[name] else fields[name]
    return group | {"properties": fields}


def _in_form_words(help: str) -> str:
    """The V2 UI shows help as plain text, and a form has titles where a file has the names of options."""

    def reworded(found: re.Match[str]) -> str:
        word = found[0].strip("`")
        return f"“{title_of(word)}”" if word in _option_names() else word

    return re.sub(r"`[^`]*`|\b[a-z]+(?:_[a-z0-9]+)+\b", reworded, help)


@cache
def _option_names() -> set[str]:
    return {name for kind in kinds.KINDS for name in kinds.kind_named(kind).spec_type.model_fields}


def title_of(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower().split("_")
    title = " ".join(_SPELLING.get(word, word) for word in words)
    return title[:1].upper() + title[1:]


def with_consent_labels(message: str) -> str:
    """For the state of a run that a form may have started. The result keeps the names of the options."""
    consents = {name: f"“{OPTIONS[name][1].title}”" for name in CONSENTS}
    return re.sub(rf"(?<![\w-])({'|'.join(consents)})\b", lambda found: consents[found[0]], message)


def with_labels(error: str) -> str:
    """Also for the field at the beginning of each line."""

    def labelled(found: re.Match[str]) -> str:
        is_option = found[2] in _option_names() or found[2] in OPTIONS
        return f"{found[1]}“{title_of(found[2])}”" if is_option else found[0]

    for step_key in ("", r"\w+: "):
        error = re.sub(rf"(?m)^({step_key})([a-z][a-z0-9_]*)(?=[\w.\[\]]*: (?!\d+ \w+(,|$)))", labelled, error)
    return with_consent_labels(error)
