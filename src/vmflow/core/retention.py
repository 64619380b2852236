"""Which of a VM's snapshots a policy keeps, on any platform. Days and weeks are those of UTC."""

import hashlib
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from vmflow.core.resource import AnyResource, Veto
from vmflow.core.spec import Spec

_LONGEST_VM_NAME = 100


class Taken(NamedTuple):
    """A snapshot that was taken under the policy."""

    name: str
    at: datetime
    is_usable: bool = True
    is_whole: bool = True
    has_failed: bool = False
    rules: "Retention | None" = None
    """Those that it was taken under. 0.1.0 did not note them."""


@dataclass(frozen=True)
class Retention:
    """With none of the three, all is kept."""

    last: int | None = None
    daily: int | None = None
    weekly: int | None = None

    def __str__(self) -> str:
        """A stored format, such as `l5d7`."""
        counts = zip("ldw", (self.last, self.daily, self.weekly), strict=True)
        return "".join(f"{letter}{count}" for letter, count in counts if count is not None) or "all"

    @classmethod
    def read(cls, text: str | None) -> "Retention | None":
        """Rules that cannot be read keep all."""
        if text is None:
            return None
        found = re.fullmatch(r"(?:l(\d{1,9}))?(?:d(\d{1,9}))?(?:w(\d{1,9}))?", text)
        return cls(*(int(each) if each else None for each in found.groups())) if found else cls()

    def expired(self, older: Iterable[Taken], new: Taken) -> list[str]:
        """What may go once the new one is ready: what neither these rules keep, nor those that it was taken under.

        One whose rules are not known is kept by any that its fellows were taken under.
        """
        older = sorted(older, key=lambda each: (each.at, each.name))
        kept = {rules: rules._kept(older, new) for rules in {self, *filter(None, (each.rules for each in older))}}
        return [
            each.name
            for each in older
            if not any(each.name in kept[rules] for rules in ((self, each.rules) if each.rules else kept))
        ]

    def _kept(self, older: list[Taken], new: Taken) -> set[str]:
        """The new one always stays, and so does the last whole one. One that may yet become ready displaces none."""
        if self == Retention():
            return {each.name for each in (*older, new)}
        good = [*(each for each in older if each.is_usable), new]
        kept = {new.name, *[each.name for each in good if each.is_whole][-1:]}
        for snapshots in (good, [*(each for each in older if not each.has_failed), new]):
            kept.update(_firsts(snapshots, lambda each: each.name, self.last))
            kept.update(_firsts(snapshots, lambda each: each.at.date(), self.daily))
            kept.update(_firsts(snapshots, lambda each: each.at.isocalendar()[:2], self.weekly))
        return kept


def _firsts(snapshots: list[Taken], period: Callable[[Taken], Hashable], count: int | None) -> list[str]:
    """Of the latest periods. The first and not the last of each, so that a rerun on a bad day replaces no good one."""
    firsts: dict[Hashable, str] = {}
    for each in snapshots:
        firsts.setdefault(period(each), each.name)
    return list(firsts.values())[-count:] if count else []


def snapshot_name(vm: str, policy: str, at: datetime) -> str:
    if len(vm) > _LONGEST_VM_NAME:
        vm = f"{vm[:_LONGEST_VM_NAME].rstrip('.-')}-{hashlib.sha256(vm.encode()).hexdigest()[:6]}"
    return f"{vm}-{policy}-{stamp(at)}"


def stamp(at: datetime) -> str:
    """To the millisecond, so that two runs never take one's snapshot for the other's."""
    return f"{at:%Y%m%d-%H%M%S-%f}"[:-3]


@dataclass(frozen=True)
class Rotation:
    """What a policy does for one VM."""

    vm: str
    kind: type[AnyResource]
    new: Spec
    expired: Mapping[str, Spec]
    veto: Veto
    """Keeps an expired one unless the new one is still there, and good."""


NEW_ONE_IS_NOT_GOOD = "kept: the new snapshot is no longer ready to use"
