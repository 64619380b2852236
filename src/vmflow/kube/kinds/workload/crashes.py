"""Members that end before they are ready. Their controller replaces them at once, so no status ever tells."""

import time

from vmflow.kube.causes.statuses import start_fault
from vmflow.kube.kinds.workload.status import Fleet, wanted_count
from vmflow.kube.objects import Object, dig, has_ended, is_terminating, is_up, uid_of

_LEAST_CRASHES = 2


class Crashes:
    """Follows the members that appear during one wait."""

    def __init__(self) -> None:
        self.last: Object | None = None
        self._count = 0
        self._longest_life = 0.0
        self._wanted: int | None = None
        self._settled: set[str | None] = set()
        self._starting: dict[str | None, tuple[float, Object]] = {}

    def after(self, fleet: Fleet) -> str | None:
        """The fault, for as long as no member has come up since, or has lived much longer than those that ended."""
        now, members = time.monotonic(), {uid_of(member): member for member in fleet.members}
        if fleet.owner and wanted_count(fleet.owner) != self._wanted:
            self._wanted, self._count, self._starting, self._settled = wanted_count(fleet.owner), 0, {}, set(members)
        for uid in members.keys() - self._settled:
            self._starting[uid] = self._starting.get(uid, (now,))[0], members[uid]
        for uid, (born, member) in list(self._starting.items()):
            if is_up(member):
                self._count = 0
            elif uid not in members or has_ended(member) or is_terminating(member):
                self._count, self._longest_life, self.last = (
                    self._count + 1,
                    max(self._longest_life, now - born),
                    member,
                )
            else:
                continue
            self._settled.add(uid)
            del self._starting[uid]
        is_recovering = any(now - born > 2 * self._longest_life + 1 for born, _ in self._starting.values())
        if self._count < _LEAST_CRASHES or is_recovering or self.last is None:
            return None
        cause = start_fault({**self.last, "metadata": {}}) or f"it was {dig(self.last, 'status.phase', 'Pending')}"
        return f"each new {self.last['kind']} ends before it is ready; of the last, {cause}"
