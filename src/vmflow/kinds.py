"""The registry of kinds and platforms. Each is imported on first use, so a file pays only for what it names."""

from collections.abc import Iterable
from pkgutil import resolve_name
from typing import NamedTuple, cast

from vmflow.core.resource import AnyResource, Platform, Session


class Registration(NamedTuple):
    resource: str
    """The `Resource` class, as `module:Class`."""
    flow: str
    """The entrypoint of its flow."""
    is_slow_to_find: bool
    """Whether listing its objects takes dozens of requests."""
    elsewhere: tuple[str, ...] = ()
    """The classes for other platforms. They have the same spec."""


KINDS: dict[str, Registration] = {}

PLATFORMS: dict[Platform, str] = {
    "kubernetes": "vmflow.kube.api.cluster:Cluster",
    "decort": "vmflow.decort.api.cloud:Cloud",
}
"""The `Session` class of each."""


def register(
    name: str, resource: str, flow: str | None = None, *, is_slow_to_find: bool = False, elsewhere: tuple[str, ...] = ()
) -> None:
    """Make a kind known to pipeline files, forms, the catalogue, the doctor and the page of options."""
    if name in KINDS:
        raise ValueError(f"the kind {name} is registered already, as {KINDS[name].resource}")
    KINDS[name] = Registration(resource, flow or f"vmflow.flows.{name}", is_slow_to_find, elsewhere)


def kind_named(name: str) -> type[AnyResource]:
    return cast(type[AnyResource], resolve_name(KINDS[name].resource))


def on_each_platform(name: str) -> list[type[AnyResource]]:
    return [kind_named(name), *map(resolve_name, KINDS[name].elsewhere)]


def placed_by(name: str, options: Iterable[object]) -> list[type[AnyResource]]:
    """Those of the kind's classes for whose platform these options name a place."""
    given = set(map(kind_named(name).spec_type.option_named, options))
    return [each for each in on_each_platform(name) if not given.isdisjoint(each.place_options)]


def platform_of(name: str) -> Platform | None:
    """None if it has several. vmflow's own kinds are not imported for this."""
    if KINDS[name].elsewhere:
        return None
    package = KINDS[name].resource.partition(".kinds.")[0]
    own = (platform for platform, session in PLATFORMS.items() if session.startswith(f"{package}."))
    return next(own, None) or kind_named(name).platform


def session_type(platform: Platform) -> type[Session]:
    return cast(type[Session], resolve_name(PLATFORMS[platform]))


register("kubevirt_pvc", "vmflow.kube.kinds.disk.resource:Pvc")
register("kubevirt_dv", "vmflow.kube.kinds.disk.resource:DataVolume")
register("kubevirt_rs", "vmflow.kube.kinds.replicaset.resource:ReplicaSet")
register("kubevirt_vm", "vmflow.kube.kinds.vm.resource:VirtualMachine")
register("kubevirt_snapshot", "vmflow.kube.kinds.snapshot.resource:Snapshot")
register("kubevirt_restore", "vmflow.kube.kinds.restore.resource:Restore")
register("k8s_scale", "vmflow.kube.kinds.scale.resource:Scale")
register("k8s", "vmflow.kube.kinds.k8s.resource:AnyObject", is_slow_to_find=True)
register("decort_kvmvm", "vmflow.decort.kinds.kvmvm.resource:Kvmvm")
register("decort_disk", "vmflow.decort.kinds.disk.resource:DataDisk")
register("decort_vins", "vmflow.decort.kinds.vins.resource:PrivateNetwork")
register("decort_rg", "vmflow.decort.kinds.rg.resource:ResourceGroup")
register("decort_snapshot", "vmflow.decort.kinds.snapshot.resource:VmSnapshot")
register("decort_restore", "vmflow.decort.kinds.restore.resource:VmRestore")
register(
    "guest_script",
    "vmflow.kube.kinds.script.resource:KubeScript",
    elsewhere=("vmflow.decort.kinds.script.resource:DecortScript",),
)
