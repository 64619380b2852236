"""Finds the members of a workload: from the shared watches, and afresh to confirm."""

from collections.abc import Callable

from vmflow.core.waiting import Verdict, fault
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.store import EVERYTHING, Store
from vmflow.kube.causes.choosing import Related
from vmflow.kube.kinds.guest.prerequisites import unmountable
from vmflow.kube.kinds.workload.crashes import Crashes
from vmflow.kube.kinds.workload.status import Fleet, related_member
from vmflow.kube.objects import (
    DEPLOYMENTS,
    EVENTS,
    PODS,
    REPLICA_SETS,
    STATEFUL_SETS,
    VM_POOLS,
    VMI_SETS,
    VMIS,
    VMS,
    Api,
    Object,
    dig,
    is_up,
    name_of,
    owner_uid,
    uid_of,
)

_MEMBERS = {VMI_SETS.kind: VMIS, VM_POOLS.kind: VMS}
_MOST_SUSPECTS = 5


class FleetView:
    def __init__(self, cluster: Cluster, api: Api, owner: Object) -> None:
        self._cluster = cluster
        self._api = api
        self._namespace, self._name, self._uid = owner["metadata"]["namespace"], name_of(owner), uid_of(owner)
        self._member_api = _MEMBERS.get(api.kind, PODS)
        self._members = cluster.store(self._member_api, self._namespace)
        self._events = cluster.store(EVENTS, self._namespace, f"involvedObject.kind={STATEFUL_SETS.kind}")
        self._crashes = Crashes()
        self.fleet = Fleet(owner)
        """As last seen."""

    @property
    def triggers(self) -> list[tuple[Store, str | None]]:
        members = (self._members, EVERYTHING if self._api.kind == DEPLOYMENTS.kind else self._uid)
        return [(self._cluster.store(self._api, self._namespace), self._name), members, (self._events, self._uid)]

    def related(self) -> list[Related]:
        unready = sorted((member for member in self.fleet.members if not is_up(member)), key=name_of)
        members = [*filter(None, [self._crashes.last]), *unready[:_MOST_SUSPECTS]]
        return [related_member(member) for member in members]

    async def look(self) -> Fleet:
        owner = await self._cluster.cached(self._api, self._namespace, self._name)
        await self._members.sync()
        members = [member for uid in await self._owner_uids() for member in self._members.owned_by(uid)]
        has_events = self._api.kind == STATEFUL_SETS.kind and await self._events.sync_if_allowed()
        events = self._events.owned_by(self._uid) if has_events else []
        self.fleet = Fleet(owner if uid_of(owner) == self._uid else None, members, events)
        return self.fleet

    async def verdict(self, judge: Callable[[Fleet], Verdict]) -> Verdict:
        """The owner's watch and the members' are not ordered against each other, so good news is read again."""
        verdict = judge(await self.look())
        if (crash := self._crashes.after(self.fleet)) and verdict.state in ("waiting", "fault"):
            return fault(f"{len(self.fleet.ready)} ready: {crash}")
        if verdict.state == "waiting" and self._member_api is VMIS:
            stuck = await unmountable(self._cluster, self.fleet.members)
            return fault(f"{verdict.reason}: {stuck.reason}") if stuck else verdict
        if not verdict.ready:
            return verdict
        owner = await self._cluster.fresh(self._api, self._namespace, self._name)
        candidates = await self._cluster.select(self._member_api, self._namespace, _selector_text(owner))
        uids = await self._owner_uids()
        members = [member for member in candidates if owner_uid(member) in uids]
        self.fleet = Fleet(owner if uid_of(owner) == self._uid else None, members)
        return judge(self.fleet)

    async def _owner_uids(self) -> list[str | None]:
        if self._api.kind != DEPLOYMENTS.kind:
            return [self._uid]
        replica_sets = self._cluster.store(REPLICA_SETS, self._namespace)
        await replica_sets.sync()
        return [uid_of(replica_set) for replica_set in replica_sets.owned_by(self._uid)]


def _selector_text(owner: Object | None) -> str:
    """Only to shorten the list: it is the owner's UID that decides."""
    selector = dig(owner, "spec.selector", {})
    labels = selector.get("matchLabels", selector)
    return ",".join(f"{key}={value}" for key, value in labels.items() if isinstance(value, str))
