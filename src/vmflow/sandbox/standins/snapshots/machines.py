"""KubeVirt's VirtualMachineSnapshot controller. Its conditions carry their text in `reason`."""

import copy
import re

from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.guests.machines import booted_from
from vmflow.sandbox.standins.objects import (
    Json,
    claim_names,
    condition,
    condition_of,
    dig,
    has_ended,
    is_terminating,
    key_of,
    owner_reference,
    phase_of,
    stamped,
    timestamp,
    uid_of,
    without_empty,
)
from vmflow.sandbox.standins.snapshots.driver import disk_of, snapshot_support

_FINALIZER = "snapshot.kubevirt.io/vmsnapshot-protection"
_SECONDS = {"h": 3600, "m": 60, "s": 1}


def content_name(snapshot: Json) -> str:
    return f"vmsnapshot-content-{uid_of(snapshot)}"


def _deadline(snapshot: Json) -> float:
    parts = re.findall(r"([\d.]+)([hms])", snapshot["spec"].get("failureDeadline", "5m"))
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


class Snapshots(Controller):
    async def reconcile(self, snapshot: Json) -> None:
        namespace = key_of(snapshot)[0]
        vm = self.cluster.machines.get(namespace, snapshot["spec"]["source"]["name"])
        content = self.cluster.snapshot_contents.get(namespace, content_name(snapshot))
        if is_terminating(snapshot) or phase_of(snapshot) == "Failed":
            await self._unlock(snapshot, vm)
            if content:
                await self._remove(content)
            if is_terminating(snapshot):
                await self.store.remove_finalizer(snapshot, _FINALIZER)
            return
        if _FINALIZER not in snapshot["metadata"].get("finalizers", []):
            snapshot = await self.store.patch(snapshot, {"metadata": {"finalizers": [_FINALIZER]}})
        status = {"phase": "InProgress", "readyToUse": False, **snapshot.get("status", {})}
        if vm and "sourceUID" not in status:
            status["sourceUID"] = uid_of(vm)
        if status["phase"] != "Succeeded" and self.waited(snapshot, "deadline", _deadline(snapshot)):
            reason = "In error state" if "error" in status else "Operation failed"
            await self._report(snapshot, status | {"phase": "Failed"}, reason, "snapshot deadline exceeded")
        elif content:
            await self._follow(snapshot, status, vm, content)
        elif vm is None:
            await self._report(snapshot, status, "Source does not exist")
        elif obstacle := self._obstacle(snapshot, vm):
            await self._report(snapshot, status, f"Source not locked {obstacle}")
        else:
            lock = {"status": {"snapshotInProgress": key_of(snapshot)[1]}}
            await self._make_content(snapshot, await self.cluster.machines.patch(vm, lock, "status"))

    def _obstacle(self, snapshot: Json, vm: Json) -> str:
        namespace, name = key_of(vm)
        if (other := dig(vm, "status", "snapshotInProgress")) not in (None, key_of(snapshot)[1]):
            return f'snapshot "{other}" in progress'
        for disk in claim_names(vm["spec"]["template"]["spec"]):
            claim, volume = (store.get(namespace, disk) for store in (self.cluster.claims, self.cluster.data_volumes))
            troubles = {
                "doesnt exist": claim is None,
                "is being deleted": claim and is_terminating(claim),
                "not bound": phase_of(claim) != "Bound",
                "not populated": volume and phase_of(volume) != "Succeeded",
            }
            if trouble := next((text for text, holds in troubles.items() if holds), None):
                return f"source {namespace}/{name} volume {trouble}: {disk}"
            pods = [pod for pod in self.cluster.pods.under("claim", namespace, disk) if not has_ended(pod)]
            if pods and not self.cluster.instances.get(namespace, name):
                return f"source is offline but {len(pods)} pods using PVCs [{disk}]"
        return ""

    async def _make_content(self, snapshot: Json, vm: Json) -> None:
        namespace, spec = key_of(vm)[0], vm["spec"]
        if vmi := self.cluster.instances.get(*key_of(vm)):
            spec = _with_present_disks(booted_from(vmi), spec)
        supported = {each["name"] for each in snapshot_support(self.cluster, vm) if each["enabled"]}
        backups = [
            {
                "volumeName": volume["name"],
                "persistentVolumeClaim": {"metadata": _kept_metadata(claim), "spec": claim["spec"]},
                "volumeSnapshotName": f"vmsnapshot-{uid_of(snapshot)}-volume-{volume['name']}",
            }
            for volume in spec["template"]["spec"].get("volumes", [])
            if volume["name"] in supported and (claim := self.cluster.claims.get(namespace, disk_of(volume) or ""))
        ]
        source = {"virtualMachine": {"metadata": _kept_metadata(vm), "spec": spec}}
        fields = {"source": source, "virtualMachineSnapshotName": key_of(snapshot)[1], "volumeBackups": backups}
        metadata = {"namespace": namespace, "name": content_name(snapshot)}
        await self.cluster.snapshot_contents.create({"metadata": metadata, "spec": without_empty(fields)})

    async def _follow(self, snapshot: Json, status: Json, vm: Json | None, content: Json) -> None:
        namespace, backups = key_of(snapshot)[0], content["spec"].get("volumeBackups", [])
        parts = {}
        for backup in backups:
            name = backup["volumeSnapshotName"]
            parts[name] = self.cluster.volume_snapshots.get(namespace, name)
            if parts[name] is None and status["phase"] != "Succeeded":
                metadata = {"namespace": namespace, "name": name, "ownerReferences": [owner_reference(content)]}
                source = {"persistentVolumeClaimName": backup["persistentVolumeClaim"]["metadata"]["name"]}
                parts[name] = await self.cluster.volume_snapshots.create(
                    {"metadata": metadata, "spec": {"source": source}}
                )
        errors = [f"VolumeSnapshots ({name}) missing" for name, part in parts.items() if part is None] + [
            f"VolumeSnapshot {name} error: {error}"
            for name, part in parts.items()
            if (error := dig(part, "status", "error", "message"))
        ]
        status.pop("error", None)
        status |= {"error": {"message": errors[0]}} if errors else {}
        status["virtualMachineSnapshotContentName"] = key_of(content)[1]
        status["readyToUse"] = all(dig(part, "status", "readyToUse") for part in parts.values())
        if status["phase"] != "Succeeded":
            status |= without_empty({"indications": self._indications(vm)})
            if all(dig(part, "status", "creationTime") for part in parts.values()):
                status |= {"phase": "Succeeded", "creationTime": timestamp(), **_volume_lists(content, status)}
        if status["phase"] != "Succeeded":
            await self._report(snapshot, status, "In error state" if errors else "")
            return
        await self._report(snapshot, status, "Operation complete")
        await self._unlock(snapshot, vm)

    def _indications(self, vm: Json | None) -> list[str]:
        if not (vm and (vmi := self.cluster.instances.get(*key_of(vm)))):
            return []
        if condition_of(vmi, "Paused"):
            return ["Online", "Paused"]
        return ["GuestAgent" if condition_of(vmi, "AgentConnected") else "NoGuestAgent", "Online"]

    async def _report(self, snapshot: Json, status: Json, why_idle: str, failure: str = "") -> None:
        conditions = [
            condition("Progressing", not why_idle, why_idle or "Source locked and operation in progress"),
            condition("Ready", status["readyToUse"], "Ready" if status["readyToUse"] else "Not ready"),
            *([condition("Failure", True, failure)] if failure else []),
        ]
        await self.store.set_status(snapshot, {**status, "conditions": stamped(snapshot, conditions)})

    async def _unlock(self, snapshot: Json, vm: Json | None) -> None:
        if vm and dig(vm, "status", "snapshotInProgress") == key_of(snapshot)[1]:
            await self.cluster.machines.patch(vm, {"status": {"snapshotInProgress": None}}, "status")

    async def _remove(self, content: Json) -> None:
        """The garbage collector may not know these kinds yet."""
        for part in self.cluster.volume_snapshots.owned_by(content):
            await self.cluster.volume_snapshots.delete(part)
        await self.cluster.snapshot_contents.delete(content)


def _with_present_disks(started_from: Json, now: Json) -> Json:
    """Other edits that await a restart are not in a snapshot."""
    spec, guest = copy.deepcopy(started_from), now["template"]["spec"]
    spec["template"]["spec"]["volumes"] = guest.get("volumes", [])
    spec["template"]["spec"]["domain"]["devices"]["disks"] = dig(guest, "domain", "devices", "disks") or []
    spec["dataVolumeTemplates"] = now.get("dataVolumeTemplates", [])
    return without_empty(spec)


def _kept_metadata(obj: Json) -> Json:
    return without_empty({key: obj["metadata"].get(key) for key in ("name", "namespace", "labels", "annotations")})


def _volume_lists(content: Json, status: Json) -> Json:
    volumes = content["spec"]["source"]["virtualMachine"]["spec"]["template"]["spec"].get("volumes", [])
    included = [backup["volumeName"] for backup in content["spec"].get("volumeBackups", [])]
    excluded = [volume for volume in volumes if volume["name"] not in included]
    lists = {"includedVolumes": included, "excludedVolumes": [volume["name"] for volume in excluded]}
    indications = [*status.get("indications", []), *["PartialSnapshot"] * any(map(disk_of, excluded))]
    return without_empty({"snapshotVolumes": without_empty(lists), "indications": indications})
