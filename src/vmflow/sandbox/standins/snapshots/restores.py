"""KubeVirt's VirtualMachineRestore controller. It has no phase, and most of its troubles are retried for ever."""

import copy

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.guests.machines import run_strategy
from vmflow.sandbox.standins.objects import (
    Json,
    annotations_of,
    child_metadata,
    condition,
    condition_of,
    controller_of,
    dig,
    is_terminating,
    key_of,
    labels_of,
    owner_reference,
    phase_of,
    stamped,
    timestamp,
    uid_of,
    without_empty,
)
from vmflow.sandbox.standins.snapshots.driver import disk_of
from vmflow.sandbox.standins.snapshots.machines import content_name
from vmflow.sandbox.standins.storage import cdi

_FINALIZER = "snapshot.kubevirt.io/vmrestore-protection"
_NAME, _LAST = "restore.kubevirt.io/name", "restore.kubevirt.io/lastRestoreUID"
_NOT_RESTORED = ("pv.kubernetes.io", "volume.", "cdi.kubevirt.io", "k8s.io/Clone", "sandbox.vmflow.io")
_GRACE_SECONDS = 300
_MUST_BE_OFF = "Restore target VMI must be powered off before restore operation"


class Stuck(Exception):
    """`Progressing` turns False with this reason, and the restore is tried again."""


async def check_restore(cluster: Cluster, restore: Json) -> list[tuple[str, str]]:
    """One that has failed is incomplete too."""
    others = (await cluster.urgent_api.call("GET", cluster.restores.path(key_of(restore)[0])))["items"]
    return [
        ("spec.target", f'is busy: VirtualMachineRestore "{key_of(other)[1]}" in progress')
        for other in others
        if other["spec"]["target"] == restore["spec"]["target"] and not dig(other, "status", "complete")
    ]


def _stamp(restore: Json) -> str:
    return f"{key_of(restore)[1]}-{uid_of(restore)}"


def _template_names(spec: Json) -> list[str]:
    return [template["metadata"]["name"] for template in spec.get("dataVolumeTemplates", [])]


class Restores(Controller):
    def is_settled(self, restore: Json) -> bool:
        is_over = dig(restore, "status", "complete") or condition_of(restore, "Failure")
        return bool(is_over) and not is_terminating(restore)

    async def reconcile(self, restore: Json) -> None:
        vm = self.cluster.machines.get(key_of(restore)[0], restore["spec"]["target"]["name"])
        if is_terminating(restore):
            await self._set_lock(restore, vm, None)
            await self.store.remove_finalizer(restore, _FINALIZER)
            return
        metadata = {"finalizers": [_FINALIZER], **({"ownerReferences": [owner_reference(vm)]} if vm else {})}
        if not metadata.keys() <= restore["metadata"].keys():
            restore = await self.store.patch(restore, {"metadata": metadata})
        try:
            await self._advance(restore, vm)
        except Stuck as stuck:
            await self._report(restore, False, str(stuck))
        except ApiError as error:
            if not error.is_refusal:
                raise
            self.come_back(key_of(restore))
            await self._report(restore, False, str(error))

    async def _advance(self, restore: Json, vm: Json | None) -> None:
        if vm and self.cluster.instances.get(*key_of(vm)):
            return await self._deal_with_the_guest(restore, vm)
        snapshot, content = self._source(restore)
        is_restored = vm is not None and annotations_of(vm).get(_LAST) == _stamp(restore)
        if vm and not is_restored and uid_of(vm) != snapshot["status"]["sourceUID"]:
            raise Stuck("restore source and restore target are different but restore target already exists")
        if vm is None or not is_restored:
            vm = await self._set_lock(restore, vm, key_of(restore)[1])
            if "restores" not in restore.get("status", {}) and (volumes := self._volumes(restore, content)):
                return await self._report(restore, True, "Creating new PVCs", restores=volumes)
            backups = zip(dig(restore, "status", "restores") or [], content.get("volumeBackups", []), strict=True)
            if not all([await self._claim_is_back(restore, vm, *each) for each in backups]):
                return await self._report(restore, True, "Creating new PVCs")
            return await self._write_machine(restore, vm, content["source"]["virtualMachine"])
        for name in restore["status"].get("deletedDataVolumes", []):
            if volume := self.cluster.data_volumes.peek((key_of(vm)[0], name)):
                await self.cluster.data_volumes.delete(volume)
        await self._set_lock(restore, vm, None)
        return await self._report(restore, False, "Operation complete", complete=True, restoreTime=timestamp())

    async def _deal_with_the_guest(self, restore: Json, vm: Json) -> None:
        policy = restore["spec"].get("targetReadinessPolicy", "WaitGracePeriod")
        if policy == "StopTarget":
            halted = {"running": False} if "running" in vm["spec"] else {"runStrategy": "Halted"}
            if run_strategy(vm) != "Halted":
                await self.cluster.machines.patch(vm, {"spec": halted})
            raise Stuck("Automatically stopping restore target for restore operation")
        if policy == "FailImmediate" or (policy == "WaitGracePeriod" and self.waited(restore, "grace", _GRACE_SECONDS)):
            return await self._report(restore, False, _MUST_BE_OFF, has_failed=True)
        raise Stuck("Waiting for target VM to be powered off. Please stop the restore target to proceed with restore")

    def _source(self, restore: Json) -> tuple[Json, Json]:
        namespace, name = key_of(restore)[0], restore["spec"]["virtualMachineSnapshotName"]
        if (snapshot := self.cluster.snapshots.get(namespace, name)) is None:
            raise Stuck(f"VMSnapshot {namespace}/{name} does not exist")
        content = self.cluster.snapshot_contents.get(namespace, content_name(snapshot))
        if content is None or not dig(snapshot, "status", "readyToUse"):
            raise Stuck(f"VirtualMachineSnapshot {namespace}/{name} not ready")
        return snapshot, content["spec"]

    def _volumes(self, restore: Json, content: Json) -> list[Json]:
        """The entries of `status.restores`."""
        is_in_place, entries = restore["spec"].get("volumeRestorePolicy") == "InPlace", []
        templated = _template_names(content["source"]["virtualMachine"]["spec"])
        for backup in content.get("volumeBackups", []):
            old = backup["persistentVolumeClaim"]["metadata"]["name"]
            name = old if is_in_place else f"restore-{uid_of(restore)}-{backup['volumeName']}"
            claim = self.cluster.claims.get(key_of(restore)[0], name)
            has_volume = old in templated or (claim and dig(controller_of(claim), "kind") == "DataVolume")
            entry = {key: backup[key] for key in ("volumeName", "volumeSnapshotName")}
            entries.append({**entry, "persistentVolumeClaim": name, **({"dataVolumeName": name} if has_volume else {})})
        return entries

    async def _claim_is_back(self, restore: Json, vm: Json | None, entry: Json, backup: Json) -> bool:
        namespace, name = key_of(restore)[0], entry["persistentVolumeClaim"]
        claim = self.cluster.claims.get(namespace, name)
        if claim and annotations_of(claim).get(_LAST) == _stamp(restore):
            return phase_of(claim) == "Bound" or self.cluster.awaits_consumer(claim)
        if claim:
            if volume := self.cluster.data_volumes.get(namespace, name):
                marks = {cdi.PRE_POPULATED: name, cdi.ALLOW_ADOPTION: "true", _NAME: key_of(restore)[1]}
                await self.cluster.data_volumes.annotate(volume, marks)
            if not is_terminating(claim):
                await self.cluster.claims.delete(claim)
        elif not self.cluster.settings(restore).hold_restore:
            await self.cluster.claims.create(_restored_claim(restore, vm, entry, backup["persistentVolumeClaim"]))
        return False

    async def _write_machine(self, restore: Json, vm: Json | None, source: Json) -> None:
        namespace, spec = key_of(restore)[0], _restored_spec(restore, vm, source["spec"])
        if vm:
            dropped = [name for name in _template_names(vm["spec"]) if name not in _template_names(spec)]
            if dropped != dig(restore, "status", "deletedDataVolumes") and dropped:
                return await self._report(restore, True, "Updating target spec", deletedDataVolumes=dropped)
        metadata = {**(vm or source)["metadata"], "name": restore["spec"]["target"]["name"]}
        metadata["annotations"] = {**annotations_of(vm or source), _LAST: _stamp(restore)}
        await self._report(restore, True, "Updating target spec")
        if vm:
            vm = await self.cluster.machines.replace({**vm, "metadata": metadata, "spec": None}, "spec", spec)
        else:
            vm = await self.cluster.machines.create({"metadata": metadata, "spec": spec})
        for template in spec.get("dataVolumeTemplates", []):
            name = template["metadata"]["name"]
            if self.cluster.claims.peek((namespace, name)) and not self.cluster.data_volumes.peek((namespace, name)):
                marks = {**annotations_of(template), cdi.PRE_POPULATED: "true", _NAME: key_of(restore)[1]}
                metadata = child_metadata(vm, template, name=name, annotations=marks)
                await self.cluster.data_volumes.create({"metadata": metadata, "spec": template["spec"]})
        return None

    async def _set_lock(self, restore: Json, vm: Json | None, holder: str | None) -> Json | None:
        held = dig(vm, "status", "restoreInProgress")
        if vm is None or held == holder or held not in (None, key_of(restore)[1]):
            return vm
        return await self.cluster.machines.patch(vm, {"status": {"restoreInProgress": holder}}, "status")

    async def _report(
        self, restore: Json, moves: bool, reason: str, has_failed: bool = False, **fields: object
    ) -> None:
        status = {"complete": False, **restore.get("status", {}), **fields}
        conditions = [condition("Progressing", moves, reason), condition("Ready", status["complete"], reason)]
        conditions += [condition("Failure", True, reason)] * has_failed
        await self.store.set_status(restore, {**status, "conditions": stamped(restore, conditions)})


def _restored_claim(restore: Json, vm: Json | None, entry: Json, old: Json) -> Json:
    annotations = {key: text for key, text in annotations_of(old).items() if not key.startswith(_NOT_RESTORED)}
    annotations |= {_NAME: key_of(restore)[1], _LAST: _stamp(restore)}
    metadata: Json = {"namespace": key_of(restore)[0], "name": entry["persistentVolumeClaim"], "labels": labels_of(old)}
    if "dataVolumeName" in entry:
        annotations[cdi.POPULATED_FOR] = entry["dataVolumeName"]
    elif vm and restore["spec"].get("volumeOwnershipPolicy") != "None":
        metadata["ownerReferences"] = [owner_reference(vm)]
    source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": entry["volumeSnapshotName"]}
    spec = {**old["spec"], "volumeName": None, "dataSource": source, "dataSourceRef": source}
    return {"metadata": {**metadata, "annotations": annotations}, "spec": without_empty(spec)}


def _restored_spec(restore: Json, vm: Json | None, stored: Json) -> Json:
    """A DataVolume that is only mounted comes back as a claim, in place too."""
    spec = copy.deepcopy(stored)
    claims = {each["volumeName"]: each["persistentVolumeClaim"] for each in dig(restore, "status", "restores") or []}
    templates = {each["metadata"]["name"]: each for each in spec.get("dataVolumeTemplates", [])}
    for volume in (each for each in spec["template"]["spec"].get("volumes", []) if each["name"] in claims):
        if "dataVolume" in volume and (template := templates.get(disk_of(volume))):
            template["metadata"]["name"] = volume["dataVolume"]["name"] = claims[volume["name"]]
        else:
            volume.pop("dataVolume", None)
            volume.setdefault("persistentVolumeClaim", {})["claimName"] = claims[volume["name"]]
    uses_running = "running" in (vm["spec"] if vm else stored)
    policy = {"running": False} if uses_running else {"runStrategy": run_strategy(vm) if vm else "Halted"}
    return {key: value for key, value in spec.items() if key not in ("running", "runStrategy")} | policy
