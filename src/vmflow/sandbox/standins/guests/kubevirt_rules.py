"""What KubeVirt's webhooks refuse and fill in. Each rule yields the field at fault and a message."""

import base64
import copy
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatch

from vmflow.sandbox.standins.guests.instances import FINALIZER
from vmflow.sandbox.standins.guests.instancetypes import conflicts
from vmflow.sandbox.standins.guests.marshalling import round_trip
from vmflow.sandbox.standins.objects import Json, claim_names, dig, labels_of, selects
from vmflow.sandbox.standins.quantities import canonical, value_of

Causes = Iterator[tuple[str, str]]

RUN_STRATEGIES = ("Always", "Halted", "Manual", "RerunOnFailure", "Once", "WaitAsReceiver")
MAX_INLINE_CLOUD_INIT = 2048
_MACHINE_TYPES = {"amd64": ["q35*", "pc-q35*"], "arm64": ["virt*"], "s390x": ["s390-ccw-virtio*"]}
_BINDINGS = {"bridge", "masquerade", "sriov", "passtBinding", "binding"}
_DISCONTINUED_BINDINGS = {"slirp", "macvtap", "passt"}
_RESERVED_LABELS = {
    f"kubevirt.io/{name}" for name in ("created-by", "nodeName", "migrationJobUID", "migrationTargetNodeName")
}
_INTERFACE_MODELS = {"e1000", "e1000e", "igb", "ne2k_pci", "pcnet", "rtl8139", "virtio"}
_MAC_ADDRESS = r"(?i)[0-9a-f]{2}([:-])([0-9a-f]{2}\1){4}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4}"
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"


def within(prefix: str, causes: Causes) -> Causes:
    for field, message in causes:
        yield f"{prefix}.{field}", message


def _devices(spec: Json, kind: str) -> list[Json]:
    return dig(spec, "domain", "devices", kind) or []


def _repeats(items: list[Json], field: str) -> Causes:
    for name, times in Counter(item["name"] for item in items).items():
        if times > 1:
            yield field, f"must not hold the name '{name}' twice"


def _resources(domain: Json) -> Causes:
    requests, limits = (dig(domain, "resources", part) or {} for part in ("requests", "limits"))
    for name in ("memory", "cpu"):
        if name in requests and name in limits and value_of(requests[name]) > value_of(limits[name]):
            yield f"resources.requests.{name}", f"'{requests[name]}' is greater than the limit '{limits[name]}'"
    if "memory" in requests and 0 < value_of(requests["memory"]) < 10**6:
        yield "resources.requests.memory", f"'{requests['memory']}': must be greater than or equal to 1M"
    page, memory = (
        dig(domain, "memory", "hugepages", "pageSize"),
        requests.get("memory") or dig(domain, "memory", "guest"),
    )
    if page is None:
        return
    try:
        if memory and value_of(memory) % value_of(page):
            yield "resources.requests.memory", f"'{memory}' must be a whole multiple of the page size '{page}'"
    except (ValueError, ZeroDivisionError):
        yield "memory.hugepages.pageSize", f"'{page}' is not a size"


def _platform(spec: Json) -> Causes:
    domain = spec["domain"]
    machine, allowed = dig(domain, "machine", "type"), _MACHINE_TYPES.get(spec.get("architecture") or "amd64", [])
    if machine and not any(fnmatch(machine, pattern) for pattern in allowed):
        yield "domain.machine.type", f"is not supported: {machine} (allowed values: {allowed})"
    bootloader, smm = dig(domain, "firmware", "bootloader") or {}, dig(domain, "features", "smm")
    if len(bootloader) > 1:
        yield "domain.firmware.bootloader", "has both EFI and BIOS configured, but they are mutually exclusive"
    if (
        "efi" in bootloader
        and bootloader["efi"].get("secureBoot", True)
        and (smm is None or not smm.get("enabled", True))
    ):
        yield (
            "domain.firmware.bootloader",
            "has EFI SecureBoot enabled. SecureBoot requires SMM, which is currently disabled",
        )
    for index, feature in enumerate(dig(domain, "cpu", "features") or []):
        if feature.get("policy", "") not in ("", "force", "require", "optional", "disable", "forbid"):
            yield f"domain.cpu.features[{index}].policy", f"'{feature['policy']}' is not a supported policy"
    for index, device in enumerate(_devices(spec, "inputs")):
        if device.get("bus", "") not in ("", "usb", "virtio") or device["type"] != "tablet":
            yield f"domain.devices.inputs[{index}]", "must be a tablet on the usb or virtio bus"
    for field, pattern in (("hostname", _DNS_LABEL), ("subdomain", rf"{_DNS_LABEL}(\.{_DNS_LABEL})*")):
        if spec.get(field) and not re.fullmatch(pattern, spec[field]):
            yield field, "does not conform to the Kubernetes DNS naming rules"


def _disks(spec: Json) -> Causes:
    disks, volumes = _devices(spec, "disks"), {volume["name"]: volume for volume in spec.get("volumes", [])}
    yield from _repeats(disks, "domain.devices.disks")
    for index, disk in enumerate(disks):
        field, volume = f"domain.devices.disks[{index}]", volumes.get(disk["name"])
        targets = [disk[target] for target in ("disk", "lun", "cdrom") if target in disk]
        if volume is None and "cdrom" not in disk:
            yield f"{field}.name", f"'{disk['name']}' not found among the volumes"
        if dig(disk, "cdrom", "bus") == "virtio":
            yield f"{field}.cdrom.bus", "is invalid: Bus type virtio is invalid for CD-ROM device"
        if not re.fullmatch(r"[A-Za-z0-9_.+-]*", disk.get("serial", "")):
            yield f"{field}.serial", "must be made up of the following characters [A-Za-z0-9_.+-], if specified"
        if volume and "lun" in disk and not volume.keys() & {"persistentVolumeClaim", "dataVolume"}:
            yield f"{field}.lun", "can only be mapped to a DataVolume or PersistentVolumeClaim volume"
        if not re.fullmatch(_DNS_LABEL, disk["name"]):
            yield f"{field}.name", "must be a DNS label"
        if len(targets) > 1:
            yield field, "can only have a single target type defined"
        for bus in {target.get("bus", "") for target in targets} - {"", "virtio", "sata", "scsi", "usb"}:
            yield field, f"is on the bus '{bus}', which is not supported"
    orders = [device["bootOrder"] for device in [*disks, *_devices(spec, "interfaces")] if "bootOrder" in device]
    if len(set(orders)) < len(orders) or min(orders, default=1) < 1:
        yield "domain.devices", "must have boot orders that are unique and above 0"


def _cloud_init(source: Json) -> Causes:
    forms = {"userData": "secretRef", "networkData": "networkDataSecretRef"}
    if not any(source.values()):
        yield "userData", "or network data must be given"
    for plain, secret in forms.items():
        encoded = f"{plain}Base64"
        if sum(bool(source.get(form)) for form in (plain, encoded, secret)) > 1:
            yield plain, "must have only one source set"
        try:
            size = len(source.get(plain, "").encode() or base64.b64decode(source.get(encoded, ""), validate=True))
        except ValueError:
            yield encoded, "is not a valid base64 value"
        else:
            if size > MAX_INLINE_CLOUD_INIT:
                yield plain, f"exceeds {MAX_INLINE_CLOUD_INIT} byte limit. Should use {secret} for larger data"


def _volumes(spec: Json) -> Causes:
    yield from _repeats(spec.get("volumes", []), "volumes")
    for index, volume in enumerate(spec.get("volumes", [])):
        if len(volume.keys() - {"name"}) != 1:
            yield f"volumes[{index}]", "must have exactly one source type set"
        if "hostDisk" in volume:
            yield f"volumes[{index}]", "is refused: HostDisk feature gate is not enabled"
        for source in volume.keys() & {"cloudInitNoCloud", "cloudInitConfigDrive"}:
            yield from within(f"volumes[{index}].{source}", _cloud_init(volume[source]))


def _networks(spec: Json) -> Causes:
    interfaces, networks = _devices(spec, "interfaces"), spec.get("networks", [])
    yield from _repeats(interfaces, "domain.devices.interfaces")
    yield from _repeats(networks, "networks")
    for index, network in enumerate(networks):
        if len(network.keys() - {"name"}) != 1:
            yield f"networks[{index}]", "should have exactly one network type"
        if all(interface["name"] != network["name"] for interface in interfaces):
            yield f"networks[{index}].name", f"'{network['name']}' not found among the interfaces"
    if sum("pod" in network for network in networks) > 1:
        yield "domain.devices.interfaces", "has more than one interface connected to a pod network"
    for index, interface in enumerate(interfaces):
        field = f"domain.devices.interfaces[{index}]"
        paired = next((network for network in networks if network["name"] == interface["name"]), None)
        if paired is None:
            yield f"{field}.name", f"'{interface['name']}' not found among the networks"
        elif "masquerade" in interface and "pod" not in paired:
            yield field, "uses masquerade, which is only implemented with the pod network"
        if (address := interface.get("macAddress")) and not re.fullmatch(_MAC_ADDRESS, address):
            yield f"{field}.macAddress", f"is a malformed MAC address ({address})"
        if (model := interface.get("model")) and model not in _INTERFACE_MODELS:
            yield f"{field}.model", f"{model} is not supported"
        if discontinued := interface.keys() & _DISCONTINUED_BINDINGS:
            yield field, f"uses {min(discontinued)}, whose support was discontinued in v1.3"
        elif len(interface.keys() & _BINDINGS) != 1:
            yield field, "must have exactly one binding method or binding plugin"


def _instance_spec(spec: Json) -> Causes:
    yield from within("domain", _resources(spec["domain"]))
    for rule in (_platform, _disks, _volumes, _networks):
        yield from rule(spec)


def _template(template: Json) -> Causes:
    if "spec" in template:
        yield from within("template.spec", _instance_spec(template["spec"]))
    else:
        yield "template.spec", "is missing"


def _selector(selector: Json, template: Json) -> Causes:
    for term in selector.get("matchExpressions", []):
        takes_values = {"In": True, "NotIn": True, "Exists": False, "DoesNotExist": False}.get(term["operator"])
        if takes_values != bool(term.get("values")):
            yield "spec.selector", f"is invalid: operator {term['operator']} with values {term.get('values', [])}"
            return
    if not selects(selector, labels_of(template)):
        yield "spec.selector", "does not match labels"


def _machine_spec(spec: Json) -> Causes:
    yield from _template(spec["template"])
    yield from conflicts(spec)
    mounted = claim_names(dig(spec, "template", "spec") or {})
    for index, template in enumerate(spec.get("dataVolumeTemplates", [])):
        if not (name := dig(template, "metadata", "name")):
            yield f"dataVolumeTemplates[{index}].metadata.name", "must not be empty"
        elif name not in mounted:
            yield f"dataVolumeTemplates[{index}]", "must be referenced in the VMI template's 'volumes' list"
    if "running" in spec and "runStrategy" in spec:
        yield "running", "and runStrategy are mutually exclusive"
    elif "running" not in spec and spec.get("runStrategy") not in RUN_STRATEGIES:
        yield "runStrategy", f"must be one of {', '.join(RUN_STRATEGIES)}"


def check_instance(vmi: Json, by_kubevirt: bool) -> Causes:
    yield from within("spec", _instance_spec(vmi["spec"]))
    paths = [
        ("resources", "requests", "memory"),
        ("resources", "limits", "memory"),
        ("memory", "guest"),
        ("memory", "hugepages"),
    ]
    if not any(dig(vmi["spec"]["domain"], *path) for path in paths):
        yield "spec.domain.resources.requests.memory", "or another amount of memory must be set: no memory requested"
    if not by_kubevirt and labels_of(vmi).keys() & _RESERVED_LABELS:
        yield "metadata.labels", "holds reserved kubevirt.io/ labels, whose creation is prohibited"


def check_replica_set(replica_set: Json) -> Causes:
    yield from within("spec", _template(replica_set["spec"]["template"]))
    yield from _selector(replica_set["spec"]["selector"], replica_set["spec"]["template"])


def check_machine(vm: Json, old: Json | None) -> Causes:
    yield from within("spec", _machine_spec(vm["spec"]))
    snapshot, restore = (dig(old, "status", f"{work}InProgress") for work in ("snapshot", "restore"))
    if old and any(vm["spec"].get(field) != old["spec"].get(field) for field in ("running", "runStrategy")):
        if snapshot:
            yield "spec", f"is locked: Cannot update vm running state until snapshot {snapshot!r} completes"
        if restore:
            yield "spec", f"is locked: Cannot update VM runStrategy until restore {restore!r} completes"
    if snapshot and dig(vm, "spec", "template", "spec", "volumes") != dig(old, "spec", "template", "spec", "volumes"):
        yield "spec", f"is locked: Cannot update vm disks or volumes until snapshot {snapshot!r} completes"


def check_pool(pool: Json, old: Json | None) -> Causes:
    template = pool["spec"]["virtualMachineTemplate"]
    yield from within("spec.virtualMachineTemplate.spec", _machine_spec({"template": {}, **template.get("spec", {})}))
    yield from _selector(pool["spec"]["selector"], template)
    if old and old["spec"]["selector"] != pool["spec"]["selector"]:
        yield "spec.selector", "is immutable after creation"


def _default_platform(spec: Json, *identifiers: str) -> None:
    architecture = spec.setdefault("architecture", "amd64")
    machine_type = _MACHINE_TYPES.get(architecture, ["q35"])[0].rstrip("*")
    spec["domain"].setdefault("machine", {}).setdefault("type", machine_type)
    for identifier in identifiers:
        spec["domain"].setdefault("firmware", {}).setdefault(identifier, str(uuid.uuid4()))


def _default_size(domain: Json) -> None:
    """A guest has room to grow fourfold. Its memory can grow only if it starts with 1 GiB."""
    cpu, memory = domain.setdefault("cpu", {}), domain.setdefault("memory", {})
    if not cpu.keys() & {"sockets", "cores", "threads"}:
        cpu.update(cores=1, threads=1)
    cpu.setdefault("maxSockets", 4 * cpu.setdefault("sockets", 1))
    resources = domain["resources"]
    if guest := memory.get("guest") or dig(resources, "requests", "memory") or dig(resources, "limits", "memory"):
        memory["guest"] = guest
        if value_of(guest) >= value_of("1Gi"):
            memory.setdefault("maxGuest", canonical(f"{4 * value_of(guest) // 1024}Ki"))


def defaulted_machine(vm: Json, is_new: bool) -> Json:
    vm = {**vm, "spec": round_trip(vm["spec"])}
    _default_platform(vm["spec"]["template"]["spec"], *(("uuid", "serial") if is_new else ()))
    return vm


def defaulted_instance(vmi: Json) -> Json:
    vmi = {**copy.deepcopy(vmi), "spec": round_trip(vmi["spec"])}
    spec, devices = vmi["spec"], vmi["spec"]["domain"]["devices"]
    vmi["metadata"]["finalizers"] = sorted({*vmi["metadata"].get("finalizers", []), FINALIZER})
    _default_platform(spec, "uuid")
    _default_size(spec["domain"])
    attached = {device["name"] for kind in ("disks", "filesystems") for device in _devices(spec, kind)}
    for volume in spec.get("volumes", []):
        if volume["name"] not in attached:
            devices.setdefault("disks", []).append({"name": volume["name"], "disk": {"bus": "virtio"}})
    if not spec.get("networks") and not devices.get("interfaces") and devices.get("autoattachPodInterface", True):
        devices["interfaces"], spec["networks"] = [{"name": "default", "bridge": {}}], [{"name": "default", "pod": {}}]
    return vmi
