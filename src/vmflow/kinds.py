"""The registry of kinds and platforms. Each is imported on first use, so a file pays only for what it names."""

from pkgutil import resolve_name
from typing import cast

from vmflow.core.resource import AnyResource, Platform, Session

KINDS = {
    "kubevirt_pvc": "vmflow.kube.kinds.disk.resource:Pvc",
    "kubevirt_dv": "vmflow.kube.kinds.disk.resource:DataVolume",
    "kubevirt_rs": "vmflow.kube.kinds.replicaset.resource:ReplicaSet",
    "kubevirt_vm": "vmflow.kube.kinds.vm.resource:VirtualMachine",
    "k8s_scale": "vmflow.kube.kinds.scale.resource:Scale",
    "decort_kvmvm": "vmflow.decort.kinds.kvmvm.resource:Kvmvm",
    "decort_disk": "vmflow.decort.kinds.disk.resource:DataDisk",
    "decort_vins": "vmflow.decort.kinds.vins.resource:PrivateNetwork",
    "decort_rg": "vmflow.decort.kinds.rg.resource:ResourceGroup",
}

PLATFORMS: dict[Platform, str] = {
    "kubernetes": "vmflow.kube.api.cluster:Cluster",
    "decort": "vmflow.decort.api.cloud:Cloud",
}


def kind_named(name: str) -> type[AnyResource]:
    return cast(type[AnyResource], resolve_name(KINDS[name]))


def session_type(platform: Platform) -> type[Session]:
    return cast(type[Session], resolve_name(PLATFORMS[platform]))
