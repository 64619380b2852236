"""What merging, comparing and showing an object must know of its fields. Each kind brings its own rules."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class FieldRules:
    """A field goes by its own key, wherever in the object it stands."""

    quantities: Set[str] = frozenset()
    """Compared by value, so that `1024Mi` is `1Gi`."""
    quantity_maps: Set[str] = frozenset()
    """Maps whose values are all quantities."""
    unordered_lists: Set[str] = frozenset()
    alternatives: Mapping[str, Sequence[Set[str]]] = field(default_factory=dict)
    """Choosing one member of a group drops the others. Keyed by the field, or the list, that holds them."""
    one_source_lists: Set[str] = frozenset()
    """Lists whose items have a name and one other key, whatever it is called."""
    implied: Mapping[str, object] = field(default_factory=dict)
    """What a field means when it is absent."""
    blank_is_absent: Set[str] = frozenset()
    """Lists in whose items the server drops empty text."""
    secrets: Set[str] = frozenset()
    """Never shown."""

    def __or__(self, other: "FieldRules") -> "FieldRules":
        return FieldRules(**{name: rule | vars(other)[name] for name, rule in vars(self).items()})


METADATA_RULES = FieldRules(
    implied={"labels": {}, "annotations": {}}, secrets={"kubectl.kubernetes.io/last-applied-configuration"}
)
"""These hold for an object of any kind."""
