"""What merging, comparing and showing an object must know of its fields. Each kind brings its own rules."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from vmflow.kube.objects import Object

Path = tuple[str | int, ...]

_OWN_KEYS = frozenset({"labels", "annotations", "matchLabels", "nodeSelector"})


@dataclass(frozen=True)
class Export:
    """A definition that was read from a cluster."""

    definition: Object
    kind: str
    is_copy: bool
    """Whether the step gives it another name or namespace."""


@dataclass(frozen=True, kw_only=True)
class FieldRules:
    """A field goes by the end of its path, such as `memory.guest`. The items of a list go by the list's path."""

    quantities: Set[str] = frozenset()
    """Compared by value, so that `1024Mi` is `1Gi`. `requests.*` stands for every key of that map."""
    unordered_lists: Set[str] = frozenset()
    alternatives: Mapping[str, Sequence[Set[str]]] = field(default_factory=dict)
    """Choosing one member of a group drops the others. Keyed by the field, or the list, that holds them."""
    one_source_lists: Set[str] = frozenset()
    """Lists whose items have a name and one other key, whatever it is called."""
    implied: Mapping[str, object] = field(default_factory=dict)
    """What a field means when it is absent."""
    blank_is_absent: Set[str] = frozenset()
    """Lists in whose items the server drops empty text."""
    attachments: Mapping[str, str] = field(default_factory=dict)
    """Lists of what is plugged into a guest, each with what to call an entry. A step must say what becomes of each."""
    wholes: Set[str] = frozenset()
    """When one of these leaves the file it goes whole, because the server's defaults in it would not stand alone."""
    lasting: Set[str] = frozenset()
    """These stay when they leave the file: the object needs them, or they tell of its state and not of its shape."""
    secrets: Set[str] = frozenset()
    """Keys that are never shown, nor is anything below them, wherever they stand."""
    records: Set[str] = frozenset()
    """Labels and annotations that no person writes, as a key with wildcards or as `key=value`. Never sent."""
    defaults: Set[str] = frozenset()
    """Those that a controller writes and a person may write too. Sent, unless the definition is an export."""
    assigned: Set[Callable[[Export], Iterable[Path]]] = frozenset()
    """Each finds further fields of an export that the cluster filled in. They are not sent."""
    templates: Set[str] = frozenset()
    """The dotted paths of the templates of other objects, for whose metadata the same holds."""

    def __or__(self, other: "FieldRules") -> "FieldRules":
        return FieldRules(**{name: rule | vars(other)[name] for name, rule in vars(self).items()})


@functools.lru_cache(maxsize=4096)
def ends_of(path: tuple[str, ...]) -> frozenset[str]:
    """The names that a rule could know a field by. The keys of labels and the like are users' words, and no fields."""
    if _OWN_KEYS.intersection(path[:-1]):
        return frozenset()
    spellings = (path, (*path[:-1], "*"))
    return frozenset(".".join(each[start:]) for each in spellings for start in range(len(path)))


# Where kubectl, kapp and Rancher keep the whole manifest that they last applied.
_LAST_APPLIED = {
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
}

METADATA_RULES = FieldRules(
    implied={"metadata.labels": {}, "metadata.annotations": {}},
    lasting={"spec.replicas"},
    secrets=_LAST_APPLIED,
    records={*_LAST_APPLIED, "vmflow.io/*"},
)
"""These hold for an object of any kind."""
