"""`${{ }}`: finding references in a tree, and filling them in.

Text is scanned once, by `scan`, which turns it into a `Template`. A value that is filled in later stays a value.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from vmflow.core.secrets import from_secret, holds_secret
from vmflow.core.spec import unknown_name
from vmflow.pipeline.tree import MAX_BYTES, Verbatim, Where

NAME = r"[\w-]+"
OPENING = "${{"
ESCAPED_OPENING = "$${{"

_ACCESSOR = re.compile(rf"""\.({NAME})|\[([0-9]{{1,9}})\]|\['([^']*)'\]|\["([^"]*)"\]""")
_VARIABLE = re.compile(rf"vars(?:\.{NAME})+|item(?:\.{NAME})*")
_INDEX = re.compile(rf"\[\s*({_VARIABLE.pattern})\s*\]")
_STEP = re.compile(rf"""({NAME})(?:\[('[^']*'|"[^"]*"|[^\]]*)\])?""")
_HEAD = re.compile(rf"item|vars(?=[.\[])|secrets(?=\.[A-Za-z0-9_-]+$)|steps\.{_STEP.pattern}\.outputs(?=[.\[])")
_OPENINGS = re.compile(r"\$?\$\{\{")
_MALFORMED = (
    "${{ }} holds one lookup: vars.NAME, item, item.NAME, steps.ID.outputs.NAME or secrets.NAME; "
    "write $${{ for the characters themselves"
)

Complain = Callable[[Where, str], None]


class Unusable(Exception):
    """A reference cannot be filled in, and the message says why. It is empty if that has been reported already."""


@dataclass(frozen=True)
class StepName:
    """`disk`, `disk[a]`, or `disk[item]`."""

    group: str
    item: str | None = None
    same_item: bool = False

    @classmethod
    def of(cls, group: str, item: str | None) -> "StepName":
        if item is not None and len(item) > 1 and item[0] == item[-1] and item[0] in "'\"":
            return cls(group, item[1:-1])
        return cls(group, same_item=True) if item == "item" else cls(group, item)

    @classmethod
    def parse(cls, text: str) -> "StepName | None":
        match = _STEP.fullmatch(text)
        return cls.of(match[1], match[2]) if match else None


@dataclass(frozen=True)
class Reference:
    text: str
    root: str
    """`vars`, `item`, `secrets` or `steps`."""
    path: Where
    """From the name of the variable, secret or output downwards."""
    step: StepName | None = None
    indexes: tuple[tuple[int | None, "Reference"], ...] = ()
    """The variables that stand for parts of the path, each with its position. None is that of the step's item."""

    def indexed(self, lookup: "Lookup") -> "Reference":
        """With the values of its indexes in their places."""
        path, step = list(self.path), self.step
        for position, index in self.indexes:
            value = lookup(index)
            if value is BROKEN:
                raise Unusable
            if not isinstance(value, str | int):
                raise Unusable(f"{self.text}: the index {index.text} must be text or a number, known before the run")
            if position is not None:
                path[position] = _as_text(value, index)
            elif step:
                step = StepName(step.group, _as_text(value, index))
        return Reference(self.text, self.root, tuple(path), step) if self.indexes else self


@dataclass(frozen=True)
class Template:
    """Text with references in it. A reference that stands alone gives its value, whatever the type."""

    parts: tuple[str | Reference, ...]

    def __str__(self) -> str:
        return "".join(part if isinstance(part, str) else f"{OPENING} {part.text} }}}}" for part in self.parts)


BROKEN = Template((Reference("", "broken", ()),))
"""Stands for a value whose fault has been reported, so that no further problem is made of it."""

Lookup = Callable[[Reference], Any]
"""Returns the value, or the reference itself to leave it for later."""


def accessors(text: str) -> Where | None:
    """The path that `.a[0]['b.c']` spells."""
    path: list[str | int] = []
    position = 0
    while match := _ACCESSOR.match(text, position):
        path.append(int(match[2]) if match[2] else match[1] or match[3] or match[4] or "")
        position = match.end()
    return tuple(path) if position == len(text) else None


def scan(tree: Any, where: Where, complain: Complain) -> Any:
    """A copy of the tree with a `Template` for each text that holds a reference."""
    if isinstance(tree, Mapping):
        return {scan(key, (*where, key), complain): scan(item, (*where, key), complain) for key, item in tree.items()}
    if isinstance(tree, list):
        return [scan(item, (*where, index), complain) for index, item in enumerate(tree)]
    if not isinstance(tree, str) or OPENING not in tree or isinstance(tree, Verbatim):
        return tree
    parts: list[str | Reference] = []
    position = 0
    while opening := _OPENINGS.search(tree, position):
        parts.append(tree[position : opening.start()])
        if opening[0] == ESCAPED_OPENING:
            parts.append(OPENING)
            position = opening.end()
            continue
        end = tree.find("}}", opening.end())
        reference = _reference(tree[opening.end() : end].strip()) if end >= 0 else None
        if reference is None:
            complain(where, _MALFORMED)
            return BROKEN
        parts.append(reference)
        position = end + 2
    return _joined([*parts, tree[position:]])


def fill(tree: Any, lookup: Lookup, where: Where, complain: Complain) -> Any:
    if isinstance(tree, dict):
        filled = {}
        for key, item in tree.items():
            below = (*where, str(key))
            name = _fill_text(key, lookup, below, complain, as_key=True) if isinstance(key, Template) else key
            if name in filled and name is not BROKEN:
                complain(below, "this key is given twice once references are filled in; keep one")
            filled[name] = fill(item, lookup, below, complain)
        return filled
    if isinstance(tree, list):
        return [fill(item, lookup, (*where, index), complain) for index, item in enumerate(tree)]
    return _fill_text(tree, lookup, where, complain) if isinstance(tree, Template) else tree


def references_in(tree: Any, where: Where = ()) -> Iterator[tuple[Where, Reference]]:
    if isinstance(tree, Template):
        yield from ((where, part) for part in tree.parts if isinstance(part, Reference))
    elif isinstance(tree, dict):
        for key, item in tree.items():
            if isinstance(key, Template):
                yield from references_in(key, where)
            if isinstance(item, Template | dict | list):
                yield from references_in(item, (*where, str(key)))
    elif isinstance(tree, list):
        for index, item in enumerate(tree):
            yield from references_in(item, (*where, index))


def dig(value: Any, path: Where, reference: Reference) -> Any:
    for part in path:
        if value is BROKEN:
            raise Unusable
        if isinstance(value, Mapping):
            if str(part) not in value:
                raise Unusable(f"{reference.text}: {unknown_name(f'key {part}', part, map(str, value))}")
            value = value[str(part)]
        elif isinstance(value, list | tuple) and str(part).isdecimal() and len(str(part)) < 10:
            if int(part) >= len(value):
                raise Unusable(f"{reference.text}: the list has {len(value)} items, counted from 0")
            value = value[int(part)]
        else:
            raise Unusable(f"{reference.text}: there is no {part} to look up in that value")
    return value


def _reference(text: str) -> Reference | None:
    head = _HEAD.match(text)
    if head is None:
        return None
    root, path, position = head[0].partition(".")[0], list[str | int](), head.end()
    indexes: list[tuple[int | None, Reference]] = []
    if head[2] and head[2] != "item" and _VARIABLE.fullmatch(head[2]):
        indexes.append((None, _variable(head[2])))
    while position < len(text):
        # The name of a variable or an output decides the order of things, so it cannot itself be looked up.
        if (found := _INDEX.match(text, position)) and (path or root == "item"):
            indexes.append((len(path), _variable(found[1])))
            path.append("")
        elif found := _ACCESSOR.match(text, position):
            path += accessors(found[0]) or ()
        else:
            return None
        position = found.end()
    return Reference(text, root, tuple(path), StepName.of(head[1], head[2]) if head[1] else None, tuple(indexes))


def _variable(text: str) -> Reference:
    root, *path = text.split(".")
    return Reference(text, root, tuple(path))


def _fill_text(template: Template, lookup: Lookup, where: Where, complain: Complain, *, as_key: bool = False) -> Any:
    parts: list[str | Reference] = []
    is_secret = False
    try:
        for part in template.parts:
            value = part if isinstance(part, str) else lookup(part)
            if value is BROKEN or template is BROKEN:
                return BROKEN
            if isinstance(value, Reference) or isinstance(part, str):
                parts.append(value)
            elif len(template.parts) == 1 and not as_key:
                return value
            else:
                is_secret |= part.root in ("secrets", "steps") and holds_secret(value)
                parts += value.parts if isinstance(value, Template) else [_as_text(value, part)]
        if sum(len(part) if isinstance(part, str) else 1000 for part in parts) > MAX_BYTES:
            raise Unusable(f"this text grows beyond {MAX_BYTES // 2**20} MB; repeat less")
    except Unusable as error:
        if str(error):
            complain(where, str(error))
        return BROKEN
    text = _joined(parts)
    return from_secret(text) if is_secret and isinstance(text, str) else text


def _as_text(value: Any, reference: Reference) -> str:
    if value is None:
        raise Unusable(f"{reference.text} is null, so it cannot be part of a text; give it a value")
    if isinstance(value, Mapping | list | tuple):
        raise Unusable(f"{reference.text} is a list or mapping, so it cannot be part of a text; pick one value of it")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _joined(parts: list[str | Reference]) -> str | Template:
    texts = [part for part in parts if isinstance(part, str)]
    return "".join(texts) if len(texts) == len(parts) else Template(tuple(part for part in parts if part != ""))
