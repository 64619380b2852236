"""The CSI driver's snapshots, and which of a VM's volumes it can take one of."""

from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.objects import Json, dig, key_of, timestamp, uid_of, without_empty
from vmflow.sandbox.standins.storage.contents import DATA, TAKEN_OF, data_of


def disk_of(volume: Json) -> str | None:
    name: str | None = dig(volume, "dataVolume", "name") or dig(volume, "persistentVolumeClaim", "claimName")
    return name


def snapshot_support(cluster: Cluster, vm: Json) -> list[Json]:
    """A VM's `volumeSnapshotStatuses`."""
    entries = []
    for volume in vm["spec"]["template"]["spec"].get("volumes", []):
        reason = _why_not(cluster, key_of(vm)[0], volume)
        entries.append({"name": volume["name"], "enabled": not reason, **without_empty({"reason": reason})})
    return entries


def _why_not(cluster: Cluster, namespace: str, volume: Json) -> str:
    if (name := disk_of(volume)) is None:
        return f"Snapshot is not supported for this volumeSource type [{volume['name']}]"
    if (claim := cluster.claims.get(namespace, name)) is None:
        return "PVC not found"
    if cluster.snapshot_classes.under("driver", dig(cluster.storage_class(claim["spec"]), "provisioner") or ""):
        return ""
    which = f"[{claim['spec'].get('storageClassName', '')}] [{volume['name']}]"
    return f"No VolumeSnapshotClass: Volume snapshots are not configured for this StorageClass {which}"


class VolumeSnapshots(Controller):
    def is_settled(self, snapshot: Json) -> bool:
        return bool(dig(snapshot, "status", "readyToUse"))

    async def reconcile(self, snapshot: Json) -> None:
        settings, status = self.cluster.settings(snapshot), snapshot.get("status", {})
        source = snapshot["spec"]["source"].get("persistentVolumeClaimName", "")
        if "creationTime" in status:
            if not settings.hold_snapshot_readiness:
                await self.store.set_status(snapshot, {**status, "readyToUse": True})
        elif settings.snapshot_error:
            await self.store.set_status(snapshot, {"readyToUse": False, "error": {"message": settings.snapshot_error}})
        elif (
            (claim := self.cluster.claims.get(key_of(snapshot)[0], source))
            and self.waited(snapshot, "snapshot", settings.snapshot_seconds)
            and not settings.hold_snapshot
        ):
            snapshot = await self.store.annotate(
                snapshot, {DATA: data_of(self.cluster, claim), TAKEN_OF: uid_of(claim)}
            )
            await self.store.set_status(snapshot, {"readyToUse": False, "creationTime": timestamp()})
