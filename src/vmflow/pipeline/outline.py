"""The keys of a pipeline file around the kinds' own options, and the items that each step fans out to."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from vmflow import kinds
from vmflow.core.escapes import printable
from vmflow.core.resource import AnyResource
from vmflow.core.secrets import has_login_or_query
from vmflow.core.spec import unknown_name
from vmflow.core.values import Unquoted, as_boolean
from vmflow.pipeline.references import BROKEN, NAME, Template
from vmflow.pipeline.tree import MAX_STEPS, Problems, Where
from vmflow.pipeline.variables import NO_ITEM, Variables

SECTIONS = ("name", "expires_after", "vars", "inputs", "connections", "defaults", "outputs", "steps")
STEP_KEYS = ("needs", "when", "for_each", "count", "max_parallel", "retries", "connection")

_KNOWN_TOO_LATE = "must be known before the run, so it takes vars, but no secrets and no outputs of steps"


@dataclass
class Group:
    """A step as the file has it. Its options, needs and connection are scanned, and not yet filled in."""

    id: str
    kind: type[AnyResource] | None = None
    options: Any = None
    needs: Any = None
    connection: Any = None
    fans_out: bool = False
    steered: bool = False
    """Whether a variable that was given for this run has a say in its items."""
    items: dict[str | None, Any] | None = field(default_factory=lambda: dict[str | None, Any]({None: NO_ITEM}))
    """By label; a step that does not fan out has one item, without a label. None if they could not be told."""
    off: dict[str | None, Any] = field(default_factory=dict)
    """The items that `when` leaves out."""
    max_parallel: int | None = None
    retries: int | None = None

    @property
    def where(self) -> Where:
        return "steps", self.id

    def key(self, label: str | None) -> str:
        return self.id if label is None else f"{self.id}[{label}]"


def known_keys(mapping: dict[str, Any], valid: Collection[str], where: Where, problems: Problems) -> dict[str, Any]:
    """The entries with valid keys, which match in any letter case."""
    found = {}
    for key, value in mapping.items():
        if key.lower() not in valid:
            problems.add((*where, key), unknown_name("key", key, valid))
        elif key.lower() in found:
            problems.add((*where, key), f"{key.lower()} is given twice, in two spellings; keep one")
        else:
            found[key.lower()] = value
    return found


def known_text(value: Any, where: Where, problems: Problems) -> str | None:
    if isinstance(value, str | int) and not isinstance(value, bool) and str(value).strip():
        return str(value)
    _refuse(value, "expected a name", where, problems)
    return None


def read_groups(steps: dict[str, Any], variables: Variables, problems: Problems) -> dict[str, Group]:
    groups, total = {}, 0
    for name, body in steps.items():
        group = groups[name] = _read_group(name, body, variables, problems)
        total += len(group.items or ())
        if total > MAX_STEPS:
            problems.add(group.where, f"the pipeline has more than {MAX_STEPS:,} steps by here; split it")
            raise problems.refusal()
    return groups


def _read_group(name: str, body: Any, variables: Variables, problems: Problems) -> Group:
    group = Group(name)
    where = group.where
    if not re.fullmatch(NAME, name):
        problems.add(where, "a step's id takes letters, digits, _ and -")
    if not isinstance(body, dict):
        problems.add(where, f"expected a mapping with one kind: {', '.join(kinds.KINDS)}")
        return Group(name, items=None)
    given = known_keys(body, (*STEP_KEYS, *kinds.KINDS), where, problems)
    scanned = {key: variables.scan(value, (*where, key)) for key, value in given.items()}
    named = [key for key in given if key in kinds.KINDS]
    if len(named) == 1:
        group.kind, group.options = kinds.kind_named(named[0]), scanned[named[0]]
    elif named:
        problems.add(where, f"a step has one kind, and this has {' and '.join(named)}; make a step of each")
    elif len(given) == len(body):
        problems.add(where, f"a step needs a kind, one of {', '.join(kinds.KINDS)}")
    group.needs, group.connection = scanned.get("needs"), scanned.get("connection")

    def number(key: str, least: int) -> int | None:
        value = variables.fill(scanned.get(key), (*where, key))
        if isinstance(value, str | int) and re.fullmatch(r"[0-9]{1,18}", str(value)) and int(value) >= least:
            return int(value)
        if value is not None or (key == "count" and key in given):
            _refuse(value, f"expected a whole number, {least} or more", (*where, key), problems)
        return None

    group.max_parallel, group.retries = number("max_parallel", 1), number("retries", 0)
    group.fans_out = "count" in given or "for_each" in given
    if "count" in given and "for_each" in given:
        problems.add((*where, "count"), "a step takes count or for_each, not both; keep one")
        group.items = None
    elif "for_each" in given:
        at, group.steered = (*where, "for_each"), variables.is_steered(scanned["for_each"])
        group.items = _labelled(variables.fill(scanned["for_each"], at), at, problems)
    elif "count" in given:
        count = number("count", 0)
        numbers = range(1, min(count or 0, MAX_STEPS + 1) + 1)
        group.items = None if count is None else {str(item): Unquoted(str(item), item) for item in numbers}
    if "when" in given and group.items:
        at = (*where, "when")
        is_on = {
            label: _is_on(variables.fill(scanned["when"], at, item), at, problems)
            for label, item in group.items.items()
        }
        group.off = {label: item for label, item in group.items.items() if is_on[label] is False}
        group.items = {label: item for label, item in group.items.items() if label not in group.off}
    return group


def _is_on(value: Any, where: Where, problems: Problems) -> bool | None:
    try:
        return as_boolean(value)
    except ValueError:
        _refuse(
            value, "expected true or false, or one reference to such a value; there are no expressions", where, problems
        )
        return None


def item_label(item: Any, position: int) -> str:
    """An item's value; for a mapping its name, else its position from 1."""
    name = item.get("name") if isinstance(item, dict) else item
    if isinstance(name, bool):
        return str(name).lower()
    # A step's key is printed and stored as it is.
    if isinstance(name, str) and (has_login_or_query(name) or printable(name) != name):
        return str(position)
    return str(name if isinstance(name, str | int | float) else position)


def _labelled(items: Any, where: Where, problems: Problems) -> dict[str | None, Any] | None:
    if not isinstance(items, list):
        _refuse(items, "expected a list, such as [a, b]", where, problems)
        return None
    labelled: dict[str | None, Any] = {}
    for index, item in enumerate(items):
        label = item_label(item, index + 1)
        if item is None:
            problems.add((*where, index), "this item is empty; remove it, or give it a value")
        elif label in labelled:
            problems.add((*where, index), f"two items are called {label}; give each its own value or name")
        else:
            labelled[label] = item
    return labelled


def _refuse(value: Any, expected: str, where: Where, problems: Problems) -> None:
    if value is not BROKEN:
        problems.add(where, _KNOWN_TOO_LATE if isinstance(value, Template) else expected)
