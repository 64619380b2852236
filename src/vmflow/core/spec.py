"""The base of every spec, and pydantic's errors reworded for the person who wrote the input."""

import difflib
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.values import Boolean, Seconds

MISSING = "is required"

_WORDING = {
    "missing": MISSING,
    "dict_type": "expected a mapping",
    "model_type": "expected a mapping",
    "list_type": "expected a list",
    "string_type": "expected text",
    "int_type": "expected a whole number",
    "int_parsing": "expected a whole number",
    "int_from_float": "expected a whole number",
    "float_type": "expected a number",
    "float_parsing": "expected a number",
}


def unknown_name(what: str, name: object, valid: Iterable[str]) -> str:
    """`unknown <what>`, with the nearest valid name, or else all of them."""
    names = sorted(valid)
    if nearest := difflib.get_close_matches(str(name).lower(), names, n=1):
        return f"unknown {what}; did you mean {nearest[0]}?"
    return f"unknown {what}; expected one of {', '.join(names)}" if names else f"unknown {what}"


@dataclass
class _Rejected:
    """Takes the place of a bad key's value, so that pydantic reports it along with all the other errors."""

    reason: str


class _Conflicts(ValueError):
    def __init__(self, found: list[tuple[str, str]]) -> None:
        super().__init__("; ".join(f"{field}: {message}" for field, message in found))
        self.found = found


class Options(BaseModel):
    """A mapping of options. Keys match in any letter case, and null means "not given"."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)

    aliases: ClassVar[dict[str, str]] = {}
    """Other spellings. Not pydantic aliases: Prefect's parameter check would then refuse the field's own name."""

    @classmethod
    def option_named(cls, key: object) -> str | None:
        """The field that a key stands for."""
        if key in cls.model_fields:
            return str(key)
        folded = str(key).lower()
        return cls.aliases.get(folded) or next((name for name in cls.model_fields if name.lower() == folded), None)

    @classmethod
    def parse(cls, options: Any) -> Self:
        """Validate, raising `InvalidInput` with every problem found."""
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            problems = [problem for detail in error.errors() for problem in _reword(detail)]
        raise InvalidInput(*problems)

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Fill in options from one another, before validation."""
        return options

    def conflicts(self) -> Iterator[tuple[str, str]]:
        """Yield (field, message with the remedy) for each rule that spans fields and is broken."""
        yield from ()

    @model_validator(mode="before")
    @classmethod
    def _settle_keys(cls, options: Any) -> Any:
        if not isinstance(options, Mapping):
            return options
        settled: dict[str, Any] = {}
        for key, value in options.items():
            name = cls.option_named(key)
            if name is None:
                settled[str(key)] = _Rejected(unknown_name("option", key, [*cls.model_fields, *cls.aliases]))
            elif value is not None and name in settled:
                settled[f"{key} "] = _Rejected(f"{name} is given twice, in two spellings; keep one")
            elif value is not None:
                settled[name] = value
        return cls.complete(settled)

    @model_validator(mode="after")
    def _refuse_conflicts(self) -> Self:
        if found := list(self.conflicts()):
            raise _Conflicts(found)
        return self


class Spec(Options):
    """What the user asks of one resource. An option that is not given is left alone."""

    wait: Boolean = Field(default=True, description="Wait until the resource is really ready, or really gone.")
    wait_timeout: Seconds | None = Field(
        default=None, description="Seconds to wait in all. Unset: 300, or 1800 for an import, clone or upload."
    )
    fail_after: Seconds = Field(default=60, description="Seconds for which a fault that could clear is tolerated.")
    allow_restart: Boolean = Field(default=False, description="Consent to restart running guests for a change.")
    allow_data_loss: Boolean = Field(default=False, description="Consent to replace or destroy a disk that holds data.")
    adopt: Boolean = Field(default=False, description="Treat the object as this run's own, whoever had it.")

    local_options: ClassVar[frozenset[str]] = frozenset()
    """The options that can have files of this machine sent somewhere."""

    code_options: ClassVar[frozenset[str]] = frozenset()
    """The options that are run as code, so that no value may be written into them."""

    @classmethod
    def takes_default(cls, option: str, value: object, given: Container[str]) -> bool:
        """Whether an entry of a file's `defaults` is meant for a step with the `given` options, defaults included."""
        return True

    def operator_only(self) -> Iterator[tuple[str, str]]:
        """Yield (field, message with the remedy) for what in `local_options` only this machine's owner may ask for."""
        yield from ()

    @property
    def removes(self) -> bool:
        """Whether it asks for the object to be gone."""
        return False

    @property
    def may_restart(self) -> bool:
        return self.allow_restart

    @property
    def most_restarts_at_once(self) -> int | None:
        """Among the items of a fan-out. None if they need not take turns."""
        return None

    def unattended(self) -> Self:
        """For a run that nobody watches: without the consents that were given for an apply, and restarting nothing."""
        return self.model_copy(update={"allow_restart": False, "allow_data_loss": False, "adopt": False})


def _reword(detail: ErrorDetails) -> list[Problem]:
    path = tuple(part.strip() if isinstance(part, str) else part for part in detail["loc"] if part != "[key]")
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, _Conflicts):
        return [Problem(message, (*path, *filter(None, field.split(".")))) for field, message in cause.found]
    if isinstance(detail["input"], _Rejected):
        return [Problem(detail["input"].reason, path, about="key")]
    if cause is not None:
        message = str(cause)
    elif detail["type"] == "greater_than_equal":
        message = f"expected at least {detail['ctx']['ge']}"
    elif detail["type"] == "less_than_equal":
        message = f"expected at most {detail['ctx']['le']}"
    else:
        message = _WORDING.get(detail["type"]) or detail["msg"].replace("Input should be", "expected")
    return [Problem(message, path, about="absence" if detail["type"] == "missing" else "value")]
