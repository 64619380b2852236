"""What the stand-ins know of the cluster, and the few acts that several of them share."""

import ipaddress
from itertools import count
from pathlib import Path

from vmflow.sandbox.standins import settings
from vmflow.sandbox.standins.api import Api, ApiError
from vmflow.sandbox.standins.objects import (
    Json,
    annotations_of,
    claim_names,
    dig,
    is_terminating,
    key_of,
    phase_of,
)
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
        self.stores = [store for store in vars(self).values() if isinstance(store, Store)]
        self.copying: dict[str, str] = {}
        """For the UID of each claim that is being cloned into, the identity of the data that it gets."""
        self._addresses = count()

    def settings(self, obj: Json) -> settings.Settings:
        namespace = self.namespaces.get("", key_of(obj)[0])
        if namespace is None or is_terminating(namespace):
            # No hold outlives its namespace, or the namespace could never go.
            return settings.Settings()
        return settings.parse(*(annotations_of(holder).get(settings.ANNOTATION, "") for holder in (namespace, obj)))

    def invent_address(self) -> str:
        """An address for a pod or a guest. It is only data: nothing listens there."""
        serial = next(self._addresses)
        return str(ipaddress.IPv4Address("10.128.0.2") + serial // 250 * 256 + serial % 250)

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
