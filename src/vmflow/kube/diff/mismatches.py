"""Where an object is not as it was asked to be, and how to ask for what it is instead. No I/O."""

import hashlib
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from vmflow.kube.api.merge import by_name, merged
from vmflow.kube.api.objects import Object
from vmflow.kube.api.rules import FieldRules

Accepts = Callable[["Gap"], bool]


@dataclass(frozen=True)
class Gap:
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


def gaps_between(stored: Object, asked: Object, rules: FieldRules) -> list[Gap]:
    found: list[Gap] = []

    def note(gap: Gap) -> bool:
        found.append(gap)
        return False

    as_stored(stored, asked, rules, note)
    return found


def as_stored(stored: Object, asked: Object, rules: FieldRules, accepts: Accepts) -> Object:
    """`asked`, with what is stored in the place of each gap that is accepted."""
    adjusted: Object = _adjusted(asked, stored, merged(stored, asked, rules), (), accepts)
    return adjusted


def _adjusted(asked: Any, stored: Any, target: Any, path: tuple[str, ...], accepts: Accepts) -> Any:
    if stored == target:
        return asked
    if isinstance(stored, dict) and isinstance(target, dict):
        return _adjusted_map(asked or {}, stored, target, path, accepts)
    given, old, new = by_name(asked), by_name(stored), by_name(target)
    if given and old and new and [name for name in old if name in new] == [name for name in new if name in old]:
        items = {
            name: _adjusted(given.get(name), old.get(name), new.get(name), (*path, f"[{name}]"), accepts)
            for name in {**new, **old}
        }
        kept = {name: item for name, item in items.items() if item is not None}
        return [kept[name] for name in (old if kept.keys() == old.keys() else kept)]
    return stored if accepts(Gap(path, stored, target)) else asked


def _adjusted_map(asked: Object, stored: Object, target: Object, path: tuple[str, ...], accepts: Accepts) -> Object:
    result, keys = dict(asked), stored.keys() | target.keys()
    going = {key: value for key, value in stored.items() if key not in target}
    coming = {key: value for key, value in target.items() if key not in stored}
    if going and coming:
        keys = stored.keys() & target.keys()
        if accepts(Gap(path, going, coming, is_swap=True)):
            result |= {**dict.fromkeys(coming), **going}
    for key in sorted(keys):
        if (
            value := _adjusted(asked.get(key), stored.get(key), target.get(key), (*path, key), accepts)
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


def last_writers(obj: Object, gap: Gap) -> list[str]:
    """Who has set the field, by the object's `managedFields`. Nothing records who took one away."""
    writers = []
    for entry in obj["metadata"].get("managedFields", []):
        fields = entry.get("fieldsV1")
        # A list has one writer, whatever is in it.
        for key in itertools.takewhile(lambda key: not key.startswith("["), gap.path):
            fields = (fields or {}).get(f"f:{key}")
        if fields is not None and gap.stored is not None:
            writers.append(entry.get("manager", ""))
    return sorted(set(filter(None, writers)))
