"""What the stand-ins know of the cluster, and the few acts that several of them share."""

import ipaddress
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx

from vmflow.sandbox.standins import settings
from vmflow.sandbox.standins.api import Api, ApiError
from vmflow.sandbox.standins.objects import (
    Json,
    annotations_of,
    claim_names,
    dig,
    is_terminating,
    key_of,
    labels_of,
    phase_of,
    selects,
)
from vmflow.sandbox.standins.release import PLACE, Release, installation
from vmflow.sandbox.standins.store import Store, Topic

NODE = "sandbox"
SELECTED_NODE = "volume.kubernetes.io/selected-node"


def _by_claim(obj: Json) -> list[Topic]:
    return [("claim", key_of(obj)[0], name) for name in claim_names(obj["spec"])]


def _by_default_mark(storage_class: Json) -> list[Topic]:
    is_default = annotations_of(storage_class).get("storageclass.kubernetes.io/is-default-class") == "true"
    return [("default",)] if is_default else []


class Cluster:
    def __init__(self, kubeconfig: Path) -> None:
        self.api = api = Api(kubeconfig)
        # For what must not queue behind the controllers' writes: settings, and the webhooks that those writes await.
        self.urgent_api = Api(kubeconfig)
        self.namespaces = Store(self.urgent_api, "v1", "Namespace")
        self.pods = Store(api, "v1", "Pod", index=_by_claim)
        self.claims = Store(api, "v1", "PersistentVolumeClaim")
        self.volumes = Store(api, "v1", "PersistentVolume")
        self.secrets = Store(api, "v1", "Secret")
        self.config_maps = Store(api, "v1", "ConfigMap")
        self.quotas = Store(api, "v1", "ResourceQuota", index=lambda quota: [("namespace", key_of(quota)[0])])
        self.classes = Store(api, "storage.k8s.io/v1", "StorageClass", "storageclasses", index=_by_default_mark)
        self.data_volumes = Store(api, "cdi.kubevirt.io/v1beta1", "DataVolume")
        self.data_sources = Store(api, "cdi.kubevirt.io/v1beta1", "DataSource")
        self.instances = Store(api, "kubevirt.io/v1", "VirtualMachineInstance", index=_by_claim)
        self.replica_sets = Store(api, "kubevirt.io/v1", "VirtualMachineInstanceReplicaSet")
        self.machines = Store(api, "kubevirt.io/v1", "VirtualMachine")
        self.pools = Store(api, "pool.kubevirt.io/v1beta1", "VirtualMachinePool")
        self.instance_types = Store(api, "instancetype.kubevirt.io/v1beta1", "VirtualMachineClusterInstancetype")
        self.installations = Store(self.urgent_api, "kubevirt.io/v1", "KubeVirt")
        self.nodes = Store(api, "v1", "Node")
        self.migrations = Store(api, "kubevirt.io/v1", "VirtualMachineInstanceMigration")
        kubevirt, csi = "snapshot.kubevirt.io/v1beta1", "snapshot.storage.k8s.io/v1"
        self.snapshots = Store(api, kubevirt, "VirtualMachineSnapshot")
        self.snapshot_contents = Store(api, kubevirt, "VirtualMachineSnapshotContent")
        self.restores = Store(api, kubevirt, "VirtualMachineRestore")
        self.volume_snapshots = Store(api, csi, "VolumeSnapshot")
        self.snapshot_classes = Store(
            api, csi, "VolumeSnapshotClass", "volumesnapshotclasses", index=lambda each: [("driver", each["driver"])]
        )
        self.stores = [store for store in vars(self).values() if isinstance(store, Store)]
        self.copying: dict[str, str] = {}
        """For the UID of each claim that is being cloned into, the identity of the data that it gets."""
        self.booted: dict[str, float] = {}
        """When each guest began to run, by its UID."""
        self.admitted_settings: dict[str, str] = {}
        """For each namespace that has settings, the last that the webhook has seen."""
        self._addresses = count()

    async def catch_up_on_settings(self, namespaces: set[str]) -> None:
        """Watches of two kinds are not ordered, so settings written just before an object may not be cached yet."""
        for name in namespaces & self.admitted_settings.keys():
            cached = annotations_of(self.namespaces.peek(("", name)) or {"metadata": {}})
            if cached.get(settings.ANNOTATION) != self.admitted_settings[name]:
                with suppress(ApiError, httpx.TransportError):
                    await self.namespaces.fetch("", name)

    def settings(self, obj: Json) -> settings.Settings:
        namespace = self.namespaces.get("", key_of(obj)[0])
        if namespace is None or is_terminating(namespace):
            # No hold outlives its namespace, or the namespace could never go.
            return settings.Settings()
        return settings.parse(*(annotations_of(holder).get(settings.ANNOTATION, "") for holder in (namespace, obj)))

    @property
    def release(self) -> Release:
        return Release(self.installations.peek((PLACE["namespace"], PLACE["name"])) or installation("newest"))

    def invent_address(self) -> str:
        """An address for a pod or a guest. It is only data: nothing listens there."""
        serial = next(self._addresses)
        return str(ipaddress.IPv4Address("10.128.0.2") + serial // 250 * 256 + serial % 250)

    def node_for(self, vmi: Json, leaving: str = "") -> tuple[str, str]:
        """The first node that would take the guest, or else the scheduler's message."""
        names, objections = self.settings(vmi).nodes.split(","), Counter[str]()
        for name in names:
            node = self.nodes.get("", name)
            if node is None or dig(node, "spec", "unschedulable"):
                objections["were unschedulable"] += 1
            elif not selects({"matchLabels": vmi["spec"].get("nodeSelector")}, labels_of(node)):
                objections["didn't match Pod's node affinity/selector"] += 1
            elif name == leaving:
                objections["didn't match pod anti-affinity rules"] += 1
            else:
                return name, ""
        reasons = ", ".join(f"{count} node(s) {objection}" for objection, count in sorted(objections.items()))
        return "", f"0/{len(names)} nodes are available: {reasons}."

    def storage_class(self, claim_spec: Json) -> Json | None:
        name = claim_spec.get("storageClassName")
        return next(iter(self.classes.under("default")), None) if name is None else self.classes.get("", name)

    def awaits_consumer(self, claim: Json) -> bool:
        return (
            phase_of(claim) == "Pending"
            and SELECTED_NODE not in annotations_of(claim)
            and dig(self.storage_class(claim["spec"]), "volumeBindingMode") == "WaitForFirstConsumer"
        )

    async def consume(self, claim: Json) -> Json:
        """Do for a claim what the scheduler does when a pod first uses it."""
        return await self.claims.annotate(claim, {SELECTED_NODE: NODE}) if self.awaits_consumer(claim) else claim

    async def pod_refusal(self, namespace: str, name: str) -> str:
        """What a quota would say to the pod that the real controller creates at this point, if it would refuse."""
        if not self.quotas.under("namespace", namespace):
            return ""
        amounts = {"cpu": "100m", "memory": "60M"}
        container = {"name": "main", "image": "stand-in", "resources": {"requests": amounts, "limits": amounts}}
        pod = {"metadata": {"namespace": namespace, "name": name}, "spec": {"containers": [container]}}
        try:
            await self.pods.create(pod, dryRun="All")
        except ApiError as error:
            if "exceeded quota" not in str(error):
                raise
            return str(error)
        return ""
