"""Where an object is not as it was asked to be, and how to ask for what it is instead. No I/O."""

import hashlib
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from vmflow.kube.diff.merge import by_name, merged
from vmflow.kube.diff.rules import FieldRules
from vmflow.kube.objects import Object

Accepts = Callable[["Mismatch"], bool]


@dataclass(frozen=True)
class Mismatch:
    path: tuple[str, ...]
    """An item of a list is `[name]`."""
    stored: Any
    asked: Any
    is_swap: bool = False
    """Some keys of a map stand in the place of others."""

    @cached_property
    def digest(self) -> str:
        text = json.dumps([self.path, self.stored, self.asked], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @property
    def field(self) -> str:
        return ".".join(self.path).replace(".[", "[")

    @property
    def is_zero(self) -> bool:
        """It lies only in values such as `false`, `0` and empty text."""
        return bool(_without_zeros(self.stored) == _without_zeros(self.asked))


def mismatches_between(stored: Object, asked: Object, rules: FieldRules) -> list[Mismatch]:
    found: list[Mismatch] = []

    def note(mismatch: Mismatch) -> bool:
        found.append(mismatch)
        return False

    as_stored(stored, asked, rules, note)
    return found


def as_stored(stored: Object, asked: Object, rules: FieldRules, accepts: Accepts) -> Object:
    """`asked`, with what is stored in the place of each mismatch that is accepted."""
    adjusted: Object = _adjusted(asked, stored, merged(stored, asked, rules), (), accepts)
    return adjusted


def _adjusted(asked: Any, stored: Any, desired: Any, path: tuple[str, ...], accepts: Accepts) -> Any:
    if stored == desired:
        return asked
    if isinstance(stored, dict) and isinstance(desired, dict):
        return _adjusted_map(asked or {}, stored, desired, path, accepts)
    given, old, new = by_name(asked), by_name(stored), by_name(desired)
    if given and old and new and [name for name in old if name in new] == [name for name in new if name in old]:
        items = {
            name: _adjusted(given.get(name), old.get(name), new.get(name), (*path, f"[{name}]"), accepts)
            for name in {**new, **old}
        }
        kept = {name: item for name, item in items.items() if item is not None}
        return [kept[name] for name in (old if kept.keys() == old.keys() else kept)]
    return stored if accepts(Mismatch(path, stored, desired)) else asked


def _adjusted_map(asked: Object, stored: Object, desired: Object, path: tuple[str, ...], accepts: Accepts) -> Object:
    result, keys = dict(asked), stored.keys() | desired.keys()
    going = {key: value for key, value in stored.items() if key not in desired}
    coming = {key: value for key, value in desired.items() if key not in stored}
    if going and coming:
        keys = stored.keys() & desired.keys()
        if accepts(Mismatch(path, going, coming, is_swap=True)):
            result |= {**dict.fromkeys(coming), **going}
    for key in sorted(keys):
        if (
            value := _adjusted(asked.get(key), stored.get(key), desired.get(key), (*path, key), accepts)
        ) is not asked.get(key):
            result[key] = value
    return result


def holds_zero(tree: Any) -> bool:
    if isinstance(tree, dict | list):
        return any(map(holds_zero, tree.values() if isinstance(tree, dict) else tree))
    return tree is not None and not tree


def _without_zeros(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: kept for key, value in tree.items() if (kept := _without_zeros(value)) is not None}
    return [_without_zeros(item) for item in tree] or None if isinstance(tree, list) else tree or None


def last_writers(obj: Object, mismatch: Mismatch) -> list[str]:
    """Who has set the field, by the object's `managedFields`. Nothing records who took one away."""
    writers = []
    for entry in obj["metadata"].get("managedFields", []):
        fields = entry.get("fieldsV1")
        # A list has one writer, whatever is in it.
        for key in itertools.takewhile(lambda key: not key.startswith("["), mismatch.path):
            fields = (fields or {}).get(f"f:{key}")
        if fields is not None and mismatch.stored is not None:
            writers.append(entry.get("manager", ""))
    return sorted(set(filter(None, writers)))
