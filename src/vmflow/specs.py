"""The spec of each kind. Flows and tasks take one of these, or a mapping of the same options."""

from vmflow.decort.disk import DecortDiskSpec
from vmflow.decort.kvmvm_spec import DecortKvmvmSpec
from vmflow.decort.rg import DecortRgSpec
from vmflow.decort.vins import DecortVinsSpec
from vmflow.kube.disk_spec import KubevirtDvSpec, KubevirtPvcSpec
from vmflow.kube.replicaset_plan import KubevirtRsSpec
from vmflow.kube.scale_spec import K8sScaleSpec
from vmflow.kube.vm_spec import KubevirtVmSpec

__all__ = [
    "DecortDiskSpec",
    "DecortKvmvmSpec",
    "DecortRgSpec",
    "DecortVinsSpec",
    "K8sScaleSpec",
    "KubevirtDvSpec",
    "KubevirtPvcSpec",
    "KubevirtRsSpec",
    "KubevirtVmSpec",
]
