"""Builds a VMI template from its options."""

import base64
import copy
import functools
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from vmflow.core.credentials import has_credential
from vmflow.core.marks import MANAGED
from vmflow.core.secrets import holds_secret
from vmflow.kube.diff.merge import by_name
from vmflow.kube.kinds.guest.short_form import topology
from vmflow.kube.kinds.guest.spec import BINDINGS, CLOUD_INIT_DISK, NodeAffinity, PodAffinity, TemplateSpec
from vmflow.kube.objects import SECRETS, Object, dig, name_of, namespace_of, put, uid_of

_SPEC = "spec.template.spec"
SCALARS = {
    "memory": "domain.resources.requests.memory",
    "memory_limit": "domain.resources.limits.memory",
    "cpu_cores": "domain.cpu.cores",
    "cpu_shares": "domain.resources.requests.cpu",
    "cpu_limit": "domain.resources.limits.cpu",
    "cpu_model": "domain.cpu.model",
    "cpu_features": "domain.cpu.features",
    "machine_type": "domain.machine.type",
    "smbios_uuid": "domain.firmware.uuid",
    "hugepage_size": "domain.memory.hugepages.pageSize",
    "hostname": "hostname",
    "subdomain": "subdomain",
    "node_selector": "nodeSelector",
}
_COMPOUNDS = {
    "bootloader": "domain.firmware.bootloader",
    "tablets": "domain.devices.inputs",
    "disks": "domain.devices.disks",
    "volumes": "volumes",
    "interfaces": "domain.devices.interfaces",
    "networks": "networks",
    "affinity": "affinity.podAffinity",
    "anti_affinity": "affinity.podAntiAffinity",
    "node_affinity": "affinity.nodeAffinity",
}
_NAMES = {
    "spec.template.metadata.labels": "labels",
    **{f"{_SPEC}.{path}": option for option, path in (SCALARS | _COMPOUNDS).items() if option != "node_selector"},
}

_SOFT = "preferredDuringSchedulingIgnoredDuringExecution"
_HARD = "requiredDuringSchedulingIgnoredDuringExecution"
_MOST_INLINE_BYTES = 2048
_CLOUD_INIT_DATA = {"userData": "secretRef", "networkData": "networkDataSecretRef"}


def option_names(spec: TemplateSpec) -> dict[str, str]:
    """What to call each path in a list of changes."""
    short = {
        "domain.cpu.sockets": spec.cpu and "cpu",
        "domain.memory.guest": spec.has_guest_memory and "memory",
        "nodeSelector": spec.node_selector is not None and "node_selector",
    }
    return _NAMES | {f"{_SPEC}.{path}": option for path, option in short.items() if option}


def build_template(spec: TemplateSpec, current: Object) -> Object:
    """What the options ask for. `current` is the template's spec as it stands; an option replaces only its own part."""
    given = spec.model_dump(include=set(SCALARS), exclude_none=True)
    guest: Object = {"domain": {"devices": {}}}
    for option, value in given.items():
        put(guest, SCALARS[option], value)
    if spec.cpu:
        guest["domain"].setdefault("cpu", {}).update(topology(spec.cpu))
    if spec.headless is not None:
        guest["domain"]["devices"]["autoattachGraphicsDevice"] = not spec.headless
    if spec.tablets is not None:
        put(guest, _COMPOUNDS["tablets"], [{**t.model_dump(exclude_none=True), "type": "tablet"} for t in spec.tablets])
    put(guest, _COMPOUNDS["bootloader"], _bootloader(spec, current))
    put(guest, _COMPOUNDS["affinity"], _pod_affinity(spec.affinity))
    put(guest, _COMPOUNDS["anti_affinity"], _pod_affinity(spec.anti_affinity))
    put(guest, _COMPOUNDS["node_affinity"], _node_affinity(spec.node_affinity))
    if spec.disks is not None or spec.cloud_init_nocloud is not None:
        disks, volumes = _storage(spec, current)
        put(guest, _COMPOUNDS["disks"], disks)
        put(guest, "volumes", volumes)
    if spec.interfaces is not None:
        existing = by_name(dig(current, _COMPOUNDS["interfaces"])) or {}
        interfaces, networks = _split(spec.interfaces, "network")
        for interface in interfaces:
            if interface["name"] not in existing and not BINDINGS & interface.keys():
                interface["bridge"] = {}
        put(guest, _COMPOUNDS["interfaces"], interfaces)
        put(guest, "networks", networks)

    template: Object = {"spec": guest}
    put(template, "metadata.labels", spec.labels)
    return template


def _split(items: list[Object], part: str) -> tuple[list[Object], list[Object]]:
    devices = [{key: value for key, value in item.items() if key != part} for item in items]
    return devices, [{**item[part], "name": item["name"]} for item in items if item.get(part)]


def _storage(spec: TemplateSpec, current: Object) -> tuple[list[Object], list[Object]]:
    """`disks` and `cloud_init_nocloud` share two lists, and leaving out one must not detach what it attached."""
    wanted_disks, wanted_volumes = _split(spec.disks or [], "volume")
    data = spec.cloud_init_nocloud.model_dump(exclude_none=True) if spec.cloud_init_nocloud else None
    additions: list[Object] = [{"disk": {"bus": "virtio"}}, {"cloudInitNoCloud": data}]
    lists = []
    for wanted, path, addition in zip(
        (wanted_disks, wanted_volumes), ("domain.devices.disks", "volumes"), additions, strict=True
    ):
        existing = dig(current, path, [])
        items = wanted if spec.disks is not None else [item for item in existing if item.get("name") != CLOUD_INIT_DISK]
        if data:
            items = [*items, {"name": CLOUD_INIT_DISK, **addition}]
        elif data is None and CLOUD_INIT_DISK not in (by_name(items) or {}):
            items = [*items, *(item for item in existing if item.get("name") == CLOUD_INIT_DISK)]
        lists.append(items)
    return lists[0], lists[1]


def _bootloader(spec: TemplateSpec, current: Object) -> Object | None:
    if spec.bootloader is None:
        return None
    # A bare `efi: {}` turns Secure Boot on, which the cluster refuses without SMM.
    smm = dig(current, "domain.features.smm")
    settled = dig(current, "domain.firmware.bootloader.efi") is not None or (
        smm is not None and smm.get("enabled", True)
    )
    return {spec.bootloader: {"secureBoot": False} if spec.bootloader == "efi" and not settled else {}}


def _expressions(rule: Any) -> Object:
    return {"matchExpressions": [test.model_dump(exclude_none=True) for test in rule.term.match_expressions]}


def _pod_affinity(rules: PodAffinity | None) -> Object | None:
    def term(rule: Any) -> Object:
        return {"labelSelector": _expressions(rule), "topologyKey": rule.topology_key}

    affinity: Object = {}
    if rules and rules.soft is not None:
        affinity[_SOFT] = [{"weight": rule.weight, "podAffinityTerm": term(rule)} for rule in rules.soft]
    if rules and rules.hard is not None:
        affinity[_HARD] = [term(rule) for rule in rules.hard]
    return affinity or None


def _node_affinity(rules: NodeAffinity | None) -> Object | None:
    affinity: Object = {}
    if rules and rules.soft is not None:
        affinity[_SOFT] = [{"weight": rule.weight, "preference": _expressions(rule)} for rule in rules.soft]
    if rules and rules.hard is not None:
        # An empty list of terms would match no node at all.
        affinity[_HARD] = {"nodeSelectorTerms": [_expressions(rule) for rule in rules.hard]} if rules.hard else None
    return affinity or None


def taken_out(spec: TemplateSpec, manifest: Object) -> set[str]:
    """What the step removes in so many words: cloud-init, and the medium of a drive that is listed empty."""
    disks = dig(manifest, f"{_SPEC}.{_COMPOUNDS['disks']}", [])
    media = {f"volumes[{disk.get('name')}]" for disk in disks if "cdrom" in disk}
    return media | {
        f"{each}[{CLOUD_INIT_DISK}]" for each in ("disks", "volumes") if spec.cloud_init_nocloud is not None
    }


def without_unplugged_interfaces(manifest: Object, live: Object | None) -> Object:
    """KubeVirt takes an interface with `state: absent` out of the template, once it has left the guest."""
    path = f"{_SPEC}.{_COMPOUNDS['interfaces']}"
    absent = {each.get("name") for each in dig(manifest, path, []) if each.get("state") == "absent"}
    if gone := absent - {each.get("name") for each in dig(live, path, [])}:
        for place in (path, f"{_SPEC}.networks"):
            put(manifest, place, [each for each in dig(manifest, place, []) if each.get("name") not in gone])
    return manifest


def with_cloud_init_apart(manifest: Object, live: Object | None) -> tuple[Object, Object | None]:
    """The manifest without the cloud-init that is secret or too long, and the Secret that it then refers to.

    The Secret is named for its content. So new content is a change of template, and old guests keep their own. What
    is stored inline already stays until it changes, since moving it would take a restart.
    """
    manifest = copy.deepcopy(manifest)
    stored = by_name(dig(live, f"{_SPEC}.volumes")) or {}
    data: dict[str, str] = {}
    references: list[Object] = []
    has_secret = False
    for volume in dig(manifest, f"{_SPEC}.volumes", []):
        source, as_stored = (_cloud_init_of(each) for each in (volume, stored.get(volume.get("name"))))
        for field, reference in _CLOUD_INIT_DATA.items():
            content, given = _content(source, field), [source.get(field), source.get(f"{field}Base64")]
            is_secret = holds_secret(given) or has_credential(content.decode(errors="replace"))
            if len(content) > _MOST_INLINE_BYTES or (is_secret and content != _content(as_stored, field)):
                has_secret |= is_secret
                data[field.lower()] = base64.b64encode(content).decode()
                source |= {field: None, f"{field}Base64": None, reference: {}}
                references.append(source[reference])
    if not data:
        return manifest, None
    name = cloud_init_prefix(manifest) + digest(data)
    if has_secret and name not in str(stored):
        name = cloud_init_prefix(manifest) + _slow_digest(json.dumps(data, sort_keys=True), namespace_of(manifest))
    for reference_to_secret in references:
        reference_to_secret["name"] = name
    metadata = {"name": name, "namespace": manifest["metadata"]["namespace"], "labels": {MANAGED: "true"}}
    return manifest, {"apiVersion": "v1", "kind": SECRETS.kind, "metadata": metadata, "immutable": True, "data": data}


def cloud_init_prefix(owner: Object) -> str:
    return f"{name_of(owner)[:200].rstrip('.-')}-cloudinit-"


def _cloud_init_of(volume: Object | None) -> Object:
    return dig(volume, "cloudInitNoCloud") or dig(volume, "cloudInitConfigDrive") or {}


def _content(source: Object, field: str) -> bytes:
    return str(source.get(field) or "").encode() or base64.b64decode(source.get(f"{field}Base64") or "")


@functools.lru_cache(maxsize=1024)
def _slow_digest(text: str, salt: str) -> str:
    """Whoever may view the VM sees the name, and could otherwise try passwords against it by the million."""
    return hashlib.scrypt(text.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=6).hex()


def owned_by(secret: Object, owner: Object) -> Object:
    """The Secret, marked to go when its owners do."""
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name_of(owner), "uid": uid_of(owner)}
    owners = [*dig(secret, "metadata.ownerReferences", []), reference]
    return {**secret, "metadata": {**secret["metadata"], "ownerReferences": owners}}


def digest(tree: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(tree, sort_keys=True).encode()).hexdigest()[:12]


def has_memory(manifest: Object) -> bool:
    paths = ("resources.requests.memory", "resources.limits.memory", "memory.guest", "memory.hugepages")
    return any(dig(manifest, f"{_SPEC}.domain.{path}") for path in paths)
