"""The JSON Schema of a pipeline file, for editors.

It errs towards accepting: a file that loads is never underlined, and `vmflow validate` has the last word.
"""

from collections.abc import Iterable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from vmflow import kinds
from vmflow.core.spec import Options
from vmflow.pipeline.inputs import Input

__all__ = ["pipeline_schema"]

Schema = dict[str, Any]

_ANNOTATIONS = ("description", "default")
_BOOLEANS = ("true", "false", "yes", "no", "on", "off")
_REFERENCE = {"$ref": "#/$defs/reference"}
_BLOCK = {
    "type": "object",
    "properties": {"block": {"type": "string", "description": "The name of a Prefect block."}},
    "additionalProperties": False,
}
_NUMERIC_TEXT = {"type": "string", "pattern": r"^\s*[-+]?[0-9._eE+-]+\s*$"}


def pipeline_schema() -> Schema:
    specs = {name: kinds.kind_named(name).spec_type for name in kinds.KINDS}
    platforms = {kinds.kind_named(name).platform for name in kinds.KINDS}
    connections = {name: kinds.session_type(name).options_type for name in sorted(platforms)}
    models: list[type[Options]] = [*specs.values(), *connections.values(), Input]
    links, generated = models_json_schema([(model, "validation") for model in models], schema_generator=_Generator)
    definitions = {name: _loosened(schema) for name, schema in generated["$defs"].items()}

    def link(model: type[Options]) -> Schema:
        return links[model, "validation"]

    def options(model: type[Options]) -> Schema:
        properties: Schema = definitions[link(model)["$ref"].rpartition("/")[2]]["properties"]
        return properties

    step = _mapping(
        {
            "needs": {"description": "The steps, or items such as disk[a], that come first."},
            "when": _value({"type": "boolean", "description": "False leaves the step, or the item, out."}),
            "for_each": _value({"type": "array", "description": "One step for each item of this list."}),
            "count": _value({"type": "integer", "description": "One step for each of 1, 2, 3 and on."}),
            "max_parallel": _value({"type": "integer", "description": "Items that run at once."}),
            "retries": _value({"type": "integer", "description": "Further tries after a passing fault."}),
            "connection": _value({"type": "string", "description": "A name under connections."}),
            **{name: _value(link(model)) for name, model in specs.items()},
        }
    )
    step["oneOf"] = [{"not": {"propertyNames": {"not": {"pattern": _any_case([name])}}}} for name in specs]
    defaults = {name: _notes(schema) for model in specs.values() for name, schema in options(model).items()}
    pipeline = _mapping(
        {
            "name": _value({"type": "string", "description": "Unset: the file's name."}),
            "expires_after": _value({"type": "string", "description": "Such as 72h. The expire flow then removes it."}),
            "inputs": {
                "type": ["object", "null"],
                "description": "What each variable may be.",
                "additionalProperties": _value(link(Input)),
            },
            "vars": {"type": ["object", "null"], "description": "Values for ${{ vars.NAME }}; --var overrides them."},
            "connections": {
                "type": ["object", "null"],
                "description": "Unset: the environment. The default of a platform carries the platform's name.",
                "properties": {name: _value({"anyOf": [_BLOCK, link(model)]}) for name, model in connections.items()},
                "additionalProperties": _value({"anyOf": [_BLOCK, *map(link, connections.values())]}),
            },
            "defaults": _mapping(defaults)
            | {"type": ["object", "null"], "description": "Options for every step whose kind has them."},
            "outputs": {"type": ["object", "null"], "description": "Values that lead the result, from those of steps."},
            "steps": {"type": "object", "minProperties": 1, "additionalProperties": {"$ref": "#/$defs/step"}},
        }
    )
    pipeline["patternProperties"][r"^(x-|\$schema$)"] = True
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "vmflow pipeline",
        **pipeline,
        "$defs": {"reference": {"type": "string", "pattern": r"\$\{\{"}, "step": step, **definitions},
    }


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        for alias, name in getattr(schema["cls"], "aliases", {}).items():
            generated["properties"][alias] = generated["properties"][name] | {"description": f"The same as {name}."}
        return generated


def _any_case(words: Iterable[str]) -> str:
    spelt = ("".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else f"[{c}]" for c in word) for word in words)
    return f"^({'|'.join(spelt)})$"


def _mapping(properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "patternProperties": {_any_case(properties): True},
        "additionalProperties": False,
    }


def _notes(schema: Schema) -> Schema:
    return {key: schema[key] for key in _ANNOTATIONS if schema.get(key) is not None}


def _value(schema: Schema) -> Schema:
    """Wherever a value stands, so may a reference or null."""
    forms = [form for branch in schema.get("anyOf", [schema]) for form in _forms(branch)]
    return _notes(schema) | {"anyOf": [*forms, _REFERENCE, {"type": "null"}]}


def _forms(schema: Schema) -> list[Schema]:
    """The schema, and the other ways in which a file may write such a value."""
    schema = {key: item for key, item in schema.items() if key not in (*_ANNOTATIONS, "title", "format")}
    choices = schema.get("enum", [schema["const"]] if "const" in schema else None)
    if choices:
        return [{"enum": choices}, {"type": "string", "pattern": _any_case(map(str, choices))}]
    match schema.get("type"):
        case "null":
            return []
        case "string":
            return [{"type": ["string", "number", "boolean"]}]
        case "integer" | "number":
            return [{"type": schema["type"]}, _NUMERIC_TEXT]  # without bounds: an id of 0 means "not given"
        case "boolean":
            return [schema, {"type": "string", "pattern": _any_case(_BOOLEANS)}]
        case "array" if "items" in schema:  # several lists also take one item alone
            return [_loosened(schema), *_value(schema["items"])["anyOf"][:-2]]
    return [_loosened(schema)]


def _loosened(schema: Schema) -> Schema:
    # A choice that needs no options is also written `upload: yes`.
    may_be_chosen = "title" in schema and "properties" in schema and "required" not in schema
    # Nothing is required: `defaults`, an alias or a resource_definition may supply it.
    schema = {key: item for key, item in schema.items() if key not in ("required", "title", "propertyNames")}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _value(schema[key])
    for key in ("properties", "patternProperties"):
        if key in schema:
            schema[key] = {name: _value(item) for name, item in schema[key].items()}
    if schema.get("additionalProperties") is False and schema.get("properties"):
        schema |= _mapping(schema["properties"])
    if may_be_chosen:
        schema |= {"type": ["object", "boolean", "string"], "pattern": _any_case(_BOOLEANS)}
    return schema
