"""The options of the collection's modules, from the same models as everything else."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, Field, SecretStr, create_model
from pydantic.fields import FieldInfo

from vmflow import kinds
from vmflow.core.spec import Options
from vmflow.core.values import Boolean, Count, Text
from vmflow.engine.options import CALLBACKS, CONSENTS, EXTENT, OPTIONS

PIPELINE = "pipeline"
MODULES = (*filter(kinds.platform_of, kinds.KINDS), PIPELINE)
"""Ansible has its own ways to run a script in a guest."""

_DEFAULTS: dict[str, dict[str, Any]] = {
    "kubevirt_pvc": {"wait": False, "wait_timeout": 300, "wait_sleep": 5},
    "kubevirt_rs": {"wait_timeout": 120, "wait_sleep": 5, "keep_unlisted": False},
    "k8s_scale": {"wait_timeout": 20, "wait_sleep": 5},
    "kubevirt_vm": {"keep_unlisted": False},
    "decort_kvmvm": {"arch": "X86_64", "keep_unlisted": False},
    "decort_disk": {"permanently": False},
}
"""Those of the modules that they replace, where they are not vmflow's own."""
_IN_SEVERAL_SHAPES = {"tags", "data_disks"}
_TYPES = {
    bool: "bool",
    int: "int",
    float: "float",
    str: "str",
    SecretStr: "str",
    Path: "path",
    dict: "dict",
    list: "list",
}


def _with_run_options(name: str, base: type[Options], *options: str) -> type[Options]:
    lenient = {bool: Boolean, int: Count, str | None: Text | None, list[str] | None: list[Text] | None}
    fields: dict[str, Any] = {
        each: (lenient[kind], Field(option.default, description=option.help, repr=each != "workflow_callback"))
        for each, (kind, option) in OPTIONS.items()
        if each in options
    }
    return create_model(name, __base__=base, __doc__=base.__doc__, **fields)


class _Pipeline(Options):
    """Apply or destroy a whole pipeline file, with its independent steps side by side."""

    src: Path = Field(description="The pipeline file. A relative path is looked for in the role's files first.")
    vars: dict[str, Any] | None = Field(default=None, repr=False, description="Values that override the file's vars.")
    state: Literal["present", "absent"] = Field(
        default="present", description="present applies it; absent destroys it."
    )
    kubernetes: dict[str, Any] | None = Field(
        default=None, description="The options of the connection to Kubernetes, if the file gives none."
    )
    decort: dict[str, Any] | None = Field(default=None, description="The same for DECORT.")


class _Reporting(Options):
    show_secrets: Boolean = Field(
        default=False, description="Return the passwords that are among the outputs. Give such a task no_log."
    )


PipelineOptions = _with_run_options("PipelineOptions", _Pipeline, *CONSENTS, *EXTENT, "clean_up_on_failure")
Reporting = _with_run_options("Reporting", _Reporting, *CALLBACKS)


class Argument(NamedTuple):
    name: str
    field: FieldInfo
    aliases: list[str]
    default: Any
    """What the module adds. vmflow's own defaults stay unset, because a given option can mean more than its value."""

    @property
    def type(self) -> str:
        """`raw` leaves it to vmflow, where Ansible would refuse one of the shapes that it takes."""
        shapes = set(_shapes(self.field.annotation))
        return shapes.pop() if len(shapes) == 1 and self.name not in _IN_SEVERAL_SHAPES else "raw"

    @property
    def choices(self) -> list[str]:
        types = _types_in(self.field.annotation)
        return [choice for each in types if get_origin(each) is Literal for choice in get_args(each)]

    @property
    def is_credential(self) -> bool:
        return SecretStr in _types_in(self.field.annotation)

    @property
    def may_hold_secret(self) -> bool:
        """Any mapping can: a disk may hold cloud-init data, and an annotation a signed URL."""
        return self.is_credential or not self.field.repr or self.type in ("dict", "list", "raw")

    def for_ansible(self) -> dict[str, Any]:
        """Ansible blanks every word of a `no_log` option wherever it turns up, so a list of names must not be one."""
        no_log = self.is_credential and self.type == "str"
        return {"type": self.type, "aliases": self.aliases, "default": self.default, "no_log": no_log}


def models_of(module: str) -> list[type[Options]]:
    """The module's own options first, then those that it shares with others."""
    if module == PIPELINE:
        return [PipelineOptions, Reporting]
    kind = kinds.kind_named(module)
    return [kind.spec_type, kinds.session_type(kind.platform).options_type, Reporting]


def arguments_in(model: type[Options], module: str = "") -> list[Argument]:
    defaults = _DEFAULTS.get(module, {})
    return [
        Argument(name, field, [alias for alias, meant in model.aliases.items() if meant == name], defaults.get(name))
        for name, field in model.model_fields.items()
    ]


def arguments_of(module: str) -> list[Argument]:
    return [argument for model in models_of(module) for argument in arguments_in(model, module)]


def _shapes(annotation: Any) -> Iterator[str]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        for member in arguments[:1] if origin is Annotated else arguments:
            yield from () if member is NoneType else _shapes(member)
        if origin is Annotated and _shapes_are_open(arguments):
            yield "raw"
    else:
        yield (
            "str" if origin is Literal else "dict" if _is_model(annotation) else _TYPES.get(origin or annotation, "raw")
        )


def _shapes_are_open(annotated: tuple[Any, ...]) -> bool:
    """Whether a validator lets text stand for a mapping."""
    return any(get_origin(getattr(each, "json_schema_input_type", None)) in (Union, UnionType) for each in annotated)


def _types_in(annotation: Any) -> Iterator[Any]:
    yield annotation
    for inner in get_args(annotation):
        yield from _types_in(inner)


def _is_model(annotation: Any) -> bool:
    return inspect.isclass(annotation) and issubclass(annotation, BaseModel)
