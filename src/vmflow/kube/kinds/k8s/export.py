"""Finding the objects that have no kind of their own in vmflow, and one of them as a status line and as options."""

import asyncio
import base64
import contextlib
import json
from dataclasses import replace
from typing import Any

from vmflow.core.listing import Layer, LiveObject, Private, Search
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.discovery import removable_kinds
from vmflow.kube.export import Exporter
from vmflow.kube.kinds.k8s.rules import rules_for
from vmflow.kube.kinds.k8s.spec import own_kind
from vmflow.kube.kinds.k8s.status import object_verdict
from vmflow.kube.listing import found, listed
from vmflow.kube.objects import CONFIG_MAPS, NAMESPACES, NETWORKS, SECRETS, SERVICES, Api, Object, dig, name_of
from vmflow.kube.ownership import namespace_ref, read_mark

_USED_BY_GUESTS = (SECRETS, CONFIG_MAPS, NETWORKS)
_DEFAULTS: dict[str, dict[str, Any]] = {
    SECRETS.kind: {"type": "Opaque"},
    SERVICES.kind: {
        "spec.type": "ClusterIP",
        "spec.sessionAffinity": "None",
        "spec.ipFamilyPolicy": "SingleStack",
        "spec.internalTrafficPolicy": "Cluster",
        "spec.externalTrafficPolicy": "Cluster",
        "spec.allocateLoadBalancerNodePorts": True,
    },
    NAMESPACES.kind: {"spec.finalizers": ["kubernetes"]},
}


async def find_objects(cluster: Cluster, search: Search) -> list[LiveObject]:
    """Whatever bears a mark. A wider search adds the Services, and what guests and disks may use."""
    marked = replace(search, only_marked=True)

    async def of_kind(api: Api) -> list[LiveObject]:
        if not api.namespaced and search.scopes is not None:
            objects = await listed(cluster, api, replace(marked, scopes=None)) if api == NAMESPACES else []
            return [found_object(each) for each in objects if namespace_ref(name_of(each)) in search.scopes]
        if api != SERVICES and api not in _USED_BY_GUESTS:
            return [found_object(each) for each in await listed(cluster, api, marked) if read_mark(each)]
        entries = map(found_object, await listed(cluster, api, search))
        return [replace(each, is_incidental=api != SERVICES and each.mark is None) for each in entries]

    apis = [api for api in await removable_kinds(cluster) if not own_kind(api.version, api.kind)]
    return [each for entries in await asyncio.gather(*map(of_kind, apis)) for each in entries]


def found_object(obj: Object) -> LiveObject:
    verdict = object_verdict(obj)
    runs_something = any(
        dig(obj, f"spec.{key}") for key in ("template", "virtualMachineTemplate", "containers", "domain")
    )
    layer = Layer.GUESTS if runs_something else Layer.PARTS
    entry = found(
        "k8s", obj, layer, verdict.reason or "Ready", verdict.ready, api_version=obj["apiVersion"], kind=obj["kind"]
    )
    return replace(entry, addresses=service_addresses(obj))


def service_addresses(obj: Object) -> list[str]:
    if (obj["apiVersion"], obj["kind"]) != (SERVICES.version, SERVICES.kind):
        return []
    outside = [each.get("ip") or each.get("hostname") for each in dig(obj, "status.loadBalancer.ingress", [])]
    return [each for each in (*outside, *dig(obj, "spec.clusterIPs", [])) if each and each != "None"]


def without_assigned_ports(service: Object, with_managers: Object | None) -> Object:
    """A node port that nobody wrote is the server's choice, and a copy of the Service must get another."""
    managed = [dig(each, "fieldsV1.f:spec.f:ports", {}) for each in dig(with_managers, "metadata.managedFields", [])]
    chosen = [json.loads(key[2:]) for ports in managed for key, fields in ports.items() if "f:nodePort" in fields]
    ports = [
        port
        if {"port": port["port"], "protocol": port["protocol"]} in chosen
        else {key: value for key, value in port.items() if key != "nodePort"}
        for port in dig(service, "spec.ports", [])
    ]
    return service | {"spec": service["spec"] | {"ports": ports}} if ports else service


def object_options(obj: Object) -> dict[str, Any]:
    is_core = obj["apiVersion"] == "v1"
    exporter = Exporter(
        obj, rules_for(obj["apiVersion"], obj["kind"]), _DEFAULTS.get(obj["kind"], {}) if is_core else {}
    )
    rest = exporter.rest
    if is_core and obj["kind"] == SECRETS.kind:
        _as_text_where_possible(exporter)
    for port in dig(rest, "spec.ports", []) if is_core and obj["kind"] == SERVICES.kind else []:
        for key, default in (("protocol", "TCP"), ("targetPort", port.get("port"))):
            if port.get(key) == default:
                del port[key]
    dig(rest, "metadata.labels", {}).pop("kubernetes.io/metadata.name", None)
    metadata = {"name": exporter.name, **{key: value for key, value in rest.pop("metadata", {}).items() if value}}
    definition = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, **rest}
    return {"definition": definition} | ({"namespace": scope} if (scope := exporter.options["namespace"]) else {})


def _as_text_where_possible(exporter: Exporter) -> None:
    """A secret comes from an environment variable, which holds only text."""
    data = exporter.rest.get("data", {})
    for key, value in list(data.items()):
        with contextlib.suppress(ValueError):
            if isinstance(value, Private) and "\0" not in (text := base64.b64decode(value.value).decode()):
                exporter.rest.setdefault("stringData", {})[key] = Private(value.name, text)
                del data[key]
    if not data:
        exporter.take("data")
