"""Which of a VM's snapshots a policy keeps, on any platform. Days and weeks are those of UTC."""

import hashlib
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


@dataclass(frozen=True)
class Retention:
    """With none of the three, all is kept."""

    last: int | None = None
    daily: int | None = None
    weekly: int | None = None

    def expired(self, older: Iterable[Taken], new: Taken) -> list[str]:
        """What may go once the new one is ready. That one always stays, and so does the last whole one."""
        if (self.last, self.daily, self.weekly) == (None, None, None):
            return []
        older = sorted(older, key=lambda each: (each.at, each.name))
        good = [*(each for each in older if each.is_usable), new]
        kept = {
            *_firsts(good, lambda each: each.name, self.last),
            *_firsts(good, lambda each: each.at.date(), self.daily),
            *_firsts(good, lambda each: each.at.isocalendar()[:2], self.weekly),
            *[each.name for each in good if each.is_whole][-1:],
        }
        return [each.name for each in older if each.name not in kept and each.name != new.name]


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
