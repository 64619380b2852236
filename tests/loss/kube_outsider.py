"""Somebody with kubectl, who knows nothing of the pipelines. Each act returns something true if it did anything."""

import copy
import json
import uuid
from collections import defaultdict
from itertools import count

from support.standins import CDI, CLAIMS, SETS, VMS, claim, guest

from loss.kube_author import MACHINES, POOL, POOL_TEMPLATE, STORAGE
from loss.kube_objects import (
    FIRMWARE_UUID,
    PODS,
    POOLS,
    SETTINGS,
    STATE_FOR,
    VOLUMES,
    at,
    is_filled,
    mounts,
    notes,
    templates,
    uid,
)

_RESTORE = "restore.kubevirt.io/"
_HELM = "meta.helm.sh/release-name"
_BLANK = {"source": {"blank": {}}, "storage": STORAGE}


class Outsider:
    def __init__(self, world):
        self._world = world
        self._numbers = count(1)
        self._users = []
        self._copies = set()
        self._specs = defaultdict(list)

    def remember(self):
        for obj in (each for plural in (VMS, SETS) for each in self._world.objects[plural].values()):
            if self._specs[uid(obj)][-1:] != [obj["spec"]]:
                self._specs[uid(obj)].append(obj["spec"])

    async def add_pool(self, preservation):
        machine = {"runStrategy": "Always", "template": {"spec": _guest({"dataVolume": {"name": POOL_TEMPLATE}})}}
        machine["dataVolumeTemplates"] = [{"metadata": {"name": POOL_TEMPLATE}, "spec": _BLANK}]
        spec = {"replicas": 2, "selector": {"matchLabels": {"app": POOL}}, **_preserving(preservation)}
        spec["virtualMachineTemplate"] = {"metadata": {"labels": {"app": POOL}}, "spec": machine}
        return await self._world.create(POOLS, {"metadata": {"name": POOL}, "spec": spec})

    async def preserve(self, name):
        """Turn over whether the pool keeps the disks of the members that it scales away."""
        now = at(self._find(name)[1], "spec.scaleInStrategy.proactive.statePreservation")
        return await self._world.patch(
            POOLS, name, {"spec": _preserving("Disabled" if now == "Offline" else "Offline")}
        )

    async def rescale(self, name, replicas):
        plural, obj = self._find(name)
        return obj and await self._world.patch(plural, name, {"spec": {"replicas": replicas}})

    async def switch(self, name):
        vm = self._find(name)[1]
        strategy = "Always" if at(vm, "spec.runStrategy") == "Halted" else "Halted"
        return vm and await self._world.patch(VMS, name, {"spec": {"runStrategy": strategy}})

    async def write(self, name, when):
        vm = self._find(name)[1]
        claims = [self._world.objects[CLAIMS].get(disk) for disk in mounts(vm).values()]
        if can := vm and (at(vm, "status.ready") or when != "if it runs"):
            for each in filter(is_filled, claims):
                await self._world.overwrite(each["spec"]["volumeName"])
        return can

    async def revert(self, name):
        plural, obj = self._find(name)
        earlier = self._specs[uid(obj)][-2:-1] if obj else []
        return earlier and await self._replace_spec(plural, name, earlier[0])

    async def mount(self, disk, how):
        if not is_filled(self._world.objects[CLAIMS].get(disk)):
            return False
        metadata, volume = {"name": f"user-{next(self._numbers)}"}, {"persistentVolumeClaim": {"claimName": disk}}
        if how == "pod":
            plural = PODS
            spec = {"containers": [{"name": "main", "image": "backup"}], "volumes": [{"name": "disk", **volume}]}
        elif how == "clone":
            plural, metadata["annotations"] = VOLUMES, {SETTINGS: json.dumps({"hold_import": True})}
            spec = {"source": {"pvc": {"name": disk, "namespace": self._world.namespace}}, "storage": STORAGE}
        else:
            plural = VMS
            spec = {"runStrategy": "Always" if how == "guest" else "Halted", "template": {"spec": _guest(volume)}}
        self._users.append((plural, metadata["name"]))
        return await self._world.create(plural, {"metadata": metadata, "spec": spec})

    async def unmount(self, disk):
        """The outsider's oldest user goes, whichever disk it has."""
        return self._users and await self._world.delete(*self._users.pop(0))

    async def track(self, name):
        plural, obj = self._find(name)
        if obj:
            await self._world.patch(plural, name, {"metadata": {"annotations": {_HELM: f"r{next(self._numbers)}"}}})
            self._world.ledger.tracked.add(uid(obj))
        return obj

    async def hang(self, name, how):
        """Make a claim that the garbage collector would take along with the object."""
        plural, obj = self._find(name)
        if not obj:
            return False
        manifest = claim(f"cache-{next(self._numbers)}", {_HELM: "cache"} if how == "Helm's" else {}, **STORAGE)
        reference = self._world.reference(plural, obj, controller=how != "not as its controller")
        manifest["metadata"]["ownerReferences"] = [reference]
        made = await self._world.create(CLAIMS, manifest)
        if how == "Helm's":
            self._world.ledger.tracked.add(uid(made))
        return made

    async def export(self, name, new_name):
        """Apply an object's manifest under another name, with its labels and annotations."""
        plural, obj = self._find(name)
        if not obj or uid(obj) in self._copies or self._find(new_name)[1]:
            return False
        kept = {key: text for key, text in notes(obj).items() if key.startswith("vmflow.io/")}
        metadata = {"name": new_name, "labels": at(obj, "metadata.labels", {}), "annotations": kept}
        spec = {key: value for key, value in obj["spec"].items() if key != "volumeName"}
        if new_name in MACHINES:
            spec["runStrategy"] = "Halted"
        made = await self._world.create(plural, {"metadata": metadata, "spec": spec})
        self._copies.add(uid(made))
        return made

    async def plug(self, name, what):
        """As `virtctl addvolume --persist` does, or an edit that adds an interface."""
        if not (vm := self._find(name)[1]):
            return False
        spec = copy.deepcopy(vm["spec"])
        guest, devices = spec["template"]["spec"], spec["template"]["spec"]["domain"]["devices"]
        if what == "disk":
            await self._world.create(VOLUMES, {"metadata": {"name": "extra"}, "spec": _BLANK})
            guest["volumes"].append({"name": "extra", "dataVolume": {"name": "extra", "hotpluggable": True}})
            devices["disks"].append({"name": "extra", "disk": {"bus": "scsi"}})
        else:
            guest["networks"].append({"name": "extra", "multus": {"networkName": "extra"}})
            devices["interfaces"].append({"name": "extra", "bridge": {}})
        return await self._replace_spec(VMS, name, spec)

    async def make(self, name, disk):
        await self._world.create(VOLUMES, {"metadata": {"name": disk}, "spec": _BLANK})
        spec = {"runStrategy": "Always", "template": {"spec": _guest({"dataVolume": {"name": disk}})}}
        return await self._world.create(VMS, {"metadata": {"name": name}, "spec": spec})

    async def remake(self, name):
        """Delete it, and make it anew from its saved manifest, marks and all."""
        plural, obj = self._find(name)
        await self._world.delete(plural, name)
        await self._world.settle()
        metadata = {key: obj["metadata"][key] for key in ("name", "labels", "annotations")}
        return await self._world.create(plural, {"metadata": metadata, "spec": obj["spec"]})

    async def give_state(self, name):
        """What KubeVirt makes for a persistent TPM."""
        vm, manifest = self._find(name)[1], claim(f"persistent-state-for-{name}-x7k2p", {}, **STORAGE)
        manifest["metadata"] |= {"labels": {STATE_FOR: name}, "ownerReferences": [self._world.reference(VMS, vm)]}
        self._world.ledger.firmware[name] = at(vm, FIRMWARE_UUID)
        return await self._world.create(CLAIMS, manifest)

    async def keep_snapshots_in_volumes(self):
        return await self._world.tune(snapshots_need_source=True)

    async def recreate(self, name):
        """Another disk of the same name, with other data."""
        plural, obj = self._find(name)
        if not obj or self._world.objects.users(name):
            return False
        await self._world.delete(plural, name)
        await self._world.settle()
        if not self._find(name)[1]:  # Unless a VM has made it again from its template.
            await self._world.create(VOLUMES, {"metadata": {"name": name}, "spec": _BLANK})
        return True

    async def restore(self, name, how):
        """Leave behind what a VirtualMachineRestore does, from a snapshot of the disks as they are."""
        objects, vm = self._world.objects, self._find(name)[1]
        disks = {entry: self._world.view.disk(disk) for entry, disk in mounts(vm).items()}
        if not disks or not all(disk and disk.data for disk in disks.values()):
            return False
        if any(user["metadata"]["name"] != name for disk in disks.values() for user in objects.users(disk.name)):
            return False
        if how == "in place" and not all(disk.name in objects[VOLUMES] for disk in disks.values()):
            return False
        restore_id = str(uuid.UUID(int=next(self._numbers)))
        halted = {"spec": {"runStrategy": "Halted"}}
        halted["metadata"] = {"annotations": {f"{_RESTORE}lastRestoreUID": f"{name}-{restore_id}"}}
        vm = await self._world.patch(VMS, name, halted)
        await self._world.settle()
        await (self._restore_in_place(vm, disks) if how == "in place" else self._restore_beside(vm, disks, restore_id))
        return True

    async def _restore_in_place(self, vm, disks):
        for disk in disks.values():
            marks = {CDI + "prePopulated": disk.name, f"{_RESTORE}name": vm["metadata"]["name"]}
            volume = await self._world.patch(VOLUMES, disk.name, {"metadata": {"annotations": marks}})
            await self._world.delete(CLAIMS, disk.name)
            await self._world.settle()
            await self._restored_claim(disk.name, disk, self._world.reference(VOLUMES, volume))
            self._world.ledger.restored.add(disk.key)

    async def _restore_beside(self, vm, disks, restore_id):
        """A template's disk is renamed and the old one deleted. One that was only mounted stays, detached."""
        spec, of_vm = copy.deepcopy(vm["spec"]), self._world.reference(VMS, vm)
        by_name = {each["metadata"]["name"]: each for each in spec.get("dataVolumeTemplates", [])}
        for volume in (each for each in spec["template"]["spec"]["volumes"] if each["name"] in disks):
            disk, name = disks[volume["name"]], f"restore-{restore_id}-{volume['name']}"
            volume.pop("dataVolume", None)
            volume.pop("persistentVolumeClaim", None)
            if template := by_name.get(disk.name):
                template["metadata"]["name"], volume["dataVolume"] = name, {"name": name}
                marks = {CDI + "prePopulated": name, f"{_RESTORE}name": of_vm["name"]}
                metadata = {"name": name, "annotations": marks, "ownerReferences": [of_vm]}
                made = await self._world.create(VOLUMES, {"metadata": metadata, "spec": template["spec"]})
                await self._restored_claim(name, disk, self._world.reference(VOLUMES, made))
            else:
                volume["persistentVolumeClaim"] = {"claimName": name}
                made = await self._restored_claim(name, disk, of_vm)
            self._world.ledger.restored.add(uid(made))
        await self._replace_spec(VMS, of_vm["name"], spec)
        for name in templates(vm):
            await self._world.delete(self._find(name)[0], name)

    async def _restored_claim(self, name, disk, owner):
        snapshot = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": disk.data}
        marks = {f"{_RESTORE}name": "undo"} | ({CDI + "populatedFor": name} if owner["kind"] == "DataVolume" else {})
        manifest = claim(name, marks, dataSource=snapshot, **STORAGE)
        manifest["metadata"]["ownerReferences"] = [owner]
        return await self._world.create(CLAIMS, manifest)

    async def _replace_spec(self, plural, name, spec):
        return await self._world.patch(plural, name, [{"op": "replace", "path": "/spec", "value": spec}])

    def _find(self, name):
        """No name is used for two kinds, except by a DataVolume and its claim."""
        objects = self._world.objects
        found = ((plural, objects[plural].get(name)) for plural in (POOLS, SETS, VMS, VOLUMES, CLAIMS))
        return next((pair for pair in found if pair[1]), (None, None))


def _guest(volume):
    return guest(volume, domain={"devices": {"disks": [{"name": "disk0"}]}})


def _preserving(preservation):
    return {"scaleInStrategy": {"proactive": {"statePreservation": preservation}}}
