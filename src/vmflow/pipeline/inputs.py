"""The `inputs` section: what each variable may be."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from vmflow.core.errors import InvalidInput
from vmflow.core.spec import Options
from vmflow.core.values import Text, any_case, as_boolean
from vmflow.pipeline.references import Template
from vmflow.pipeline.tree import Problems

InputType = Literal["string", "integer", "number", "boolean", "list", "mapping"]


def _is_boolean(value: Any) -> bool:
    try:
        as_boolean(value)
    except ValueError:
        return False
    return True


def _matches(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str | int | float) and bool(re.fullmatch(pattern, str(value)))


_TYPES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "string": ("text", lambda value: isinstance(value, str | int) and not isinstance(value, bool)),
    "integer": ("a whole number", _matches(r"[-+]?[0-9]{1,18}")),
    "number": ("a number", _matches(r"[-+]?([0-9]{1,18}(\.[0-9]*)?|\.[0-9]+)")),
    "boolean": ("true or false", _is_boolean),
    "list": ("a list, such as [a, b]", lambda value: isinstance(value, list)),
    "mapping": ("a mapping, such as {a: 1}", lambda value: isinstance(value, dict)),
}


class Input(Options):
    """One variable. It is required unless `vars` gives it a value."""

    type: Annotated[InputType, any_case(InputType)] | None = Field(default=None, description="What it must be.")
    description: Text | None = Field(default=None, description="What it means.")
    choices: list[Text] | None = Field(default=None, min_length=1, description="The values that it may have.")
    minimum: float | None = Field(default=None, description="The least that a number may be.")
    maximum: float | None = Field(default=None, description="The most that a number may be.")

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if (self.minimum, self.maximum) != (None, None) and self.type not in ("integer", "number"):
            yield "type", "minimum and maximum are for numbers; give type: integer or type: number"

    @property
    def empty_value(self) -> Any:
        """Tells whether text from the command line is to be read as a list or a mapping."""
        return {"list": [], "mapping": {}}.get(self.type or "")

    def objection(self, value: Any) -> str | None:
        if isinstance(value, Template):
            return None
        if value is None:
            return "needs a value"
        if self.type and not _TYPES[self.type][1](value):
            return f"expected {_TYPES[self.type][0]}"
        given = value if self.type == "list" else [value]
        if self.choices and any(_as_choice(each) not in self.choices for each in given):
            return f"expected one of {', '.join(self.choices)}"
        if self.minimum is not None and float(value) < self.minimum:
            return f"expected at least {self.minimum:g}"
        if self.maximum is not None and float(value) > self.maximum:
            return f"expected at most {self.maximum:g}"
        return None


def read_inputs(section: Mapping[str, Any], problems: Problems) -> dict[str, Input]:
    inputs = {}
    for name, entry in section.items():
        try:
            inputs[name] = Input.parse({} if entry is None else entry)
        except InvalidInput as error:
            for problem in error.problems:
                problems.add(("inputs", name, *problem.path), problem.message)
    return inputs


def _as_choice(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
