"""The spec of each kind. Flows and tasks take one of these, or a mapping of the same options."""

from vmflow.decort.disk import DecortDiskSpec
from vmflow.decort.kvmvm_spec import DecortKvmvmSpec
from vmflow.decort.rg import DecortRgSpec
from vmflow.decort.vins import DecortVinsSpec
from vmflow.kube.kinds.disk.spec import KubevirtDvSpec, KubevirtPvcSpec
from vmflow.kube.kinds.replicaset.plan import KubevirtRsSpec
from vmflow.kube.kinds.scale.spec import K8sScaleSpec
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec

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
