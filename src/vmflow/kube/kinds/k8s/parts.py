"""Splits the options of a `k8s` step into those of one step for each object. No I/O but through the reader."""

from collections.abc import Iterator
from typing import Any

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.parts import DocumentReader, Part
from vmflow.kube.kinds.k8s.spec import K8sSpec, WaitCondition, own_identity, own_kind

_DEFINITION = "resource_definition"
_KNOWN_TOO_LATE = (
    "which objects there are must be known before the run; "
    "write each as a mapping, with secrets and outputs only among its values"
)


def parts_of(written: dict[str, Any], read: DocumentReader) -> list[Part] | None:
    """None if validation has something to say first."""
    given = [(K8sSpec.option_named(key), value) for key, value in written.items() if value is not None]
    options = {name: value for name, value in given if name}
    if len(options) < len(given) or options.keys() >= {"src", _DEFINITION}:
        return None
    source = "src" if "src" in options else _DEFINITION
    try:
        definitions = list(_objects(_documents(options.pop(source, {}), source, read)))
        if not definitions:
            raise InvalidInput("there is no object in it")
        parts = [_part(options, definition, position) for position, definition in enumerate(definitions, 1)]
    except InvalidInput as error:
        raise InvalidInput(*(each if each.path else Problem(str(each), (source,)) for each in error.problems)) from None
    labels = [part.label for part in parts]
    if len(set(labels)) < len(labels):  # Namesakes in two namespaces, or one object twice, which the graph refuses.
        parts = [part._replace(label=f"{part.label}/{position}") for position, part in enumerate(parts, 1)]
    return parts


def _documents(value: Any, source: str, read: DocumentReader) -> Any:
    if isinstance(value, str):
        return read.file(value) if source == "src" else read.text(value)
    if source == "src":
        raise InvalidInput("expected a path that is known before the run")
    return value


def _objects(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, list):
        for item in tree:
            yield from _objects(item)
    elif isinstance(tree, dict) and str(tree.get("kind")).endswith("List") and "items" in tree:
        # The server leaves the type out of the items of a typed list.
        kind = tree["kind"].removesuffix("List")
        implied = {"apiVersion": tree.get("apiVersion"), "kind": kind} if kind else {}
        yield from ({**implied, **item} for item in _objects(tree["items"]))
    elif isinstance(tree, dict):
        yield tree
    elif tree is not None:
        raise InvalidInput("expected Kubernetes objects" if isinstance(tree, str | int | float) else _KNOWN_TOO_LATE)


def _part(shared: dict[str, Any], definition: dict[str, Any], position: int) -> Part:
    """The identity stands beside the definition, to be known even while a value in the definition is not."""
    options = {**shared, **own_identity(definition), **({_DEFINITION: definition} if definition else {})}
    api_version, kind, name = options.get("api_version", "v1"), options.get("kind", ""), options.get("name")
    if not (isinstance(api_version, str) and isinstance(kind, str)):
        raise InvalidInput(_KNOWN_TOO_LATE)
    label = f"{kind}/{name if isinstance(name, str) else position}"
    if (own := own_kind(api_version, kind)) is None:
        return Part(label, "k8s", options)
    if "wait_condition" in options and not _asks_for_ready(options.pop("wait_condition")):
        raise InvalidInput(Problem(f"a {kind} gets the waits of {own}; leave this out", ("wait_condition",)))
    if str(options.get("state")).lower() == "patched":
        raise InvalidInput(Problem(f"a {kind} takes present, which only adjusts it if given a few fields", ("state",)))
    not_its = ("api_version", "kind", *(() if own in ("kubevirt_vm", "kubevirt_rs") else ["keep_unlisted"]))
    return Part(label, own, {key: value for key, value in options.items() if key not in not_its})


def _asks_for_ready(condition: Any) -> bool:
    try:
        return WaitCondition.parse(condition) == WaitCondition(type="Ready")
    except InvalidInput:
        return False
