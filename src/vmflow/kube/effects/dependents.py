"""One look at what stands around an object: what it owns, and who uses a disk."""

import asyncio
from collections.abc import Container, Sequence

from vmflow.core.effects import User
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.discovery import scalable
from vmflow.kube.api.store import Store
from vmflow.kube.effects.mounts import claims_mounted_by
from vmflow.kube.objects import (
    CLAIMS,
    DATA_VOLUMES,
    PODS,
    RESTORES,
    SNAPSHOTS,
    VM_POOLS,
    VMI_SETS,
    VMIS,
    VMS,
    Api,
    Object,
    annotations_of,
    dig,
    holds,
    is_terminating,
    name_of,
    namespace_of,
    owner_uid,
    uid_of,
)
from vmflow.kube.ownership import ref_for, ref_of

_CLONE_REQUEST = "k8s.io/CloneRequest"

OWNABLE = (VMS, DATA_VOLUMES, CLAIMS)
"""What the garbage collector could take along, and would be missed."""
MOUNTERS = (VMIS, VMS, VMI_SETS, VM_POOLS, PODS)


class Dependents:
    def __init__(self, cluster: Cluster, namespace: str, *, fresh: bool) -> None:
        self.cluster = cluster
        self.namespace = namespace
        self.unseen: set[str] = set()
        """What the login may not read."""
        self._fresh = fresh
        self._stores: dict[tuple[Api, bool], Store] = {}

    async def store(self, api: Api, *, everywhere: bool = False) -> Store:
        """Empty if the kind is not served, or may not be read."""
        if (api, everywhere) not in self._stores:
            served = await scalable(self.cluster, api.kind, None) if api is VM_POOLS else api
            store = self.cluster.store(served, None if everywhere else self.namespace)
            if self._fresh:
                store.distrust()
            if not await store.sync_if_allowed() and store.refusal == 403:
                self.unseen.add(f"{api.kind}s" + " in other namespaces" * everywhere)
            self._stores[api, everywhere] = store
        return self._stores[api, everywhere]

    async def current(self, obj: Object) -> Object:
        """The very same object as it is now."""
        api = next((api for api in (*OWNABLE, VMI_SETS) if api.kind == obj["kind"]), None)
        found = (await self.store(api)).get(name_of(obj)) if api else None
        return found if found and uid_of(found) == uid_of(obj) else obj

    async def going_with(self, doomed: Sequence[Object], sparing: Container[str | None] = ()) -> list[Object]:
        """These, and all that the garbage collector would then take: whatever has no other owner left."""
        found = {uid_of(obj): obj for obj in doomed}
        stores = await asyncio.gather(*(self.store(api, everywhere=not self.namespace) for api in OWNABLE))
        queue = list(found)
        for uid in queue:
            for obj in (obj for store in stores for obj in store.under(_owner_uids, uid or "")):
                # Another owner may be long gone, so only a controller that stays is trusted to hold on to it.
                is_held = owner_uid(obj) is not None and owner_uid(obj) not in found
                if uid_of(obj) not in found and uid_of(obj) not in sparing and not is_held and not is_terminating(obj):
                    found[uid_of(obj)] = obj
                    queue.append(uid_of(obj))
        return list(found.values())

    async def users_of(self, disk: str, going: Container[str | None]) -> list[User]:
        """`going` are the UIDs of what the same write removes. Neither they nor their guests and pods count."""
        stores = await asyncio.gather(*map(self.store, (*MOUNTERS, DATA_VOLUMES, CLAIMS)))
        mounters = [obj for store in stores[: len(MOUNTERS)] for obj in store.under(claims_mounted_by, disk)]
        guests = {uid_of(obj) for obj in mounters if obj["kind"] == VMIS.kind}
        # The pod that attaches a hot-plugged disk belongs to the guest's own pod.
        guests |= {uid_of(pod) for uid in guests for pod in stores[MOUNTERS.index(PODS)].owned_by(uid)}
        users = [
            self._user(obj)
            for obj in mounters
            # A guest's own pod says no more than the guest.
            if uid_of(obj) not in going and owner_uid(obj) not in going and owner_uid(obj) not in guests
        ]
        clones = [
            clone
            for store in (*stores[len(MOUNTERS) :], await self.store(DATA_VOLUMES, everywhere=True))
            for clone in store.under(_being_cloned_from, f"{self.namespace}/{disk}")
            if uid_of(clone) not in going
        ]
        return users + [User(f"the unfinished clone {ref_of(each)}", ref_of(each), "active") for each in clones]

    async def restores_from(self, snapshot: Object) -> list[User]:
        """The unfinished ones. They may have deleted the claims that only this snapshot can bring back."""
        return [
            User(f"the unfinished restore {name_of(each)}", None, "active")
            for each in (await self.store(RESTORES)).objects.values()
            if dig(each, "spec.virtualMachineSnapshotName") == name_of(snapshot) and snapshot["kind"] == SNAPSHOTS.kind
            if not (dig(each, "status.complete") or holds(each, "Failure"))
        ]

    def _user(self, obj: Object) -> User:
        owners = (owner for owner in dig(obj, "metadata.ownerReferences", []) if owner.get("controller"))
        owner = next(owners, {"kind": obj["kind"], "name": name_of(obj), "uid": uid_of(obj)})
        noun = {VMIS.kind: "guest", PODS.kind: "pod"}.get(obj["kind"])
        is_leaving = is_terminating(obj) or self._has_gone(owner)
        return User(
            f"the {noun or obj['kind']} {name_of(obj)}",
            ref_for(owner["kind"], namespace_of(obj), owner["name"]),
            "leaving" if is_leaving else "active" if noun else "dormant",
        )

    def _has_gone(self, owner: Object) -> bool:
        """Then the garbage collector is about to take what it owned."""
        store = next((self._stores[api, False] for api in MOUNTERS if api.kind == owner["kind"]), None)
        found = store.get(owner["name"]) if store else None
        return bool(store and not store.refusal) and (uid_of(found) != owner["uid"] or is_terminating(found))


def _owner_uids(obj: Object) -> list[str]:
    return [owner["uid"] for owner in dig(obj, "metadata.ownerReferences", [])]


def _being_cloned_from(disk: Object) -> list[str]:
    """The claim that an unfinished clone reads, as `namespace/name`."""
    if is_terminating(disk):
        return []
    if disk["kind"] == DATA_VOLUMES.kind:
        source = dig(disk, "spec.source.pvc") if dig(disk, "status.phase") != "Succeeded" else None
        return [f"{source.get('namespace') or namespace_of(disk)}/{source.get('name')}"] if source else []
    notes, source = annotations_of(disk), dig(disk, "spec.dataSource", {})
    if source.get("kind") == CLAIMS.kind and dig(disk, "status.phase") != "Bound":
        return [f"{namespace_of(disk)}/{source['name']}"]
    is_done = notes.get("k8s.io/CloneOf") == "true" or notes.get("cdi.kubevirt.io/clonePhase") == "Succeeded"
    return [notes[_CLONE_REQUEST]] if _CLONE_REQUEST in notes and not is_done else []
