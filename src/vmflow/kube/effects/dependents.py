"""One look at what stands around an object: what it owns, whose it is, and who needs it."""

import asyncio
from collections.abc import Collection, Container, Sequence

from vmflow.core.effects import Ownership, User
from vmflow.core.errors import PlatformError
from vmflow.core.marks import RESTORING
from vmflow.core.refs import Ref
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.discovery import scalable, served
from vmflow.kube.api.store import Store
from vmflow.kube.effects.mounts import (
    claims_mounted_by,
    has_guests,
    is_about_to_start,
    snapshot_being_restored,
    state_holder,
    writable_disks,
)
from vmflow.kube.objects import (
    CLAIMS,
    CONFIG_MAPS,
    DATA_VOLUMES,
    MIGRATIONS,
    NETWORKS,
    PODS,
    RESTORES,
    SECRETS,
    SNAPSHOT_CONTENTS,
    SNAPSHOTS,
    VM_POOLS,
    VMI_SETS,
    VMIS,
    VMS,
    Api,
    Object,
    annotations_of,
    dig,
    has_ended,
    holds,
    is_terminating,
    name_of,
    namespace_of,
    owner_uid,
    uid_of,
)
from vmflow.kube.ownership import ownership_of, ref_for, ref_of
from vmflow.kube.references import uses_in

_CLONE_REQUEST = "k8s.io/CloneRequest"

OWNABLE = (VMS, DATA_VOLUMES, CLAIMS)
"""What the garbage collector could take along, and would be missed."""
MOUNTERS = (VMIS, VMS, VMI_SETS, VM_POOLS, PODS)
PARTS = {ref_for(api.kind, "", "", api.version).type for api in (SECRETS, CONFIG_MAPS, NETWORKS)}
"""The types of what guests need beside disks."""
_LISTED = {api.kind for api in OWNABLE}
_OWN_NO_STRANGERS = {api.kind for api in (DATA_VOLUMES, CLAIMS, SNAPSHOTS, RESTORES)}
_OF_KUBEVIRT = _OWN_NO_STRANGERS | {api.kind for api in (VMS, VMI_SETS, VM_POOLS, MIGRATIONS)}


class Dependents:
    def __init__(self, cluster: Cluster, namespace: str, *, fresh: bool) -> None:
        self.cluster = cluster
        self.namespace = namespace
        self.unseen: set[str] = set()
        """What the login may not read."""
        self.is_fresh = fresh
        self._stores: dict[tuple[Api, bool], Store] = {}
        self._owners: dict[str, Object | None] = {}

    async def store(self, api: Api, *, everywhere: bool = False) -> Store:
        """Empty if the kind is not served, or may not be read."""
        if (api, everywhere) not in self._stores:
            served = await scalable(self.cluster, api.kind, None) if api is VM_POOLS else api
            store = self.cluster.store(served, None if everywhere else self.namespace)
            # A clone into another namespace also shows here, by the pod that reads its source.
            is_needed = not (everywhere and self.namespace)
            if self.is_fresh or (is_needed and store.refusal == 403):
                store.distrust()
            if not await store.sync_if_allowed() and store.refusal == 403 and is_needed:
                self.unseen.add(f"{api.kind}s")
            self._stores[api, everywhere] = store
        return self._stores[api, everywhere]

    async def current(self, obj: Object) -> Object:
        """The very same object as it is now."""
        api = next((api for api in (*OWNABLE, VMI_SETS) if api.kind == obj["kind"]), None)
        found = (await self.store(api)).get(name_of(obj)) if api else None
        return found if found and uid_of(found) == uid_of(obj) else obj

    async def disk(self, name: str) -> list[Object]:
        """Its DataVolume and its claim, as far as they exist."""
        return [part for api in (DATA_VOLUMES, CLAIMS) if (part := (await self.store(api)).get(name))]

    async def ownership(self, obj: Object, pipeline: str | None, going: Collection[str | None] = ()) -> Ownership:
        """What goes with an owner is that owner's. A disk is also ours if what controls it is, however far up."""
        references = dig(obj, "metadata.ownerReferences", [])
        beneath = {*going}
        if ref_of(obj).type == "disk":
            above, chain = obj, []
            while (reference := _controller(above)) and reference["uid"] not in chain:
                chain.append(reference["uid"])
                if chain[-1] in going or (owner := await self._owner(reference, must_see=False)) is None:
                    break
                if ownership_of(above := owner, pipeline).is_ours:
                    beneath.add(chain[0])
                    break
        found = ownership_of(obj, pipeline, beneath)
        is_inherited = found.manager is None and any(each["uid"] in beneath for each in references)
        return found._replace(is_ours=True) if is_inherited else found

    async def manager_of_controller(self, obj: Object, pipeline: str | None) -> str | None:
        reference = _controller(obj)
        owner = await self._owner(reference, must_see=False) if reference else None
        return ownership_of(owner, pipeline).manager if owner else None

    async def going_with(self, doomed: Sequence[Object], sparing: Container[str | None] = ()) -> list[Object]:
        """These, and all that the garbage collector would then take: whatever has no other owner left."""
        found = {uid_of(obj): obj for obj in doomed}
        stores = await asyncio.gather(*(self.store(api, everywhere=not self.namespace) for api in OWNABLE))
        between = await self._owners_between(doomed, stores)
        queue = list(found)
        for uid in queue:
            owned = [obj for store in stores for obj in store.under(_owner_uids, uid or "")]
            for obj in (*owned, *(each for each in between if uid in _owner_uids(each))):
                # Another owner may be long gone, so only a controller that stays is trusted to hold on to it.
                is_held = owner_uid(obj) is not None and owner_uid(obj) not in found
                if uid_of(obj) not in found and uid_of(obj) not in sparing and not is_held and not is_terminating(obj):
                    found[uid_of(obj)] = obj
                    queue.append(uid_of(obj))
        return list(found.values())

    async def _owners_between(self, doomed: Sequence[Object], stores: Sequence[Store]) -> list[Object]:
        """The objects of other kinds that stand above any disk or VM, such as an operator's StatefulSet."""
        kinds = {obj["kind"] for obj in doomed}
        if kinds <= _OWN_NO_STRANGERS:
            return []
        below = [obj for store in stores for obj in store.under(_has_strange_owner, "yes")]
        seen, found = {*map(uid_of, doomed)}, []
        for obj in below:
            for reference in dig(obj, "metadata.ownerReferences", []):
                if reference["uid"] in seen or reference["kind"] in _LISTED:
                    continue
                seen.add(reference["uid"])
                # KubeVirt makes nothing of a stranger's kind for its own objects, so that may stay unread.
                if owner := await self._owner(
                    reference, must_see=not kinds <= _OF_KUBEVIRT, namespace=namespace_of(obj)
                ):
                    below.append(owner)
                    found.append(owner)
        return found

    async def _owner(self, reference: Object, *, must_see: bool, namespace: str | None = None) -> Object | None:
        if (uid := reference["uid"]) not in self._owners:
            api, owner = next((api for api in OWNABLE if api.kind == reference["kind"]), None), None
            if api and self.namespace:
                owner = (await self.store(api)).get(reference["name"])
            elif api := await served(self.cluster, reference["apiVersion"], reference["kind"]):
                try:
                    owner = await self.cluster.read(api.path(namespace or self.namespace, reference["name"]))
                except PlatformError as error:
                    if error.status != 403:
                        raise
                    self.unseen |= {f"{api.kind}s"} if must_see else set()
            self._owners[uid] = owner if uid_of(owner) == uid else None
        return self._owners[uid]

    async def users_of(self, disk: str, going: Container[str | None]) -> list[User]:
        """`going` are the UIDs of what the same write removes. Neither they nor their guests and pods count."""
        stores = await asyncio.gather(*map(self.store, (*MOUNTERS, DATA_VOLUMES, CLAIMS)))
        mounters = [obj for store in stores[: len(MOUNTERS)] for obj in store.under(claims_mounted_by, disk)]
        for name in state_holder(stores[-1].get(disk) or {}):
            mounters += [obj for api in (VMIS, VMS) if (obj := self._stores[api, False].get(name))]
        users = self._users(mounters, going)
        clones = [
            clone
            for store in (*stores[len(MOUNTERS) :], await self.store(DATA_VOLUMES, everywhere=True))
            for clone in store.under(_being_cloned_from, f"{self.namespace}/{disk}")
            if uid_of(clone) not in going
        ]
        return users + [User(f"the unfinished clone {ref_of(each)}", ref_of(each), "active") for each in clones]

    async def users_of_part(self, ref: Ref, going: Container[str | None]) -> list[User]:
        """Of a Secret, a ConfigMap or a network, without which a guest could not start, move or be restored."""
        stores = await asyncio.gather(*map(self.store, (*MOUNTERS, DATA_VOLUMES, CLAIMS, SNAPSHOT_CONTENTS)))
        *others, contents = [store.under(_parts_needed_by, f"{ref.type} {ref}") for store in stores]
        snapshots = (dig(each, "spec.virtualMachineSnapshotName", name_of(each)) for each in contents)
        return self._users([obj for objects in others for obj in objects], going) + [
            User(f"the snapshot {name}", ref_for(SNAPSHOTS.kind, self.namespace, name), "dormant") for name in snapshots
        ]

    async def writers_of(self, disk: str, asking: Ref) -> list[User]:
        """The other VMs whose guests write to the disk, or are about to."""
        users = [
            self._user(obj)._replace(state="leaving" if is_terminating(obj) else "active")
            for api in (VMIS, VMS)
            for obj in (await self.store(api)).under(writable_disks, disk)
            if (not has_ended(obj) if api is VMIS else has_guests(obj) or is_about_to_start(obj))
        ]
        return [user for user in users if user.ref != asking]

    def _users(self, objects: list[Object], going: Container[str | None]) -> list[User]:
        """A guest's own pods say no more than the guest. The one that attaches a disk belongs to the guest's first."""
        known = {uid_of(obj) for obj in objects if obj["kind"] == VMIS.kind}
        guests = self._stores[VMIS, False].objects.values()
        known |= {uid_of(each) for each in guests if owner_uid(each) in going} if objects else set()
        known |= {uid_of(pod) for uid in known for pod in self._stores[PODS, False].owned_by(uid)}
        return [
            self._user(obj)
            for obj in objects
            if uid_of(obj) not in going and owner_uid(obj) not in going and owner_uid(obj) not in known
        ]

    async def restores_from(self, snapshot: Object) -> list[User]:
        """The unfinished ones. They may have stopped the VM, or deleted claims that only this snapshot brings back."""
        vm = (await self.store(VMS)).get(dig(snapshot, "spec.source.name", ""))
        if vm and snapshot["kind"] == SNAPSHOTS.kind and snapshot_being_restored(vm) == name_of(snapshot):
            return [User(f"the unfinished restore of the VM {name_of(vm)}", None, "active")]
        return [
            User(f"the unfinished restore {name_of(each)}", None, "active")
            for each in (await self.store(RESTORES)).objects.values()
            if dig(each, "spec.virtualMachineSnapshotName") == name_of(snapshot) and snapshot["kind"] == SNAPSHOTS.kind
            if not (dig(each, "status.complete") or holds(each, "Failure"))
        ]

    def _user(self, obj: Object) -> User:
        owner = _controller(obj) or {"kind": obj["kind"], "name": name_of(obj), "uid": uid_of(obj)}
        noun = {VMIS.kind: "guest", PODS.kind: "pod"}.get(obj["kind"])
        is_leaving = is_terminating(obj) or self._has_gone(owner)
        is_at_work = RESTORING in annotations_of(obj) or any(
            dig(obj, f"status.{work}InProgress") for work in ("snapshot", "restore")
        )
        return User(
            f"the {noun or obj['kind']} {name_of(obj)}",
            ref_for(owner["kind"], namespace_of(obj), owner["name"]),
            "leaving" if is_leaving else "active" if noun or is_at_work else "dormant",
        )

    def _has_gone(self, owner: Object) -> bool:
        """Then the garbage collector is about to take what it owned."""
        store = next((self._stores.get((api, False)) for api in MOUNTERS if api.kind == owner["kind"]), None)
        found = store.get(owner["name"]) if store else None
        return bool(store and not store.refusal) and (uid_of(found) != owner["uid"] or is_terminating(found))


def _controller(obj: Object) -> Object | None:
    return next((each for each in dig(obj, "metadata.ownerReferences", []) if each.get("controller")), None)


def _has_strange_owner(obj: Object) -> list[str]:
    return ["yes"] * any(each["kind"] not in _LISTED for each in dig(obj, "metadata.ownerReferences", []))


def _parts_needed_by(obj: Object) -> list[str]:
    notes = annotations_of(obj)
    is_over = has_ended(obj) or notes.get("cdi.kubevirt.io/storage.pod.phase") == "Succeeded"
    # A VM's templates are read only for a disk that is missing, and then the DataVolume itself tells.
    spec = dig(obj, "spec.source.virtualMachine.spec") or obj.get("spec") or {}
    needs = [{key: value for key, value in spec.items() if key != "dataVolumeTemplates"}, notes]
    refs = (use.ref for each in needs for use in uses_in(each, namespace_of(obj)))
    return [] if is_over else [f"{ref.type} {ref}" for ref in refs if ref.type in PARTS]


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
