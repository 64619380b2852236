"""Kubernetes objects as plain JSON, and the API resources that they belong to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

Object = dict[str, Any]


@dataclass(frozen=True)
class Api:
    version: str
    """As in `apiVersion`."""
    kind: str
    plural: str
    namespaced: bool = True

    def path(self, namespace: str | None = None, name: str | None = None, subresource: str | None = None) -> str:
        scope = ["namespaces", namespace] if namespace and self.namespaced else []
        parts = [quote(part, safe="") for part in (*scope, self.plural, name, subresource) if part]
        return "/".join([version_path(self.version), *parts])

    @property
    def group(self) -> str:
        return self.version.rpartition("/")[0]


def version_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


CLAIMS = Api("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
CONFIG_MAPS = Api("v1", "ConfigMap", "configmaps")
EVENTS = Api("v1", "Event", "events")
NAMESPACES = Api("v1", "Namespace", "namespaces", namespaced=False)
DEFINITIONS = Api("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False)
NETWORKS = Api("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", "network-attachment-definitions")
SERVICES = Api("v1", "Service", "services")
SERVICE_ACCOUNTS = Api("v1", "ServiceAccount", "serviceaccounts")
VOLUMES = Api("v1", "PersistentVolume", "persistentvolumes", namespaced=False)
NODES = Api("v1", "Node", "nodes", namespaced=False)
PODS = Api("v1", "Pod", "pods")
SECRETS = Api("v1", "Secret", "secrets")
REPLICATION_CONTROLLERS = Api("v1", "ReplicationController", "replicationcontrollers")
DEPLOYMENTS = Api("apps/v1", "Deployment", "deployments")
REPLICA_SETS = Api("apps/v1", "ReplicaSet", "replicasets")
STATEFUL_SETS = Api("apps/v1", "StatefulSet", "statefulsets")
JOBS = Api("batch/v1", "Job", "jobs")
STORAGE_CLASSES = Api("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False)
DATA_VOLUMES = Api("cdi.kubevirt.io/v1beta1", "DataVolume", "datavolumes")
CDI_CONFIGS = Api("cdi.kubevirt.io/v1beta1", "CDIConfig", "cdiconfigs", namespaced=False)
DATA_SOURCES = Api("cdi.kubevirt.io/v1beta1", "DataSource", "datasources")
VOLUME_SNAPSHOTS = Api("snapshot.storage.k8s.io/v1", "VolumeSnapshot", "volumesnapshots")
UPLOAD_TOKENS = Api("upload.cdi.kubevirt.io/v1beta1", "UploadTokenRequest", "uploadtokenrequests")
CLUSTER_INSTANCE_TYPES = Api(
    "instancetype.kubevirt.io/v1beta1",
    "VirtualMachineClusterInstancetype",
    "virtualmachineclusterinstancetypes",
    namespaced=False,
)
INSTANCE_TYPES = Api("instancetype.kubevirt.io/v1beta1", "VirtualMachineInstancetype", "virtualmachineinstancetypes")
VMIS = Api("kubevirt.io/v1", "VirtualMachineInstance", "virtualmachineinstances")
VMI_SETS = Api("kubevirt.io/v1", "VirtualMachineInstanceReplicaSet", "virtualmachineinstancereplicasets")
VMS = Api("kubevirt.io/v1", "VirtualMachine", "virtualmachines")
MIGRATIONS = Api("kubevirt.io/v1", "VirtualMachineInstanceMigration", "virtualmachineinstancemigrations")
SNAPSHOTS = Api("snapshot.kubevirt.io/v1beta1", "VirtualMachineSnapshot", "virtualmachinesnapshots")
SNAPSHOT_CONTENTS = Api(SNAPSHOTS.version, "VirtualMachineSnapshotContent", "virtualmachinesnapshotcontents")
RESTORES = Api(SNAPSHOTS.version, "VirtualMachineRestore", "virtualmachinerestores")
VM_CALLS = Api("subresources.kubevirt.io/v1", VMS.kind, VMS.plural)
GUEST_CALLS = Api(VM_CALLS.version, VMIS.kind, VMIS.plural)
VM_POOLS = Api("pool.kubevirt.io/v1beta1", "VirtualMachinePool", "virtualmachinepools")


def dig(tree: Any, path: str, default: Any = None) -> Any:
    """The value at a dotted path. The API omits whatever is zero, false or empty."""
    if tree is None:
        return default
    for key in path.split("."):
        if not isinstance(tree, dict) or (tree := tree.get(key)) is None:
            return default
    return tree


def put(tree: Object, path: str, value: Any) -> None:
    """Set the value at a dotted path, unless it is None."""
    if value is not None:
        *parents, last = path.split(".")
        for key in parents:
            if not isinstance(tree.get(key), dict):
                tree[key] = {}
            tree = tree[key]
        tree[last] = value


def name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])


def namespace_of(obj: Object) -> str:
    return str(obj["metadata"].get("namespace", ""))


def uid_of(obj: Object | None) -> str | None:
    return obj["metadata"].get("uid") if obj else None


def annotations_of(obj: Object | None) -> dict[str, str]:
    annotations: dict[str, str] = dig(obj, "metadata.annotations", {})
    return annotations


def owner_uid(obj: Object | None) -> str | None:
    """The UID of the object's controller; for an event, of the object that it is about."""
    owners = dig(obj, "metadata.ownerReferences", [])
    uid: str | None = next((owner["uid"] for owner in owners if owner.get("controller")), None)
    return uid or dig(obj, "involvedObject.uid")


def is_terminating(obj: Object | None) -> bool:
    return bool(dig(obj, "metadata.deletionTimestamp"))


def has_ended(member: Object) -> bool:
    """Of a pod or a guest."""
    return dig(member, "status.phase") in ("Succeeded", "Failed")


def is_up(member: Object) -> bool:
    return holds(member, "Ready") and not is_terminating(member) and not has_ended(member)


def condition(obj: Object | None, type_: str) -> Object:
    return next((entry for entry in dig(obj, "status.conditions", []) if entry.get("type") == type_), {})


def holds(obj: Object | None, type_: str) -> bool:
    return condition(obj, type_).get("status") == "True"


def explain(entry: Object) -> str:
    """A condition's or an event's reason and message."""
    return ": ".join(filter(None, (entry.get("reason"), entry.get("message"))))


def latest(events: Iterable[Object]) -> Object:
    return max(events, key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "", default={})
