"""Once a wait has stopped moving, looks at all that serves its objects. Until then it costs no request."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from vmflow.core.waiting import Verdict
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.store import Store
from vmflow.kube.causes.choosing import Cause, Related, best_cause, times_seen
from vmflow.kube.effects.mounts import claims_mounted_by
from vmflow.kube.objects import (
    CLAIMS,
    DATA_VOLUMES,
    EVENTS,
    PODS,
    VMIS,
    VMS,
    Api,
    Object,
    dig,
    name_of,
    namespace_of,
    uid_of,
)

_SERVED_BY = {
    VMS.kind: [VMIS],
    VMIS.kind: [PODS],
    PODS.kind: [PODS, CLAIMS],
    DATA_VOLUMES.kind: [CLAIMS],
    CLAIMS.kind: [CLAIMS, PODS],
}
_TEMPORARY_CLAIMS = ("prime-", "tmp-pvc-")


class Stall:
    def __init__(self, cluster: Cluster, seconds: float, wake: asyncio.Event) -> None:
        self.triggers: dict[tuple[Store, str], None] = {}
        """What it has looked at, for the wait to follow."""
        self._cluster = cluster
        self._seconds = seconds
        self._wake = wake
        self._state: object = None
        self._since = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._seen: set[tuple[str | None, int]] = set()
        self._outlived: set[tuple[str | None, int]] = set()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    async def explain(self, verdict: Verdict, related: Sequence[Related]) -> Verdict:
        if verdict.state not in ("waiting", "fault") or not related:
            return verdict
        now, state = time.monotonic(), (verdict, [each.progress for each in related])
        if state != self._state:
            # Whatever was warned of before this progress has to come again.
            self._state, self._since, self._outlived = state, now, set(self._seen)
        if (left := self._since + self._seconds - now) > 0:
            self.close()
            self._timer = asyncio.get_running_loop().call_later(left + 0.01, self._wake.set)
            return verdict
        causes = [(cause, each.label) for each in related if (cause := await self._cause(each))]
        if not causes:
            return verdict
        cause, label = max(causes, key=lambda found: found[0].is_fault)
        if cause.text.partition(": ")[2] in verdict.reason and cause.text.partition(": ")[2]:
            return replace(verdict, state="fault") if cause.is_fault else verdict
        text = f"{'' if label in verdict.reason else label}{cause.about}{cause.text}"
        if cause.is_fault:
            return Verdict("fault", f"{verdict.reason}; {text}", verdict.progress, has_lasted=self._seconds)
        return replace(verdict, reason=f"{verdict.reason}; last warning: {text}")

    async def _cause(self, related: Related) -> Cause | None:
        family = list(related.objects)
        for obj in family:
            known = set(map(uid_of, family))
            family += {uid_of(each): each for each in await self._serving(obj) if uid_of(each) not in known}.values()
        events = [event for obj in family for event in await self._owned(EVENTS, obj)]
        self._seen |= {_occurrence(event) for event in events}
        current = [each for each in events if each.get("type") == "Normal" or _occurrence(each) not in self._outlived]
        return best_cause(related, family, current)

    async def _serving(self, obj: Object) -> list[Object]:
        names = claims_mounted_by(obj) if obj["kind"] in (PODS.kind, VMIS.kind) else []
        names += [f"{prefix}{uid_of(obj)}" for prefix in _TEMPORARY_CLAIMS if obj["kind"] == CLAIMS.kind]
        # Among thousands of claims, only those are looked at whose names can be told.
        likely = {CLAIMS: names or [name_of(obj)]}
        served_by = _SERVED_BY.get(obj["kind"], [])
        found = [each for api in served_by for each in await self._owned(api, obj, *likely.get(api, ()))]
        for name in names:
            claim = (await self._store(CLAIMS, obj, name, name)).get(name)
            if claim and (obj["kind"] == CLAIMS.kind or dig(claim, "status.phase") != "Bound"):
                found.append(claim)
        return sorted(found, key=name_of)

    async def _owned(self, api: Api, owner: Object, *names: str) -> list[Object]:
        return (await self._store(api, owner, uid_of(owner) or "", *names)).owned_by(uid_of(owner))

    async def _store(self, api: Api, beside: Object, key: str, *names: str) -> Store:
        """Empty if it may not be read."""
        store = self._cluster.store(api, namespace_of(beside))
        self.triggers[store, key] = None
        await store.sync_if_allowed(*names)
        return store


def _occurrence(event: Object) -> tuple[str | None, int]:
    return uid_of(event), times_seen(event)
