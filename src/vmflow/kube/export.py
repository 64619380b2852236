"""Turns a live object into options: what a person wrote, taken out of the manifest field by field. No I/O."""

import copy
from collections.abc import Mapping
from typing import Any

from vmflow.core.listing import Private
from vmflow.core.secrets import has_login_or_query
from vmflow.kube.diff.rules import FieldRules
from vmflow.kube.diff.server_fields import as_written
from vmflow.kube.objects import Object, dig, name_of, namespace_of


class Exporter:
    def __init__(self, obj: Object, rules: FieldRules, defaults: Mapping[str, Any]) -> None:
        """`defaults` are the values that a server fills in, by their paths."""
        self.name = name_of(obj)
        self.options: dict[str, Any] = {"name": self.name, "namespace": namespace_of(obj) or None}
        # As for a copy: nobody types what makes it this very object, and what is left out is left alone.
        written = copy.deepcopy(as_written(obj, rules, obj["kind"], "", None))
        self.rest: Object = _with_private(written, rules, (self.name,))
        for path in ("apiVersion", "kind", "metadata.name", "metadata.namespace"):
            self.take(path)
        for path, default in defaults.items():
            if dig(self.rest, path) == default:
                self.take(path)

    def take(self, path: str) -> Any:
        """Remove a field from the rest, along with the mappings that it leaves empty."""
        return _take(self.rest, path.split("."))

    def extract(self, paths: Mapping[str, str]) -> None:
        """`paths` has the field of each option."""
        self.options |= {option: self.take(path) for option, path in paths.items()}

    def finished(self) -> dict[str, Any]:
        options = self.options | {"resource_definition": self.rest or None}
        return {option: value for option, value in options.items() if value is not None and value != {}}


def _take(tree: Any, keys: list[str]) -> Any:
    if not isinstance(tree, dict) or keys[0] not in tree:
        return None
    if len(keys) == 1:
        return tree.pop(keys[0])
    taken = _take(tree[keys[0]], keys[1:])
    if taken is not None and tree[keys[0]] == {}:
        del tree[keys[0]]
    return taken


def _with_private(tree: Any, rules: FieldRules, names: tuple[str, ...], *, is_secret: bool = False) -> Any:
    if isinstance(tree, dict):
        return {
            key: _with_private(value, rules, (names[0], key), is_secret=is_secret or key in rules.secrets)
            for key, value in tree.items()
            if value is not None
        }
    if isinstance(tree, list):
        return [_with_private(item, rules, names, is_secret=is_secret) for item in tree]
    if isinstance(tree, str) and tree and (is_secret or has_login_or_query(tree)):
        return Private("_".join(names), tree)
    return tree
