"""Lays what the user gave over what is there, so that only real differences are written or shown."""

from collections.abc import Iterator, Mapping
from typing import Any

from vmflow.core.result import Change, change
from vmflow.kube.diff.quantity import amount
from vmflow.kube.diff.redaction import changed_parts, redacted
from vmflow.kube.diff.rules import FieldRules, ends_of
from vmflow.kube.objects import Object, dig, name_of


def merged(live: Any, wanted: Any, rules: FieldRules, path: tuple[str, ...] = ()) -> Any:
    """`live` with `wanted` laid over it. Whatever is equal by value stays as `live` spells it."""
    if isinstance(wanted, dict):
        return _merged_map(live, wanted, rules, path)
    if isinstance(wanted, list):
        items = live if isinstance(live, list) else []
        if by_name(wanted) is not None and (existing := by_name(items)) is not None:
            if ends_of(path) & rules.unordered_lists and existing.keys() == {item["name"] for item in wanted}:
                wanted = sorted(wanted, key=lambda item: list(existing).index(item["name"]))
            return [merged(existing.get(item["name"]), item, rules, path) for item in wanted]
        if len(items) == len(wanted) and all(
            merged(a, b, rules, path) == a for a, b in zip(items, wanted, strict=True)
        ):
            return items
        return [merged(None, item, rules, path) for item in wanted]
    return wanted


def _merged_map(live: Any, wanted: Object, rules: FieldRules, path: tuple[str, ...]) -> Object:
    result, names = dict(live) if isinstance(live, dict) else {}, ends_of(path)
    if result:
        chosen = {key for key, value in wanted.items() if value is not None}
        groups = [group for name in names & rules.alternatives.keys() for group in rules.alternatives[name]]
        for group in [(result.keys() | chosen) - {"name"}] if names & rules.one_source_lists else groups:
            if group & chosen:
                result = {key: value for key, value in result.items() if key in chosen or key not in group}
    for key, value in wanted.items():
        inner = (*path, key)
        if value is None:
            result.pop(key, None)
        elif key in result:
            if not (ends_of(inner) & rules.quantities and _same_amount(result[key], value)):
                result[key] = merged(result[key], value, rules, inner)
        else:
            laid = merged(None, value, rules, inner)
            is_empty = laid == [] or (laid == "" and names & rules.blank_is_absent)
            implied = () if live is None else ends_of(inner) & rules.implied.keys()
            if not (is_empty or any(laid == rules.implied[name] for name in implied)):
                result[key] = laid
    return result


def _same_amount(first: object, second: object) -> bool:
    return amount(first) is not None and amount(first) == amount(second)


def by_name(items: Any) -> dict[str, Object] | None:
    """The items of a list by their names; None unless each has a name of its own."""
    if not isinstance(items, list) or not all(isinstance(i, dict) and isinstance(i.get("name"), str) for i in items):
        return None
    named = {item["name"]: item for item in items}
    return named if len(named) == len(items) else None


def overlaid(base: Object, options: Object) -> Object:
    """Options over a raw definition: maps merge, lists are replaced whole, and nulls stay for `merged` to act on."""
    result = dict(base)
    for key, value in options.items():
        both_maps = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = overlaid(base[key], value) if both_maps else value
    return result


def merge_patch(live: Object, desired: Object) -> Object:
    """The JSON merge patch that turns one into the other."""
    patch: Object = dict.fromkeys(live.keys() - desired.keys())
    for key, value in desired.items():
        if key not in live or value != live[key]:
            both_maps = isinstance(value, dict) and isinstance(live.get(key), dict)
            patch[key] = merge_patch(live[key], value) if both_maps else value
    return patch


def differences(live: Object | None, desired: Object, option_at: Mapping[str, str], rules: FieldRules) -> list[Change]:
    """Field by field, under the option's name where `option_at` has one for the path. Safe to show."""
    anonymous = {"apiVersion": None, "kind": None, "metadata": {"name": None, "namespace": None}}
    found = _differences(merged(live, anonymous, rules), merged(desired, anonymous, rules), "", "", option_at)
    changes = []
    for shown, keys, old, new in found:
        secret = next((key for key in keys if key in rules.secrets), "")
        parts = changed_parts(old, new, is_base64=keys[-1].endswith("Base64")) if secret else []
        changes.append(change(shown, redacted(old, rules, secret), redacted(new, rules, secret), parts))
    return changes


def _differences(
    before: Any, after: Any, path: str, shown: str, option_at: Mapping[str, str], keys: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple[str, ...], Any, Any]]:
    """The name to show, the keys that the field stands under, and its two values."""
    empty: tuple[object, ...] = (None, [], {}) if path.endswith((".labels", ".annotations")) else (None, [])
    if before == after or (before in empty and after in empty):
        return
    shown = option_at.get(path, shown)
    leads_to_option = any(known.startswith(f"{path}.") for known in option_at) or not path
    if isinstance(before or {}, dict) and isinstance(after or {}, dict) and ((before and after) or leads_to_option):
        for key in {**(after or {}), **(before or {})}:
            inner = [f"{prefix}.{key}" if prefix else key for prefix in (path, shown)]
            values = (before or {}).get(key), (after or {}).get(key)
            yield from _differences(*values, inner[0], inner[1], option_at, (*keys, key))
    elif (old := _entries(before, after)) is not None and (new := _entries(after, before)) is not None and old != new:
        for name in {**new, **old}:
            values = old.get(name), new.get(name)
            yield from _differences(*values, f"{path}[{name}]", f"{shown}[{name}]", option_at, keys)
    else:
        yield shown, keys, before, after


def _entries(items: Any, other: Any) -> dict[str, Object] | None:
    """Of a list that is compared with another: by name, or by position if both are as long."""
    if (named := by_name(items or [])) is not None and by_name(other or []) is not None:
        return named
    both = [each for side in (items, other) for each in (side or [] if isinstance(side or [], list) else [None])]
    if not all(isinstance(each, dict) for each in both):
        return None
    if all(dig(each, "metadata.name") for each in both):
        return {name_of(each): each for each in items or []}
    return (
        {str(position): each for position, each in enumerate(items)} if len(items or []) == len(other or []) else None
    )
