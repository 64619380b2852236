"""What is known of the fields of Kubernetes' own kinds. A stranger's kind gets only the rules of metadata."""

from collections.abc import Iterator

from vmflow.kube.diff.rules import METADATA_RULES, Export, FieldRules, Path
from vmflow.kube.kinds.guest.rules import GUEST_RULES, POD_WHOLES, PROBE_FORMS
from vmflow.kube.objects import SECRETS, SERVICES, VM_POOLS, VMIS, dig
from vmflow.kube.ownership import is_custom

CLUSTER_SCOPED = frozenset(
    {
        *("Namespace", "Node", "PersistentVolume", "StorageClass", "CustomResourceDefinition", "PriorityClass"),
        *("ClusterRole", "ClusterRoleBinding", "VolumeSnapshotClass", "IngressClass", "RuntimeClass"),
        *("VirtualMachineClusterInstancetype", "VirtualMachineClusterPreference"),
    }
)
"""For ordering steps before any cluster is asked. The cluster has the last word."""


def _assigned_to_service(export: Export) -> Iterator[Path]:
    if export.is_copy and dig(export.definition, "spec.clusterIP") != "None":
        yield "spec", "clusterIP"
    if export.is_copy:
        yield from (("spec", key) for key in ("clusterIPs", "ipFamilies", "healthCheckNodePort"))


_BUILT_IN = METADATA_RULES | FieldRules(
    quantities={"requests.*", "limits.*", "hard.*", "spec.capacity.*", "emptyDir.sizeLimit"},
    alternatives={"env": [{"value", "valueFrom"}], **PROBE_FORMS},
    one_source_lists={"spec.volumes"},
    wholes=POD_WHOLES,
    records={"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"},
)
_SECRET = METADATA_RULES | FieldRules(secrets={"data", "stringData"}, implied={"data": {}})
_SERVICE = METADATA_RULES | FieldRules(assigned={_assigned_to_service})


def rules_for(api_version: str, kind: str) -> FieldRules:
    if is_custom(api_version) or (api_version == "v1" and kind == "ConfigMap"):
        return METADATA_RULES
    if kind in (VM_POOLS.kind, VMIS.kind, "DataImportCron"):
        return GUEST_RULES  # They hold the templates of guests and disks, cloud-init included.
    return {SECRETS.kind: _SECRET, SERVICES.kind: _SERVICE}.get(kind, _BUILT_IN)
