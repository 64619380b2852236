"""What a step says of an object, and what has left its file since the record was written. No I/O."""

from collections.abc import Container, Iterator, Set
from dataclasses import dataclass, field
from typing import Any

from vmflow.core.record import digest
from vmflow.core.secrets import conceal, holds_secret
from vmflow.kube.diff.rules import FieldRules, ends_of
from vmflow.kube.objects import Object, dig

Path = tuple[str, ...]
"""An entry of a list is `[name]`."""

_IDENTITY = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}
_FROM_A_SECRET = "(secret)"


def entries(items: Any) -> dict[str, Object] | None:
    """A list's entries by their parts of a path. None unless each has a name, or one in its metadata."""
    if not isinstance(items, list):
        return None
    names = [dig(item, "name") or dig(item, "metadata.name") for item in items]
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        return None
    return {f"[{name}]": item for name, item in zip(names, items, strict=True)}


def recorded(said: Object, rules: FieldRules) -> frozenset[str]:
    """The entries of the record for what a step says. Nothing is known of a field but its path."""
    found = set()
    for path, value in _fields(said):
        is_end = not _inside(value)
        is_idle = (
            path in _IDENTITY or value == [] or (value == {} and path[-1] == "devices") or _is(rules.lasting, path)
        )
        if not is_idle and (is_end or path[-1][:1] == "[" or _is(rules.wholes, path)):
            found.add(digest(*path))
        if is_end and holds_secret(value):
            found.add(digest(*path, _FROM_A_SECRET))
    return frozenset(found)


def still_there(record: frozenset[str], obj: Object) -> frozenset[str]:
    paths = (path for path, _ in _fields(obj))
    return record.intersection(each for path in paths for each in (digest(*path), digest(*path, _FROM_A_SECRET)))


def unsaid(record: frozenset[str], said: Object) -> frozenset[str]:
    return record - still_there(record, said)


def conceal_secret_fields(live: Object, record: frozenset[str]) -> None:
    """What stands where a secret goes, or once went, is a secret too, though this run was never given it."""
    for path, value in _fields(live):
        if digest(*path, _FROM_A_SECRET) in record:
            conceal(value)


@dataclass
class Departures:
    """Amends what a step asks: what has left the file goes, and the entries that others have added stay."""

    rules: FieldRules
    keep_unlisted: bool | None
    ours: Container[str] = frozenset()
    """The entries that go if a list leaves them out."""
    gone: Container[str] = frozenset()
    """The fields and entries that have left the file."""
    detached: Container[str] = frozenset()
    """The attachments that the step takes out in so many words, as `list[name]`."""
    undecided: list[str] = field(default_factory=list)

    def amended(self, wanted: Any, live: Any, path: Path = ()) -> Any:
        if isinstance(wanted, dict) and isinstance(live, dict):
            return wanted | self._of_map(wanted, live, path)
        given, stored = entries(wanted), entries(live)
        return wanted if given is None or not stored else self._of_list(given, stored, path, is_listed=True)

    def _of_map(self, wanted: Object, live: Object, path: Path) -> Object:
        changes = {}
        for key, value in live.items():
            inner = (*path, key)
            if key in wanted:
                changes[key] = self.amended(wanted[key], value, inner)
            elif self.gone and inner != ("status",) and (rest := self._rest(value, inner)) is not value:
                changes[key] = rest
        return changes

    def _rest(self, live: Any, path: Path) -> Any:
        """Of a field that the step does not mention: `live` itself, None to remove it, or what to lay over it."""
        if _is(self.rules.lasting, path):
            return live
        if digest(*path) in self.gone and (_is(self.rules.wholes, path) or not _inside(live)):
            return None
        if isinstance(live, dict):
            changes = self._of_map({}, live, path)
            return live if not changes else None if changes == dict.fromkeys(live) else changes
        if not (stored := entries(live)):
            return live
        staying = self._of_list({}, stored, path, is_listed=False)
        return live if staying == live else staying or None

    def _of_list(self, given: Object, stored: Object, path: Path, *, is_listed: bool) -> list[Object]:
        # An option may have copied the entries of another that it shares the list with.
        items = [
            self.amended(item, stored[name], (*path, name)) if name in stored and "name" in item else item
            for name, item in given.items()
            if digest(*path, name) not in self.gone
        ]
        for position, (name, item) in enumerate(stored.items()):
            if name not in given and self._stays(path, name, is_listed=is_listed):
                items.insert(position, item)
        return items

    def _stays(self, path: Path, name: str, *, is_listed: bool) -> bool:
        entry = digest(*path, name)
        if entry in self.gone or not is_listed:
            return entry not in self.gone
        if entry in self.ours or path[-1] + name in self.detached:
            return False
        noun = next((self.rules.attachments[end] for end in _ends(path) if end in self.rules.attachments), None)
        if noun and self.keep_unlisted is None:
            self.undecided += [each for each in [f"the {noun} {name[1:-1]}"] if each not in self.undecided]
            return False
        return self.keep_unlisted is not False


def _inside(value: Any) -> Object:
    return value if isinstance(value, dict) else entries(value) or {}


def _fields(tree: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    for key, value in _inside(tree).items():
        inner = (*path, key)
        if value is not None and inner != ("status",):
            yield inner, value
            if key != "openAPIV3Schema":  # Its thousands of fields would not fit into an annotation.
                yield from _fields(value, inner)


def _ends(path: Path) -> frozenset[str]:
    return ends_of(tuple(part for part in path if part[:1] != "["))


def _is(rule: Set[str], path: Path) -> bool:
    return not _ends(path).isdisjoint(rule)
