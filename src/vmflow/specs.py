"""The spec of each kind. Flows and tasks take one of these, or a mapping of the same options."""

from vmflow.decort.kinds.disk.spec import DecortDiskSpec
from vmflow.decort.kinds.kvmvm.spec import DecortKvmvmSpec
from vmflow.decort.kinds.restore.spec import DecortRestoreSpec
from vmflow.decort.kinds.rg.spec import DecortRgSpec
from vmflow.decort.kinds.snapshot.spec import DecortSnapshotSpec
from vmflow.decort.kinds.vins.spec import DecortVinsSpec
from vmflow.guest.script_spec import GuestScriptSpec
from vmflow.kube.kinds.disk.spec import KubevirtDvSpec, KubevirtPvcSpec
from vmflow.kube.kinds.k8s.spec import K8sSpec
from vmflow.kube.kinds.replicaset.spec import KubevirtRsSpec
from vmflow.kube.kinds.restore.spec import KubevirtRestoreSpec
from vmflow.kube.kinds.scale.spec import K8sScaleSpec
from vmflow.kube.kinds.snapshot.spec import KubevirtSnapshotSpec
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec

__all__ = [
    "DecortDiskSpec",
    "DecortKvmvmSpec",
    "DecortRestoreSpec",
    "DecortRgSpec",
    "DecortSnapshotSpec",
    "DecortVinsSpec",
    "GuestScriptSpec",
    "K8sScaleSpec",
    "K8sSpec",
    "KubevirtDvSpec",
    "KubevirtPvcSpec",
    "KubevirtRestoreSpec",
    "KubevirtRsSpec",
    "KubevirtSnapshotSpec",
    "KubevirtVmSpec",
]
