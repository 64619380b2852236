"""Instance types: what they add to a VM, what they conflict with, and how one is inferred from a volume."""

import copy
from collections.abc import Iterator

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.objects import Json, dig, key_of, labels_of

SIZES = {
    "u1.nano": (1, "512Mi"),
    "u1.micro": (1, "1Gi"),
    "u1.small": (1, "2Gi"),
    "u1.medium": (1, "4Gi"),
    "u1.2xmedium": (2, "4Gi"),
    "u1.large": (2, "8Gi"),
    "u1.xlarge": (4, "16Gi"),
}
"""The CPUs and the memory of those that the sandbox comes with."""

_ANY_OTHER: Json = {"cpu": {"guest": 1}, "memory": {"guest": "1Gi"}}
_CONFLICTING = (
    *(("resources", part, name) for part in ("requests", "limits") for name in ("cpu", "memory")),
    *(("cpu", name) for name in ("sockets", "cores", "threads")),
    ("memory", "guest"),
)


def expanded(cluster: Cluster, vm: Json) -> Json:
    """The template's spec, with the CPUs and the memory of the VM's instance type."""
    spec: Json = copy.deepcopy(vm["spec"]["template"]["spec"])
    if matcher := vm["spec"].get("instancetype"):
        size = dig(cluster.instance_types.get("", matcher.get("name", "")), "spec") or _ANY_OTHER
        spec["domain"].setdefault("cpu", {}).update(sockets=size["cpu"]["guest"], cores=1, threads=1)
        spec["domain"].setdefault("memory", {})["guest"] = size["memory"]["guest"]
    return spec


def conflicts(vm_spec: Json) -> Iterator[tuple[str, str]]:
    for path in _CONFLICTING if "instancetype" in vm_spec else ():
        if dig(vm_spec, "template", "spec", "domain", *path):
            yield f"template.spec.domain.{'.'.join(path)}", "conflicts with selected instance type"


async def with_inferred_matchers(cluster: Cluster, vm: Json) -> Json:
    """Raises `ApiError` with the webhook's refusal."""
    spec = dict(vm["spec"])
    for field in ("instancetype", "preference"):
        matcher = spec.get(field) or {}
        if not (volume := matcher.get("inferFromVolume")):
            continue
        if matcher.get("name"):
            raise ApiError(422, f"spec.{field}.name must not be set beside inferFromVolume")
        label = f"instancetype.kubevirt.io/default-{field}"
        if name := labels_of(await _origin(cluster, vm, volume)).get(label):
            spec[field] = {"name": name}
        elif matcher.get("inferFromVolumeFailurePolicy") == "Ignore":
            del spec[field]
        else:
            raise ApiError(400, f"unable to find required {label} label on the volume")
    return {**vm, "spec": spec}


async def _origin(cluster: Cluster, vm: Json, volume_name: str) -> Json:
    """The claim or the DataSource whose labels speak for the volume."""
    volumes = {each["name"]: each for each in dig(vm, "spec", "template", "spec", "volumes") or []}
    if volume_name not in volumes:
        raise ApiError(400, f"unable to find volume {volume_name} to infer defaults")
    volume, namespace = volumes[volume_name], key_of(vm)[0]
    name = dig(volume, "dataVolume", "name") or dig(volume, "persistentVolumeClaim", "claimName")
    store, place = cluster.claims, name and {"name": name}
    for template in vm["spec"].get("dataVolumeTemplates", []):
        if dig(template, "metadata", "name") == name:
            reference = dig(template, "spec", "sourceRef")
            store = cluster.data_sources if reference else cluster.claims
            place = reference or dig(template, "spec", "source", "pvc")
    if not place:
        return {}
    return await cluster.urgent_api.call("GET", store.path(place.get("namespace") or namespace, place["name"]))
