"""A tree as YAML that reads back the same: text stays text, and `Unquoted` scalars stay as they were typed."""

import io
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.tag import Tag

from vmflow.core.values import Unquoted
from vmflow.pipeline.tree import MAX_DEPTH

# Stricter than YAML, so that no other tool takes the text for a number, a date or a boolean either.
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)(?:[a-z_/]|[0-9]+[kmgt]i?$)[\w./@+=-]*", re.IGNORECASE)
_IMPLIED_TAG = Tag(suffix="tag:yaml.org,2002:str")
_WIDTH = 1 << 30
_MOST_ON_A_LINE = 100


def write_yaml(tree: Any, *, compact_from: int = MAX_DEPTH) -> str:
    """From that depth on, a small mapping stands on one line."""
    yaml = YAML(typ="safe", pure=True)
    yaml.width = _WIDTH
    yaml.indent(mapping=2, sequence=4, offset=2)
    start = [events.StreamStartEvent(), events.DocumentStartEvent(explicit=False)]
    end = [events.DocumentEndEvent(explicit=False), events.StreamEndEvent()]
    text = io.StringIO()
    yaml.emit([*start, *_events(tree, compact_from), *end], text)
    return text.getvalue()


def _events(tree: Any, compact_in: int) -> Iterator[Any]:
    if isinstance(tree, dict):
        is_small = compact_in <= 0 and len(text := repr(tree)) <= _MOST_ON_A_LINE and "\\n" not in text
        yield events.MappingStartEvent(None, None, True, flow_style=is_small)
        for key, value in tree.items():
            yield from (*_events(key, 0), *_events(value, compact_in - 1))
        yield events.MappingEndEvent()
    elif isinstance(tree, list):
        on_one_line = len(tree) <= 8 and all(_style(item) is None for item in tree)
        yield events.SequenceStartEvent(None, None, True, flow_style=on_one_line)
        for item in tree:
            yield from _events(item, compact_in - 1)
        yield events.SequenceEndEvent()
    else:
        text = "null" if tree is None else str(tree).lower() if isinstance(tree, bool) else str(tree)
        yield events.ScalarEvent(None, _IMPLIED_TAG, (True, True, True), text, style=_style(tree))


def _style(scalar: Any) -> str | None:
    if scalar is None or isinstance(scalar, Unquoted | bool | int | float):
        return None
    if not isinstance(scalar, str):
        return '"'
    if _PLAIN.fullmatch(scalar):
        return None
    is_block = "\n" in scalar and scalar == scalar.lstrip() and not scalar.endswith("\n\n")
    return "|" if is_block and scalar.replace("\n", "").isprintable() else '"'
