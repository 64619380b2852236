"""The objects of one namespace at one moment: whether the controllers are done with them, and what they amount to."""

import re
from functools import partial

from support.snapshots import RESTORES, SNAPSHOTS
from support.standins import CDI, CLAIMS, SETS, VMIS, VMS

from loss.things import Thing

VOLUMES, POOLS, PODS, SECRETS = "datavolumes", "virtualmachinepools", "pods", "secrets"
PLURALS = (RESTORES, SNAPSHOTS, POOLS, SETS, VMS, VMIS, PODS, VOLUMES, CLAIMS, SECRETS)
STATE_FOR, FIRMWARE_UUID = "persistent-state-for", "spec.template.spec.domain.firmware.uuid"
_SPARE = re.compile(r"(.+)-(spare|restored)-[0-9a-f]{6}")
SETTINGS = "sandbox.vmflow.io/settings"
_CLONE_REQUEST = "k8s.io/CloneRequest"


def at(obj, path, default=None):
    for key in path.split("."):
        obj = (obj or {}).get(key)
    return default if obj is None else obj


def uid(obj):
    return obj["metadata"]["uid"]


def owner(obj):
    return next((each["uid"] for each in at(obj, "metadata.ownerReferences", [])), None)


def notes(obj):
    return at(obj, "metadata.annotations", {})


def mounts(obj):
    """For each entry of a pod, a guest or a template, the claim or the Secret that it names."""
    volumes = at(obj, "spec.template.spec.volumes") or at(obj, "spec.volumes", [])
    paths = ("dataVolume.name", "persistentVolumeClaim.claimName", "cloudInitNoCloud.secretRef.name")
    claims = {each["name"]: next(filter(None, (at(each, path) for path in paths)), None) for each in volumes}
    return {entry: claim for entry, claim in claims.items() if claim}


def templates(vm):
    return tuple(each["metadata"]["name"] for each in at(vm, "spec.dataVolumeTemplates", []))


def is_filled(claim):
    asks_cdi = notes(claim).keys() & {CDI + "import.source", CDI + "import.endpoint", _CLONE_REQUEST}
    is_done = not asks_cdi or notes(claim).get(CDI + "pod.phase") == "Succeeded"
    return _phase(claim) == "Bound" and is_done and not _is_going(claim)


class Objects(dict):
    """For each plural, the objects by name."""

    snapshots_need_source = False

    def mark(self):
        """Changes whenever any object does."""
        return (True, *(at(obj, "metadata.resourceVersion") for objects in self.values() for obj in objects.values()))

    def users(self, claim):
        return [each for plural in (PODS, VMIS) for each in self[plural].values() if claim in mounts(each).values()]

    def unrest(self):
        """What a controller has yet to do. It goes by the objects and never by the clock."""
        present = {uid(obj) for objects in self.values() for obj in objects.values()}
        is_done = {CLAIMS: self._claim_is_done, VOLUMES: self._volume_is_done, VMS: self._vm_is_done}
        is_done |= dict.fromkeys((VMIS, PODS), self._user_is_done) | dict.fromkeys((SETS, POOLS), self._has_its_count)
        is_done |= dict.fromkeys((SNAPSHOTS, RESTORES), self._is_over_or_stuck)
        is_done[SECRETS] = lambda *_: True
        if any(map(self._can_never_bind, self[CLAIMS].values())):
            is_done |= dict.fromkeys((RESTORES, VMS, VOLUMES, VMIS), is_done[SECRETS])
        for plural, objects in self.items():
            for name, obj in objects.items():
                if _is_going(obj):
                    if not (plural == CLAIMS and any(name in mounts(pod).values() for pod in self[PODS].values())):
                        yield f"{plural}/{name} is being deleted"
                elif owner(obj) not in (None, *present) or not is_done[plural](name, obj):
                    yield f"{plural}/{name} is on its way: {obj.get('status')}"

    def things(self, data):
        """`data` has the identity for the name of each volume."""
        for name in sorted(self[VOLUMES].keys() | self[CLAIMS].keys()):
            claim = self[CLAIMS].get(name)
            main = self[VOLUMES].get(name) or claim
            disk = partial(Thing, "disk", name, uid(main), owner(main), stands_for=_stands_for(name))
            if is_filled(claim):
                yield disk(data[claim["spec"]["volumeName"]])
            elif not _is_going(main):
                source = at(main, "spec.source.pvc.name") or _cloned_from(claim)
                yield disk(mounts={"source": source} if source else {})
        for name, vm in self[VMS].items():
            first = next((each["name"] for each in at(vm, "spec.template.spec.domain.devices.disks", [])), None)
            yield Thing(
                "VM",
                name,
                uid(vm),
                owner(vm),
                mounts=mounts(vm),
                networks=frozenset(each["name"] for each in at(vm, "spec.template.spec.networks", [])),
                shape=at(vm, "spec.template.spec.domain.resources"),
                boot_entry=first,
                templates=templates(vm),
                is_running=_phase(self[VMIS].get(name)) == "Running",
            )
        yield from (Thing("Secret", name, uid(each)) for name, each in self[SECRETS].items())
        for plural, kind in ((VMIS, "guest"), (PODS, "pod"), (SETS, "set"), (POOLS, "pool")):
            for name, obj in self[plural].items():
                shown = f"in {name}" if plural == VMIS else name
                yield Thing(kind, shown, uid(obj), owner(obj), mounts=mounts(obj), is_running=_phase(obj) == "Running")

    def lost_state(self, firmware):
        """The VMs that would not find the TPM state that is kept for them."""
        kept = {at(each, "metadata.labels", {}).get(STATE_FOR) for each in self[CLAIMS].values()}
        return [name for name, vm in self[VMS].items() if name in kept and at(vm, FIRMWARE_UUID) != firmware[name]]

    def _can_never_bind(self, claim):
        is_from_snapshot = at(claim, "spec.dataSource.kind") == "VolumeSnapshot"
        is_in_place = not _stands_for(claim["metadata"]["name"])
        return self.snapshots_need_source and is_from_snapshot and is_in_place and not _is_going(claim)

    def _claim_is_done(self, name, claim):
        if _phase(claim) != "Bound":
            return self._can_never_bind(claim)
        # No importer's Secret is ever made, and settings on a disk only ever hold it back.
        if is_filled(claim) or notes(claim).keys() & {CDI + "import.secretName", SETTINGS}:
            return True
        source = _cloned_from(claim)
        if not source or CDI + "condition.source.running" in notes(claim):
            return False
        return not is_filled(self[CLAIMS].get(source)) or any(_phase(each) == "Running" for each in self.users(source))

    def _volume_is_done(self, name, volume):
        claim, source = self[CLAIMS].get(name), at(volume, "spec.source.pvc.name")
        if claim is None:
            return CDI + "prePopulated" in notes(volume) or (source and source not in self[CLAIMS])
        return _is_going(claim) or (_phase(volume) == "Succeeded") == is_filled(claim)

    def _vm_is_done(self, name, vm):
        guest, requests = self[VMIS].get(name), at(vm, "status.stateChangeRequests", [])
        if not all(each in self[VOLUMES] or each in self[CLAIMS] for each in templates(vm)):
            return False
        if vm.get("status", {}).keys() & {"snapshotInProgress", "restoreInProgress"}:
            return False
        if not vm.get("status") or at(vm, "status.created", False) != bool(guest):
            return False
        if vm["spec"]["runStrategy"] == "Halted":
            return guest is None and not requests
        if guest is None:  # A request to start waits for the disks too.
            return requests in ([], [{"action": "Start"}]) and any(map(self._is_being_filled, templates(vm)))
        is_seen = not requests and at(vm, "status.desiredGeneration") == vm["metadata"]["generation"]
        return is_seen and at(vm, "status.ready", False) == (_phase(guest) == "Running")

    def _user_is_done(self, name, user):
        disks = (each for each in mounts(user).values() if each not in self[SECRETS])
        lacks_disk = any(each not in self[CLAIMS] or self._is_being_filled(each) for each in disks)
        return _phase(user) == "Running" or (lacks_disk and _phase(user) == "Pending")

    def _is_over_or_stuck(self, name, obj):
        is_at_work = not any(each["type"] == "Progressing" and each["status"] == "False" for each in _conditions(obj))
        return not is_at_work and (_phase(obj) != "Succeeded" or at(obj, "status.readyToUse"))

    def _has_its_count(self, name, obj):
        members = [each for plural in (VMS, VMIS) for each in self[plural].values() if owner(each) == uid(obj)]
        return len(members) == obj["spec"]["replicas"] == at(obj, "status.replicas", 0)

    def _is_being_filled(self, name):
        return name in self[VOLUMES] and _phase(self[VOLUMES][name]) != "Succeeded"


def _stands_for(name):
    return (found := _SPARE.fullmatch(name)) and found[1]


def _phase(obj):
    return at(obj, "status.phase")


def _conditions(obj):
    return at(obj, "status.conditions", [])


def _is_going(obj):
    return bool(at(obj, "metadata.deletionTimestamp"))


def _cloned_from(claim):
    return notes(claim).get(_CLONE_REQUEST, "").rpartition("/")[2]
