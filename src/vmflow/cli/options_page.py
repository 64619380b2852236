"""Prints docs/options.md from the models: `python -m vmflow.cli.options_page`."""

import ast
import inspect
import itertools
import json
from collections.abc import Iterable, Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from vmflow import kinds
from vmflow.core import marks
from vmflow.core.spec import Options, Spec
from vmflow.core.values import Shape

_INTRODUCTION = """\
# Options

<!-- Generated from the models by `make docs`. Edit their descriptions, not this page. -->

The options of each kind and connection. An option that is not given is left as it is on the platform.
[pipelines.md](pipelines.md) describes the file around them.
"""
_TYPE_NAMES = {str: "text", int: "integer", float: "number", bool: "boolean", dict: "mapping", SecretStr: "secret"}


def option_reference() -> str:
    return "\n".join([*_sections(), *_marks()])


def _marks() -> Iterator[str]:
    yield "## Marks\n"
    yield "vmflow has no state file. What it must remember is on the objects. A missing mark is never a difference.\n"
    yield "| Mark | Is |\n|---|---|"
    for assignment, comment in itertools.pairwise(ast.parse(inspect.getsource(marks)).body):
        if isinstance(assignment, ast.Assign) and isinstance(comment, ast.Expr):
            value = ast.literal_eval(assignment.value)
            names = value.values() if isinstance(value, dict) else [value]
            yield f"| {_listed(names)} | {' '.join(ast.literal_eval(comment.value).split())} |"
    yield ""


def _sections() -> Iterator[str]:
    yield _INTRODUCTION
    yield "## Every kind\n"
    yield _table(Spec, Spec.model_fields)
    models: list[type[BaseModel]] = []
    platforms = {}
    for name in kinds.KINDS:
        kind = kinds.kind_named(name)
        model = kind.spec_type
        yield f"## {name}\n"
        yield from _summary(model)
        yield _table(model, [key for key, field in model.model_fields.items() if not _is_common(key, field)])
        yield f"Outputs: {_listed(sorted(kind.output_names))}.\n"
        yield f"Tasks after `build`, in order: {_listed(kind.stages)}.\n"
        models.append(model)
        platforms[kind.platform] = kinds.session_type(kind.platform).options_type
    for platform, options in platforms.items():
        yield f"## Connections to {platform}\n"
        yield from _summary(options)
        yield _table(options, options.model_fields)
        models.append(options)
    yield "## Nested options\n"
    nested: dict[type[BaseModel] | Shape, None] = {}
    for outer in models:
        _collect(outer, nested)
    for inner in sorted(nested, key=_name):
        yield f"### {_name(inner)}\n"
        if isinstance(inner, Shape):
            rows = (f"| {_listed(keys.split(', '))} | {meaning} |\n" for keys, meaning in inner.keys.items())
            yield "| Key | Meaning |\n|---|---|\n" + "".join(rows)
            yield f"```yaml\n{inner.example}```\n"
        else:
            yield from _summary(inner)
            yield _table(inner, inner.model_fields)


def _name(nested: type[BaseModel] | Shape) -> str:
    return nested.name if isinstance(nested, Shape) else nested.__name__


def _link(nested: type[BaseModel] | Shape) -> str:
    return f"[{_name(nested)}](#{_name(nested).lower()})"


def _is_common(name: str, field: FieldInfo) -> bool:
    common = Spec.model_fields.get(name)
    return common is not None and (common.default, common.description) == (field.default, field.description)


def _summary(model: type[BaseModel]) -> Iterator[str]:
    if model.__doc__:
        yield " ".join(inspect.cleandoc(model.__doc__).partition("\n\n")[0].split()) + "\n"


def _table(model: type[BaseModel], names: Iterable[str]) -> str:
    rows = ["| Option | Type | Default | Meaning |", "|---|---|---|---|"]
    aliases = model.aliases if issubclass(model, Options) else {}
    for name in names:
        field = model.model_fields[name]
        option = _listed([name, *(alias for alias, meant in aliases.items() if meant == name)])
        cells = (option, _type_name(field.annotation), _default(field), " ".join((field.description or "").split()))
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows) + "\n"


def _listed(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, "", [], {}) or isinstance(field.default, BaseModel):
        return ""
    return _listed([field.default if isinstance(field.default, str) else json.dumps(field.default)])


def _type_name(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return next((_link(each) for each in arguments if isinstance(each, Shape)), _type_name(arguments[0]))
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_type_name(member) for member in arguments if member is not NoneType))
    if origin is Literal:
        return _listed(arguments)
    if origin is list:
        return f"list of {_type_name(arguments[0])}"
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return _link(annotation)
    return "any" if annotation is Any else _TYPE_NAMES.get(origin or annotation, "text")


def _collect(annotation: Any, found: dict[type[BaseModel] | Shape, None]) -> None:
    """Add the models and shapes that the fields of a model, or the arguments of a type, lead to."""
    is_model = inspect.isclass(annotation) and issubclass(annotation, BaseModel)
    for inner in [field.annotation for field in annotation.model_fields.values()] if is_model else get_args(annotation):
        if isinstance(inner, Shape) or (inspect.isclass(inner) and issubclass(inner, BaseModel)):
            if inner in found:
                continue
            found[inner] = None
        _collect(inner, found)


if __name__ == "__main__":
    print(option_reference(), end="")
