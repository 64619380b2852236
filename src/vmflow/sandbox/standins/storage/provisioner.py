"""An external volume provisioner and resizer. The controller manager's real binder does the binding."""

from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.objects import (
    Json,
    annotations_of,
    dig,
    is_terminating,
    key_of,
    phase_of,
    reference_to,
    uid_of,
)
from vmflow.sandbox.standins.quantities import requested_bytes, value_of
from vmflow.sandbox.standins.storage import cdi
from vmflow.sandbox.standins.storage.contents import TAKEN_OF, data_of

PROVISIONER = "sandbox.vmflow.io/volumes"
PLAIN_PROVISIONER = "sandbox.vmflow.io/plain-volumes"
"""It takes no snapshots."""
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_PROVISIONERS = (PROVISIONER, PLAIN_PROVISIONER)


class Provisioner(Controller):
    def is_settled(self, claim: Json) -> bool:
        if is_terminating(claim):
            return True
        if phase_of(claim) == "Bound":
            return value_of(dig(claim, "status", "capacity", "storage") or 0) >= requested_bytes(claim["spec"])
        # The binder sets this annotation once no existing volume fits and any first consumer has come.
        is_ours = annotations_of(claim).get("volume.kubernetes.io/storage-provisioner") in _PROVISIONERS
        return not is_ours or bool(claim["spec"].get("volumeName"))

    async def reconcile(self, claim: Json) -> None:
        settings, spec = self.cluster.settings(claim), claim["spec"]
        capacity = {"storage": spec["resources"]["requests"]["storage"]}
        if phase_of(claim) == "Bound":
            if (
                self.waited(claim, f"expansion to {capacity}", settings.expansion_seconds)
                and not settings.hold_expansion
            ):
                await self._expand(claim, capacity)
        elif spec.get("selector"):
            await self.record(claim, "ProvisioningFailed", "claim Selector is not supported")
        elif cdi.uses_populator(claim) and not cdi.is_filled(claim):
            return
        elif settings.provisioning_error:
            await self.record(claim, "ProvisioningFailed", f"failed to provision volume: {settings.provisioning_error}")
        elif settings.snapshots_need_source and self._has_lost_its_snapshot(claim):
            await self.record(claim, "ProvisioningFailed", "failed to verify data source: the source volume is gone")
        elif not settings.hold_binding:
            await self._provision(claim, capacity)

    def _has_lost_its_snapshot(self, claim: Json) -> bool:
        """As with Longhorn's snapshots of `type: snap`, which lie inside their volume."""
        namespace, source = key_of(claim)[0], claim["spec"].get("dataSource", {})
        if source.get("kind") != "VolumeSnapshot" or not (
            snapshot := self.cluster.volume_snapshots.peek((namespace, source["name"]))
        ):
            return False
        original = self.cluster.claims.peek((namespace, snapshot["spec"]["source"]["persistentVolumeClaimName"]))
        return original is None or uid_of(original) != annotations_of(snapshot).get(TAKEN_OF)

    async def _provision(self, claim: Json, capacity: Json) -> None:
        name, spec = f"pvc-{uid_of(claim)}", claim["spec"]
        if self.cluster.volumes.peek(("", name)):
            return
        volume = {
            "capacity": capacity,
            "claimRef": {**reference_to(claim), "namespace": key_of(claim)[0]},
            "csi": {"driver": "sandbox.vmflow.io", "volumeHandle": name},
            "persistentVolumeReclaimPolicy": dig(self.cluster.storage_class(spec), "reclaimPolicy") or "Delete",
            **{field: spec.get(field) for field in ("accessModes", "storageClassName", "volumeMode")},
        }
        if dig(spec, "dataSource", "kind") == "PersistentVolumeClaim":
            # A driver has copied the data by now, so the original may go as soon as the clone is bound.
            self.cluster.copying[uid_of(claim)] = data_of(self.cluster, claim)
        metadata = {"name": name, "annotations": {PROVISIONED_BY: PROVISIONER}}
        await self.cluster.volumes.create({"metadata": metadata, "spec": volume})

    async def _expand(self, claim: Json, capacity: Json) -> None:
        if volume := self.cluster.volumes.peek(("", claim["spec"]["volumeName"])):
            await self.cluster.volumes.patch(volume, {"spec": {"capacity": capacity}}, guarded=False)
        status: Json = {"capacity": capacity, "conditions": None}
        if (seconds := self.cluster.settings(claim).node_expansion_seconds) is not None:
            users = (
                each
                for store in (self.cluster.pods, self.cluster.instances)
                for each in store.under("claim", *key_of(claim))
            )
            is_mounted = any(phase_of(each) == "Running" for each in users)
            if not (is_mounted and self.waited(claim, f"the node's expansion to {capacity}", seconds)):
                status = {
                    "conditions": [{"type": kind, "status": "True"} for kind in ("Resizing", "FileSystemResizePending")]
                }
        await self.store.patch(claim, {"status": status}, "status")


class Reclaimer(Controller):
    def is_settled(self, volume: Json) -> bool:
        return (
            phase_of(volume) != "Released"
            or is_terminating(volume)
            or annotations_of(volume).get(PROVISIONED_BY) != PROVISIONER
            or volume["spec"]["persistentVolumeReclaimPolicy"] != "Delete"
        )

    async def reconcile(self, volume: Json) -> None:
        await self.store.delete(volume)
