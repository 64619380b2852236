"""A VM's entries in the record, and what becomes of those that a step leaves out. No I/O."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from vmflow.core.record import digest
from vmflow.decort.api.records import Compute, Forward, Rule
from vmflow.decort.kinds.kvmvm.spec import AffinityRule, DecortKvmvmSpec

_LISTS = ("networks", "data_disks", "port_forwards", "aff_rule", "aaff_rule")
HAS_FORWARDS = digest("port_forwards")
"""They take a call to read, so the record says whether there are any."""

Entry = tuple[str, str]
"""An option, and what tells one of its entries from the others."""


def network(net_type: str, net_id: int, position: int) -> Entry:
    """`position` counts the interfaces on one network, from 1."""
    return "networks", f"{net_type} {net_id} {position}"


def forward(port: int, protocol: str) -> Entry:
    return "port_forwards", f"{port}/{protocol.lower()}"


def rule(option: str, each: Rule | AffinityRule) -> Entry:
    return option, f"{each.topology} {each.policy} {each.mode} {each.key}"


def said(spec: DecortKvmvmSpec) -> frozenset[str]:
    return _digests(
        [(each.type, each.id) for each in spec.networks or ()],
        spec.data_disks or (),
        [forward(each.ext_port, each.proto) for each in spec.port_forwards or ()],
        [rule(option, each) for option in ("aff_rule", "aaff_rule") for each in getattr(spec, option) or ()],
        [key for key, value in (spec.tags or {}).items() if value is not None],
        spec.affinity_label,
    )


def present(vm: Compute, forwards: Iterable[Forward]) -> frozenset[str]:
    rules = (("aff_rule", vm.affinity_rules), ("aaff_rule", vm.anti_affinity_rules))
    return _digests(
        [(each.net_type, each.net_id) for each in vm.interfaces],
        vm.data_disks,
        [forward(each.public_port_start, each.protocol) for each in forwards],
        [rule(option, each) for option, actual in rules for each in actual],
        vm.tags,
        vm.affinity_label,
    )


def _digests(
    networks: list[tuple[str, int]],
    disks: Iterable[int],
    forwards: list[Entry],
    rules: list[Entry],
    tags: Iterable[str],
    label: str | None,
) -> frozenset[str]:
    def entries() -> Iterator[tuple[str, ...]]:
        yield from (network(*each, number + 1) for each, count in Counter(networks).items() for number in range(count))
        yield from (("data_disks", str(each)) for each in disks)
        yield from (*forwards, *rules, *(("tags", key) for key in tags))
        yield from [("port_forwards",)] * bool(forwards) + [("affinity_label",)] * bool(label)

    return frozenset(digest(*each) for each in entries())


@dataclass
class Unlisted:
    keep: bool | None = None
    listed: Collection[str] = _LISTS
    """The lists that the step gives."""
    ours: frozenset[str] = frozenset()
    """The entries that go if a list leaves them out."""
    undecided: list[str] = field(default_factory=list)

    def goes(self, entry: Entry, shown: str | None = None) -> bool:
        """One that is `shown` is an attachment, and nobody may guess what is meant."""
        if digest(*entry) in self.ours or entry[0] not in self.listed:
            return digest(*entry) in self.ours
        if shown and self.keep is None:
            self.undecided += [shown] * (shown not in self.undecided)
            return True
        return self.keep is False


def settled(
    spec: DecortKvmvmSpec, vm: Compute | None, record: frozenset[str], *, takes_away: bool
) -> tuple[DecortKvmvmSpec, Unlisted]:
    """The spec, with what has left the file taken away in so many words."""
    listed = [option for option in _LISTS if getattr(spec, option) is not None]
    if not takes_away or vm is None:
        return spec, Unlisted(spec.keep_unlisted, listed, frozenset() if spec.keep_unlisted else record)
    gone = record - said(spec)
    left: dict[str, object] = {option: [] for option in _LISTS if gone and option not in listed}
    if HAS_FORWARDS not in gone:
        left.pop("port_forwards", None)
    if tags := {key: None for key in vm.tags if digest("tags", key) in gone}:
        left["tags"] = tags | (spec.tags or {})
    if digest("affinity_label") in gone:
        left["affinity_label"] = ""
    return spec.model_copy(update=left), Unlisted(spec.keep_unlisted, listed, gone)
