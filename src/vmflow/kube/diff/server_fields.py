"""Leaves out of a definition what servers, controllers and tools wrote into the object that it was exported from."""

import copy
import fnmatch
import functools
from collections.abc import Iterator, Set
from typing import Any

from vmflow.core.marks import OPT_OUT
from vmflow.kube.diff.rules import Export, FieldRules, Path
from vmflow.kube.objects import Object, dig

_SERVER_METADATA = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
)
# Only the object's own are left out. In a template, a selector may depend on them.
_TRACKING_MARKS = {
    "app.kubernetes.io/managed-by=Helm",
    "helm.sh/chart",
    "meta.helm.sh/*",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/installation-id",
    "argocd.argoproj.io/tracking-id",
    "*.toolkit.fluxcd.io/name",
    "*.toolkit.fluxcd.io/namespace",
    "kustomize.toolkit.fluxcd.io/checksum",
}


def is_export(definition: Object, rules: FieldRules) -> bool:
    """Whether it holds something that no person writes. A generator's empty status and null timestamp do not count."""
    return bool(
        definition.get("status")
        or any(dig(definition, f"metadata.{key}") for key in _SERVER_METADATA)
        or any(_marks(definition, rules.records))
    )


def as_written(definition: Object, rules: FieldRules, kind: str, name: str, namespace: str | None) -> Object:
    """The part of a definition that a person wrote, for the object of that kind and name."""
    exported = is_export(definition, rules)
    paths = [
        (*at, *path) for at, part in _parts(definition, rules) for path in _unwritten(part, rules, exported=exported)
    ]
    if exported:
        own = {"name": name, "namespace": namespace}
        is_copy = any(dig(definition, f"metadata.{key}", value) != value for key, value in own.items())
        paths += _marks(definition, _TRACKING_MARKS)
        paths += (path for rule in rules.assigned for path in rule(Export(definition, kind, is_copy)))
    written = copy.deepcopy(definition) if paths else definition
    for path in paths:
        _drop(written, path)
    return written


def _parts(definition: Object, rules: FieldRules) -> Iterator[tuple[Path, Object]]:
    """The object, and the templates of other objects in it."""
    yield (), definition
    for place in rules.templates:
        at: Path = tuple(place.split("."))
        found = dig(definition, place)
        if isinstance(found, dict):
            yield at, found
        elif isinstance(found, list):
            for index, item in enumerate(found):
                yield (*at, index), item


def _unwritten(part: Object, rules: FieldRules, *, exported: bool) -> Iterator[Path]:
    metadata = dig(part, "metadata", {})
    if "status" in part:
        yield ("status",)
    yield from (("metadata", key) for key in _SERVER_METADATA if key in metadata)
    yield from _marks(part, (rules.records | rules.defaults) if exported else rules.records)
    if exported:
        # Each goes whole: a list with some items left would replace the live one. Beside a name, a prefix is spent.
        yield from (("metadata", key) for key in ("finalizers", "ownerReferences") if metadata.get(key))
        if metadata.get("name"):
            yield "metadata", "generateName"


def _marks(part: Object, patterns: Set[str]) -> Iterator[Path]:
    """The labels and annotations that match. A null stays, since it asks for the mark to be removed."""
    wanted = frozenset(patterns)
    for section in ("labels", "annotations"):
        for key, value in dig(part, f"metadata.{section}", {}).items():
            if value is not None and key != OPT_OUT and (f"{key}={value}" in wanted or _matches(key, wanted)):
                yield "metadata", section, key


@functools.lru_cache(maxsize=1024)
def _matches(key: str, patterns: frozenset[str]) -> bool:
    return any(fnmatch.fnmatchcase(key, pattern) for pattern in patterns)


def _drop(tree: Any, path: Path) -> None:
    """A mapping that is left empty goes too: it would be a difference from an object that has none."""
    key, below = path[0], path[1:]
    if isinstance(tree, list) and isinstance(key, int):
        _drop(tree[key], below)
    elif isinstance(tree, dict) and key in tree:
        was_empty = not tree[key]
        if below:
            _drop(tree[key], below)
        if not below or (tree[key] == {} and not was_empty):
            del tree[key]
