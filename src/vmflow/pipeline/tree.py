"""Mappings and lists that remember where they were written, the limits on their size, and problems found in them."""

import copy
import datetime
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel, SecretStr

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.secrets import from_secret, remember

MAX_BYTES = 10 * 1024 * 1024
MAX_DEPTH = 64
MAX_STEPS = 10_000
MAX_VALUES = 2_000_000
"""Once aliases, variables and fan-outs are expanded."""

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep; flatten it"
TOO_MANY_VALUES = f"expands to more than {MAX_VALUES:,} values; repeat less, or split the pipeline"

Where = tuple[str | int, ...]


class Entries(dict[str, Any]):
    def __init__(self, location: str = "") -> None:
        self.location = location
        self.locations: dict[str, str] = {}

    def put(self, key: str, value: Any, location: str) -> None:
        self[key] = value
        self.locations[key] = location


class Items(list[Any]):
    def __init__(self, location: str = "") -> None:
        self.location = location
        self.locations: list[str] = []

    def put(self, value: Any, location: str) -> None:
        self.append(value)
        self.locations.append(location)


class Verbatim(str):
    """Text tagged `!unsafe`, in which nothing is looked up."""


def weight(scalar: object) -> int:
    """What a scalar counts towards `MAX_VALUES`."""
    return 1 + len(scalar) // 100 if isinstance(scalar, str) else 1


def locate(tree: Any, path: Where) -> str:
    """The `file:line` of a path, or of its nearest parent that was written down."""
    location: str = getattr(tree, "location", "")
    for part in path:
        if isinstance(tree, Entries):
            key = part if part in tree else next((key for key in tree if key.lower() == str(part).lower()), None)
            if not isinstance(key, str):
                break
            location, tree = tree.locations[key], tree[key]
        elif isinstance(tree, Items) and isinstance(part, int) and part < len(tree):
            location, tree = tree.locations[part], tree[part]
        else:
            break
    return location


class Problems:
    """Collects what is wrong with one document, so that all of it is reported at once."""

    def __init__(self, document: Any, source: str = "") -> None:
        self.document = document
        self.source = source
        self._found: dict[tuple[Where, str], Problem] = {}

    def located(self, path: Where, message: str) -> Problem:
        return Problem(message, path, locate(self.document, path) or self.source)

    def add(self, path: Where, message: str) -> None:
        if (path, message) not in self._found:
            self._found[path, message] = self.located(path, message)

    def extend(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self._found.setdefault((problem.path, problem.message), problem)

    def refusal(self) -> InvalidInput:
        return in_file_order(self._found.values())

    def raise_any(self) -> None:
        if self._found:
            raise self.refusal()


def in_file_order(problems: Iterable[Problem]) -> InvalidInput:
    return InvalidInput(*sorted(problems, key=_line))


def _line(problem: Problem) -> int:
    line = problem.location.rpartition(":")[2]
    return int(line) if line.isdecimal() else 0


def adopt(data: Any, secret: Callable[[str], str] = str) -> Any:
    """A copy of a Python caller's data in the reader's own types, under the limits that hold for a file.

    `secret` gives what stands in the place of a `SecretStr`, from its value.
    """
    left = MAX_VALUES

    def adopted(value: Any, path: Where) -> Any:
        nonlocal left
        left -= weight(value)
        if left < 0 or len(path) > MAX_DEPTH:
            raise InvalidInput(Problem(TOO_MANY_VALUES if left < 0 else TOO_DEEP, path[:3]))
        if isinstance(value, BaseModel):
            value = {name: item for name, item in value if name in value.model_fields_set}
        if isinstance(value, Mapping):
            return {str(key): adopted(item, (*path, str(key))) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [adopted(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, SecretStr):
            remember(value.get_secret_value())
            return secret(from_secret(value.get_secret_value()))
        return str(value) if isinstance(value, PurePath | datetime.date) else value

    return adopted(data, ())


def rebuilt(tree: Any, change: Callable[[Any], Any]) -> Any:
    """A copy with the same locations, and every scalar passed through `change`."""
    if not isinstance(tree, dict | list):
        return change(tree)
    result = copy.copy(tree)
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        result[key] = rebuilt(tree[key], change)
    return result
