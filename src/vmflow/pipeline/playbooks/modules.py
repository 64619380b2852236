"""The Ansible modules that vmflow can stand in for."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from vmflow import kinds
from vmflow.pipeline.playbooks import adapters

COLLECTION = "vmflow.cloud"


@dataclass(frozen=True)
class Module:
    kind: str
    adapt: adapters.Adapter = adapters.as_they_are
    waits: bool = True
    """Unless the task says otherwise."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """The outputs that the module has other names for, by those names."""


_KEPT = {
    "kubevirt_pvc": Module("kubevirt_pvc", adapters.claim, waits=False),
    "kubevirt_rs": Module("kubevirt_rs", adapters.whole_lists),
    "k8s_scale": Module("k8s_scale"),
    "decort_kvmvm": Module("decort_kvmvm", adapters.decort_kvmvm),
    "decort_disk": Module("decort_disk", adapters.decort_disk),
    "decort_rg": Module("decort_rg", adapters.decort_rg),
    "decort_vins": Module("decort_vins", facts={"int_net_addr": "ipcidr", "ext_ip_addr": "nat_ip"}),
}
"""These mean the same in vmflow's collection as in their own."""
OTHERS = _KEPT | {
    "kubevirt_vm": Module("kubevirt_vm", adapters.whole_lists, waits=False),
    "kubevirt_cdi_upload": Module("kubevirt_pvc", adapters.upload),
    "k8s": Module("k8s", waits=False),
}
_COMMUNITY_VM = Module("kubevirt_vm", adapters.community_vm)
_COMMUNITY = ("community.kubevirt", "community.general")
_ONLY_COMMUNITY = {"memory", "disks", "interfaces", "datavolumes", "cpu_cores", "cloud_init_nocloud", "ephemeral"}
_NEVER_COMMUNITY = {"spec", "running", "run_strategy", "instancetype", "preference", "data_volume_templates"}

_GROUPS = {
    "k8s": ("k8s", "kubevirt_"),
    "kubernetes.core.k8s": ("k8s",),
    "community.kubernetes.k8s": ("k8s",),
    "community.kubevirt.k8s": ("kubevirt_",),
    f"{COLLECTION}.kubernetes": ("k8s", "kubevirt_"),
    f"{COLLECTION}.decort": ("decort_",),
}
"""For `module_defaults`: how the names of each group's modules begin."""


def own_module(kind: str) -> Module:
    """The module for a kind in vmflow's collection."""
    adapt = adapters.vm if kind == "kubevirt_vm" else adapters.as_they_are
    return _KEPT.get(kind) or Module(kind, adapt)


def module_named(name: str, options: object = None, collections: Collection[str] = ()) -> Module | None:
    """By its short or full name. A short one may take the task's options, or the play's `collections`, to tell."""
    if not (match := re.fullmatch(r"(?:(\w+\.\w+)\.)?(\w+)", name)):
        return None
    collection, short = match.groups()
    if (
        short in kinds.KINDS
        and kinds.platform_of(short)
        and COLLECTION in ([collection] if collection else collections)
    ):
        return own_module(short)
    if short == "kubevirt_vm" and (collection in _COMMUNITY if collection else _is_community_vm(options)):
        return _COMMUNITY_VM
    return OTHERS.get(short)


def _is_community_vm(options: object) -> bool:
    if not isinstance(options, dict) or _NEVER_COMMUNITY & options.keys():
        return False
    return bool(_ONLY_COMMUNITY & options.keys()) or options.get("state") == "running"


def is_known_group(key: str) -> bool:
    return key.removeprefix("group/") in _GROUPS


def has_defaults_from(key: str, module: str) -> bool:
    """Whether an entry of `module_defaults` is for this module."""
    collection, _, short = module.rpartition(".")
    if key.startswith("group/"):
        return short.startswith(_GROUPS.get(key.removeprefix("group/"), ()))
    their_collection, _, their_short = key.rpartition(".")
    return short == their_short and (collection == their_collection or not (collection and their_collection))
