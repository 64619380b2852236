"""Jinja's plain `{{ name }}` lookups, turned into a pipeline's references.

As in Ansible, a variable is evaluated where it is used, so one that no task uses may hold anything.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from vmflow import kinds
from vmflow.core.errors import InvalidInput, Problem
from vmflow.pipeline.given import shaped_like
from vmflow.pipeline.playbooks.modules import Module
from vmflow.pipeline.references import BROKEN, NAME, Reference, Template, Unusable, accessors, dig, fill, references_in
from vmflow.pipeline.tree import (
    MAX_DEPTH,
    MAX_VALUES,
    TOO_DEEP,
    TOO_MANY_VALUES,
    Entries,
    Items,
    Verbatim,
    Where,
    weight,
)

_OPENING = re.compile(r"\{\{|\{%|(?<!\$)\{#")
_RAW = re.compile(r"\{%\s*raw\s*%\}(.*?)\{%\s*endraw\s*%\}", re.DOTALL)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FEATURES = (
    (re.compile(r"\|\s*([A-Za-z_][\w.]{0,60})"), "the filter {}"),
    (re.compile(r"\b([A-Za-z_]\w{0,40})\s*\("), "the call {}()"),
)
_ONLY_PLAIN = "only plain lookups such as {{ name }} work; work the value out beforehand and give it with --var"
_FROM_ANSIBLE = re.compile(r"ansible_\w+|inventory_\w+|hostvars|groups|group_names|omit|playbook_dir|role_\w+")
_KNOWN_IN_A_PLAN: dict[Where, Where] = {("metadata", name): (name,) for name in ("name", "namespace", "uid")}
_COST_OF_A_LOOKUP = 25
"""In values. Lookups are slow, and variables that double each other should be refused quickly."""


@dataclass(frozen=True)
class Declared:
    """A variable as the playbook wrote it."""

    raw: Any
    location: str


@dataclass(frozen=True)
class Known:
    """A value that is translated already: a loop's item, or what a task registered."""

    value: Any


@dataclass(frozen=True)
class Registered:
    """What one run of a module returned."""

    step: str
    module: Module
    item: Any = None

    def look_up(self, path: Where) -> Any:
        if path[:1] == ("item",) and self.item is not None:
            return _below(self.item, path[1:], "item")
        kind = self.module.kind
        if kinds.platform_of(kind) == "decort":
            if path[:1] != ("facts",) or len(path) == 1:
                raise Unusable(f"{_named(path)} of {kind} is not supported; use one fact, such as .facts.id")
            output = self.module.facts.get(str(path[1]), path[1])
            return reference("steps", (output, *path[2:]), f"steps.{self.step}.outputs")
        if path[:1] not in (("result",), (kind,)):
            raise Unusable(f"{_named(path)} of {kind} is not supported; use .result, which is the object")
        return reference("steps", _KNOWN_IN_A_PLAN.get(path[1:], ("object", *path[1:])), f"steps.{self.step}.outputs")


Scope = Mapping[str, Declared | Known]


def reference(root: str, path: Where, head: str | None = None) -> Template:
    return Template((Reference((head or root) + _spelt(path), root, path),))


class Lookups:
    def __init__(self, given: Mapping[str, Any], *, is_steered: bool) -> None:
        """`is_steered` if the given variables are not the operator's."""
        self._is_steered = is_steered
        self.given = dict(given)
        self.problems: dict[Problem, None] = {}
        self.vars = Entries()
        """The pipeline's variables: those of the playbook that are in use."""
        self.undeclared: set[str] = set()
        self.seen: set[str] = set()
        self._left = MAX_VALUES
        self._evaluating: list[str] = []
        self._literals: dict[int, tuple[Declared, Any]] = {}
        self._count = 0

    def complain(self, location: str, message: str) -> None:
        self.problems[Problem(message, location=location)] = None

    def translate(self, raw: Any, location: str, scope: Scope, *, inline: bool = False, depth: int = 0) -> Any:
        """The tree with references for its lookups; with `inline`, with the variables' values themselves."""
        self._spend(weight(raw), depth, location)

        def below(value: Any, at: str) -> Any:
            return self.translate(value, at, scope, inline=inline, depth=depth + 1)

        if isinstance(raw, Entries):
            entries = Entries(raw.location)
            for key, value in raw.items():
                if "{{" in key:
                    self.complain(raw.locations[key], "a lookup in a key is not supported; write the key out")
                entries.put(key, below(value, raw.locations[key]), raw.locations[key])
            return entries
        if isinstance(raw, Items):
            items = Items(raw.location)
            for value, at in zip(raw, raw.locations, strict=True):
                items.put(below(value, at), at)
            return items
        if not isinstance(raw, str) or isinstance(raw, Verbatim) or not _OPENING.search(raw):
            return raw

        def lookup(found: Reference) -> Any:
            value = self._look_up(found, location, scope, inline, depth)
            self._spend(sum(map(weight, _leaves(value))) if inline else _COST_OF_A_LOOKUP, depth, location)
            return value

        try:
            return fill(Template(tuple(_parts(raw, scope))), lookup, (), lambda _, said: self.complain(location, said))
        except Unusable as error:
            self.complain(location, str(error))
            return BROKEN

    def translate_unsteered(self, raw: Any, location: str, scope: Scope) -> Any:
        """With the playbook's own variables only: a run's parameters must not choose which file is read."""
        seen, self.seen = self.seen, set()
        value = self.translate(raw, location, scope, inline=True)
        used, self.seen = self.seen, seen | self.seen
        return None if self._is_steered and used & self.given.keys() else value

    def declare(self, name: str, value: Any, location: str) -> str:
        """Make it a variable of the pipeline, under another name if two plays or tasks disagree about it."""
        unique, number = name, 1
        while (
            unique in self.given
            or unique in self.undeclared
            or (unique in self.vars and self.vars[unique] is not value and self.vars[unique] != value)
        ):
            number += 1
            unique = f"{name}-{number}"
        if unique not in self.vars:
            self.vars.put(unique, value, location)
        return unique

    def _spend(self, values: int, depth: int, location: str) -> None:
        self._left -= values
        if self._left < 0 or depth > MAX_DEPTH:
            raise InvalidInput(Problem(TOO_MANY_VALUES if self._left < 0 else TOO_DEEP, location=location))

    def _look_up(self, found: Reference, location: str, scope: Scope, inline: bool, depth: int) -> Any:
        self._count += 1
        if found.root == "secrets":
            return found
        name, path = str(found.path[0]), found.path[1:]
        entry = scope.get(name)
        self.seen.add(name)
        if isinstance(entry, Known):
            value = _below(entry.value, path, name)
            if not inline and any(isinstance(leaf, Registered) for leaf in _leaves(value)):
                raise Unusable(f"{found.text} is a task's whole result; pick one value, below .facts or .result")
            return value
        if name in self.given:
            self.given[name] = shaped_like(entry and entry.raw, name, self.given[name])
            return _below(self.given[name], path, name) if inline else reference("vars", found.path)
        if entry is None:
            if name == "item":
                raise Unusable("item has a value only in a task with loop or with_items")
            if _FROM_ANSIBLE.fullmatch(name):
                raise Unusable(f"Ansible's own variable {name} is not supported; write the value out")
            if name in self.vars and name not in self.undeclared:
                raise Unusable(f"{name} belongs to another play or task; declare it here too, or give it with --var")
            self.undeclared.add(name)
            return reference("vars", found.path)
        value = self._evaluate(name, entry, scope, inline, depth)
        if inline or (id(entry) not in self._literals and any(r.root == "item" for _, r in references_in(value))):
            return _below(value, path, name)
        if path and isinstance(value, Template):
            return _below(value, path, name)
        return reference("vars", (self.declare(name, value, entry.location), *path))

    def _evaluate(self, name: str, entry: Declared, scope: Scope, inline: bool, depth: int) -> Any:
        if id(entry) in self._literals:
            return self._literals[id(entry)][1]
        if name in self._evaluating:
            cycle = " -> ".join([*self._evaluating[self._evaluating.index(name) :], name])
            raise Unusable(f"variables refer to each other in a cycle: {cycle}")
        self._evaluating.append(name)
        count = self._count
        value = self.translate(entry.raw, entry.location, scope, inline=inline, depth=depth + 1)
        self._evaluating.pop()
        if count == self._count:
            self._literals[id(entry)] = entry, value
        return value


def _parts(text: str, scope: Scope) -> Iterator[str | Reference]:
    position = 0
    while opening := _OPENING.search(text, position):
        before = text[position : opening.start()]
        if raw := _RAW.match(text, opening.start()):
            yield before + raw[1]
            position = raw.end()
            continue
        end = text.find("}}", opening.end())
        if opening[0] != "{{" or end < 0:
            what = {"{%": "a {% %} statement", "{#": "a {# #} comment"}.get(opening[0], "a {{ that is not closed")
            raise Unusable(f"{what} is not supported; if it is plain text, put !unsafe before the value")
        found = _plain_lookup(text[opening.end() : end].strip())
        if before.endswith("$") and found.path[0] == "secrets" and len(found.path) == 2 and "secrets" not in scope:
            before, found = before[:-1], Reference(found.text, "secrets", found.path[1:])
        yield from filter(None, (before, found))
        position = end + 2
    yield from filter(None, [text[position:]])


def _plain_lookup(expression: str) -> Reference:
    name = _VARIABLE.match(expression)
    path = accessors(expression[name.end() :]) if name else None
    if name and path is not None:
        return Reference(expression, "vars", (name[0], *path))
    code = re.sub(r"""'[^']*'|"[^"]*\"""", "", expression[:1000])  # a quoted default may be a password
    what = next((label.format(m[1]) for pattern, label in _FEATURES if (m := pattern.search(code))), "this expression")
    remedy = "for a secret write ${{ secrets.NAME }}, and give anything else with --var"
    raise Unusable(f"{what} is not supported: {remedy if 'lookup' in code else _ONLY_PLAIN}")


def _below(value: Any, path: Where, name: str) -> Any:
    for depth, part in enumerate(path):
        if isinstance(value, Registered):
            return value.look_up(path[depth:])
        if isinstance(value, Template) and value is not BROKEN and len(value.parts) == 1:
            (start,) = value.parts
            if isinstance(start, Reference):
                return Template((Reference(start.text + _spelt(path[depth:]), start.root, start.path + path[depth:]),))
        value = dig(value, (part,), Reference(name + _spelt(path), "vars", path))
    return value


def _leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from _leaves(item)
    else:
        yield tree


def _spelt(path: Where) -> str:
    return "".join(
        f"[{part}]" if isinstance(part, int) else f".{part}" if re.fullmatch(NAME, part) else f"[{quoted(part)}]"
        for part in path
    )


def quoted(key: str) -> str:
    return f'"{key}"' if "'" in key else f"'{key}'"


def _named(path: Where) -> str:
    return f"the return value {path[0]}" if path else "the whole result"
