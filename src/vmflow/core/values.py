"""Field types that read values as people write them.

YAML would turn the labels `NO`, `1.10` and `010` into a boolean and two numbers. The reader therefore hands over
every such scalar as `Unquoted` text, and the field that receives it decides what it is.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BeforeValidator, Field

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Unquoted(str):
    """A scalar as it was typed; `value` is the number or boolean that it could also be."""

    value: bool | int | float

    def __new__(cls, text: str, value: bool | int | float) -> "Unquoted":
        scalar = super().__new__(cls, text)
        scalar.value = value
        return scalar

    def __getnewargs__(self) -> tuple[str, bool | int | float]:  # type: ignore[override]
        return str(self), self.value


def as_text(value: Any) -> Any:
    if isinstance(value, bool | float):
        # Somebody else's parser got here first, and `1.1` may have been `1.10`.
        raise ValueError(f"expected text, got {str(value).lower()}; put it in quotes")
    return str(value) if isinstance(value, str | int) else value


def as_boolean(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.strip().lower() in _BOOLEANS:
        return _BOOLEANS[value.strip().lower()]
    raise ValueError("expected true or false (yes, no, on and off work too)")


def as_integer(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a whole number")
    return value


def typed(tree: Any, text_keys: frozenset[str] = frozenset(), *, as_typed: bool = False) -> Any:
    """Settle the `Unquoted` scalars of free-form data: text under `text_keys`, elsewhere what YAML would make them."""
    if isinstance(tree, Unquoted):
        return str(tree) if as_typed else tree.value
    if isinstance(tree, Mapping):
        return {str(key): typed(item, text_keys, as_typed=as_typed or key in text_keys) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        return [typed(item, text_keys, as_typed=as_typed) for item in tree]
    return tree


def any_case(choices: Any) -> BeforeValidator:
    """For `Annotated[Literal[...], any_case(Literal[...])]`: `Present` is `present`."""
    by_folded = {choice.lower(): choice for choice in get_args(choices)}
    return BeforeValidator(lambda value: by_folded.get(value.lower(), value) if isinstance(value, str) else value)


Text = Annotated[str, BeforeValidator(as_text)]
Boolean = Annotated[bool, BeforeValidator(as_boolean)]
Integer = Annotated[int, BeforeValidator(as_integer)]
Count = Annotated[int, Field(ge=0), BeforeValidator(as_integer)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(as_integer)]
TextMap = dict[Text, Text | None]
"""Labels, annotations and tags. Null removes a key."""
FreeForm = Annotated[dict[str, Any], AfterValidator(typed)]


@dataclass(frozen=True, eq=False)
class Shape:
    """Describes a free-form mapping for the page of options. It goes into `Annotated`, and checks nothing."""

    name: str
    keys: Mapping[str, str]
    example: str
    """The option that holds such mappings, in YAML."""
