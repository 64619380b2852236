"""`image`, `cpu` and `ssh`, as the options that a person would have written in their place. No I/O."""

from typing import Any, TypeVar

from vmflow.core.secrets import holds_secret
from vmflow.guest.cloud_config import as_yaml, read_user_data, with_administrator
from vmflow.kube.kinds.guest.image import ROOT
from vmflow.kube.kinds.guest.spec import CloudInit, TemplateSpec
from vmflow.kube.objects import Object, dig

SpecT = TypeVar("SpecT", bound=TemplateSpec)

# Under the default binding, bridge, a guest cannot migrate, and so cannot grow while it runs.
POD_INTERFACE: Object = {"name": "default", "masquerade": {}, "network": {"pod": {}}}


def root_disk(volume: Object) -> Object:
    return {"name": ROOT, "disk": {"bus": "virtio"}, "volume": volume}


def topology(cpus: int) -> Object:
    """Only sockets can be added to a guest that runs."""
    return {"sockets": cpus, "cores": 1, "threads": 1}


def spelt_out(spec: SpecT) -> SpecT:
    longer: dict[str, Any] = {}
    if spec.root_volume:
        longer["disks"] = [root_disk(spec.root_volume), *(spec.disks or [])]
        settings = ("interfaces", "autoattachPodInterface")
        has_own = any(dig(raw, f"domain.devices.{each}") is not None for raw in spec.raw_guests for each in settings)
        if spec.interfaces is None and not has_own:
            longer["interfaces"] = [POD_INTERFACE]
    if spec.ssh and not spec.closed_user_data and (keys := spec.ssh.public_keys(is_new_system=bool(spec.image))):
        given = spec.cloud_init_nocloud or CloudInit()
        data = with_administrator(read_user_data(given.userData or {}), spec.ssh.user, keys)
        text = as_yaml(data, is_secret=holds_secret(given.userData))
        longer["cloud_init_nocloud"] = given.model_copy(update={"userData": text})
    return spec.model_copy(update=longer) if longer else spec
