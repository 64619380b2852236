"""From the bytes of a YAML or JSON file to a tree that knows its lines.

No message here quotes the file: a password that begins with `*` or `!` is a syntax error, too.
"""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.values import Unquoted
from vmflow.pipeline.tree import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_VALUES,
    TOO_DEEP,
    TOO_MANY_VALUES,
    Entries,
    Items,
    Verbatim,
    weight,
)

_TOO_LARGE = f"larger than {MAX_BYTES // 2**20} MB; split the pipeline, or use for_each for steps that are alike"
_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGERS = (
    # A leading zero means octal to kubectl and to Ansible, as in a file mode of 0644.
    (re.compile(r"[-+]?0o?[0-7]{1,30}"), 8),
    (re.compile(r"[-+]?[0-9](?:_?[0-9]){0,30}"), 10),
    (re.compile(r"[-+]?0x[0-9a-fA-F]{1,30}"), 16),
)
_FLOAT = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_STANDARD_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_STANDARD_TAG + name for name in ("int", "float", "bool", "null", "timestamp", "map", "seq")}
_SYNTAX_ADVICE = {
    "mapping values are not allowed": "check the indentation, and put text that holds ': ' in quotes",
    "cannot start any token": "put text that starts with @, ` or % in quotes",
    "escape": "a backslash in double quotes starts an escape; use single quotes",
    "quoted scalar": "a quote is not closed",
    "simple key": "a key has no ': ' after it, or the line is indented wrongly",
    "flow": "a bracket is not closed, or a comma is missing",
    "block": "check the indentation and the quotes",
}


def read_file(path: Path, *, quote_keys: bool = True) -> Any:
    """Without `quote_keys`, an error repeats nothing at all of what the file holds."""
    return read_text(text_of(path), str(path), quote_keys=quote_keys)


def text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a valid path"
        raise InvalidInput(Problem(f"cannot be read: {reason}", location=str(path))) from None
    if len(content) > MAX_BYTES:
        raise InvalidInput(Problem(_TOO_LARGE, location=str(path)))
    return _decode(content, str(path))


def read_text(text: str, source: str, *, quote_keys: bool = True) -> Any:
    """The one document in the text, or None if there is none. `source` names it in locations."""
    return next(iter(read_documents(text, source, quote_keys=quote_keys, only_one=True)), None)


def is_manifest(document: Any) -> bool:
    """Whether it is a Kubernetes object."""
    return isinstance(document, dict) and {"apiVersion", "kind"} <= document.keys()


def read_documents(text: str, source: str, *, quote_keys: bool = True, only_one: bool = False) -> list[Any]:
    """All but the empty ones."""
    if len(text) > MAX_BYTES:
        raise InvalidInput(Problem(_TOO_LARGE, location=source))
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    composer = _Composer(source, text, quote_keys)
    try:
        return composer.documents(only_one)
    except ReaderError as error:
        line, advice = text.count("\n", 0, error.position), "it holds a control character; remove it"
    except MarkedYAMLError as error:
        line, advice = _explain(error, text.split("\n"))
    except (YAMLError, ValueError, AssertionError, OverflowError):
        # The parser lets these out for an escape beyond Unicode and for a %YAML version that it does not know.
        line, advice = composer.line, "check the escapes and directives from this line on"
    raise InvalidInput(Problem(f"not valid YAML or JSON: {advice}", location=f"{source}:{line + 1}"))


def plain_scalar(text: str) -> str:
    """Text that stood without quotes: `Unquoted` if it could also be a number or a boolean."""
    if text.lower() in _BOOLEANS:
        return Unquoted(text, _BOOLEANS[text.lower()])
    for pattern, base in _INTEGERS:
        if pattern.fullmatch(text):
            return Unquoted(text, int(text, base))
    if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
        return Unquoted(text, float(text))
    return text


def _decode(content: bytes, source: str) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    raise InvalidInput(Problem("the encoding is not UTF-8 or UTF-16; save it as UTF-8", location=f"{source}:{line}"))


def _explain(error: MarkedYAMLError, lines: list[str]) -> tuple[int, str]:
    said = f"{error.problem} {error.context}"
    unclosed = "quoted scalar" in said or "simple key" in said or "stream end" in said
    mark = (error.context_mark if unclosed else None) or error.problem_mark or error.context_mark
    number = min(mark.line, len(lines) - 1) if mark else 0
    if "'\\t'" in said:
        return number, "it holds a tab; use spaces"
    if lines[number].startswith("```"):
        return number, "this is Markdown's code fence; remove it, and the one at the end"
    for near in (number, max(number - 1, 0)):  # the parser may stumble only on the next line
        if re.search(r"(^ *-?|:)\u00a0", lines[near]):
            return near, "a non-breaking space stands where YAML needs a plain one; retype it"
    if "{{" in lines[number] and ("flow" in said or "block" in said):
        return number, "put a value that holds {{ }} in quotes"
    return number, next((advice for sign, advice in _SYNTAX_ADVICE.items() if sign in said), "check this line")


class _Anchored(NamedTuple):
    value: Any
    size: int
    height: int


class _Composer:
    """Builds the tree from the parser's events. An alias shares its anchor's value, but counts in full."""

    def __init__(self, source: str, text: str, quote_keys: bool) -> None:
        self._quote_keys = quote_keys
        self.source = source
        self.line = 0
        self._events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self._anchors: dict[str, _Anchored] = {}
        self._problems: list[Problem] = []
        self._size = 0
        self._deepest = 0

    def documents(self, only_one: bool) -> list[Any]:
        found: list[Any] = []
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                value = self._value(next(self._events), 0)
                # Manifests in a pipeline's place get a better message from whoever asked for the pipeline.
                if only_one and found and value is not None and not is_manifest(found[0]):
                    self._complain(event, "a second document starts here; a file holds one")
                found += [] if value is None else [value]
        if self._problems:
            raise InvalidInput(*self._problems)
        return found

    def _at(self, event: Any) -> str:
        return f"{self.source}:{event.start_mark.line + 1}"

    def _complain(self, event: Any, message: str) -> None:
        self._problems.append(Problem(message, location=self._at(event)))

    def _count(self, event: Any, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if self._size > MAX_VALUES or depth > MAX_DEPTH:
            self._complain(event, TOO_DEEP if depth > MAX_DEPTH else TOO_MANY_VALUES)
            raise InvalidInput(*self._problems)

    def _value(self, event: Any, depth: int) -> Any:
        self.line = event.start_mark.line
        if isinstance(event, events.AliasEvent):
            anchored = self._anchors.get(event.anchor)
            if anchored is None:
                self._complain(event, "this alias has no anchor before it; put text that starts with * in quotes")
                return Entries()
            self._count(event, anchored.size, depth + anchored.height)
            return anchored.value
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        self._count(event, weight(getattr(event, "value", None)), depth)
        if event.tag == "!vault":
            self._complain(event, "!vault is not supported; put ${{ secrets.NAME }} in its place")
        elif event.tag not in (None, "!unsafe", _STANDARD_TAG + "str", *_PLAIN_TAGS):
            self._complain(event, "YAML tags are not supported; put text that starts with ! in quotes")
        value: Any
        if isinstance(event, events.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            value = Items(self._at(event))
            while not isinstance(item := next(self._events), events.SequenceEndEvent):
                value.put(self._value(item, depth + 1), self._at(item))
        else:
            value = self._mapping(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _scalar(self, event: Any) -> str | None:
        text: str = event.value
        if _SURROGATE.search(text):  # JSON writes an emoji as two escapes
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if event.tag == "!unsafe":
            return Verbatim(text)
        if event.tag not in _PLAIN_TAGS and (event.style or event.tag):
            return text
        return None if text in _NULLS else plain_scalar(text)

    def _mapping(self, start: Any, depth: int) -> Entries:
        entries, inherited = Entries(self._at(start)), []
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            key = self._value(event, depth + 1)
            value = self._value(next(self._events), depth + 1)
            if key is None and isinstance(event, events.ScalarEvent):
                key = event.value
            if key == "<<" and not getattr(event, "style", None):
                bases = value if isinstance(value, list) else [value]
                if all(isinstance(base, Entries) for base in bases):
                    inherited += bases
                else:
                    self._complain(event, "<< takes a mapping or a list of mappings, such as <<: *name")
            elif not isinstance(key, str):
                self._complain(event, "a key must be text; put a value that starts with {{ in quotes")
            elif value is None and start.flow_style and ":" in key and not getattr(event, "style", None):
                self._complain(event, "put a space after the colon that follows a key")
            elif key in entries:
                first = entries.locations[key].rpartition(":")[2]
                shown = key if self._quote_keys else "a key"
                self._complain(event, f"{shown} is given twice, first on line {first}; keep one")
            else:
                entries.put(str(key), value, self._at(event))
        for base in inherited:
            for key, value in base.items():
                if key not in entries:
                    entries.put(key, value, base.locations[key])
        return entries
