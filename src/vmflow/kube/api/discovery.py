"""Finds the API resources that a cluster serves."""

import asyncio

from vmflow.core.errors import InvalidInput, Problem, TransientError
from vmflow.core.spec import unknown_name
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.objects import (
    DEPLOYMENTS,
    EVENTS,
    JOBS,
    REPLICA_SETS,
    REPLICATION_CONTROLLERS,
    STATEFUL_SETS,
    VM_POOLS,
    VMI_SETS,
    Api,
    Object,
    dig,
    version_path,
)

KNOWN = {
    api.kind.lower(): api
    for api in (DEPLOYMENTS, STATEFUL_SETS, REPLICA_SETS, REPLICATION_CONTROLLERS, JOBS, VMI_SETS, VM_POOLS)
}


_AGGREGATED = ", ".join(
    [
        *(f"application/json;g=apidiscovery.k8s.io;v={v};as=APIGroupDiscoveryList" for v in ("v2", "v2beta1")),
        "application/json",
    ]
)


async def served(cluster: Cluster, api_version: str, kind: str) -> Api | None:
    """What is not there is asked for anew each time, since a step may be about to define it."""
    for _ in range(2):
        for resource in await _resources(cluster, api_version, must_answer=True):
            # OpenShift lists a second resource of the kind Template, which can only be posted to.
            if "/" not in resource["name"] and resource["kind"].lower() == kind.lower() and "get" in resource["verbs"]:
                return Api(api_version, resource["kind"], resource["name"], resource["namespaced"])
        cluster.forget_document(version_path(api_version))
    return None


async def served_anywhere(cluster: Cluster, kind: str) -> list[Api]:
    """Kubernetes' own kind of that name, or else all others."""
    found = [api for api in await removable_kinds(cluster) if api.kind.lower() == kind.lower()]
    return [api for api in found if "." not in api.group] or found


async def reports_status(cluster: Cluster, api: Api) -> bool:
    return any(
        each["name"] == f"{api.plural}/status" for each in await _resources(cluster, api.version, must_answer=True)
    )


async def removable_kinds(cluster: Cluster) -> list[Api]:
    """Every kind whose objects can be listed and deleted, in its preferred version. A broken API is left out."""
    found: dict[tuple[str, str], Api] = {}
    for document in await asyncio.gather(*(cluster.discover(root, _AGGREGATED) for root in ("/api", "/apis"))):
        for version, resource in await _all_resources(cluster, document or {}):
            api = Api(version, resource["kind"], resource["name"], resource["namespaced"])
            if {"list", "delete"} <= set(resource.get("verbs") or ()) and api.kind != EVENTS.kind:
                found.setdefault((api.group, api.kind), api)
    return list(found.values())


async def _all_resources(cluster: Cluster, document: Object) -> list[tuple[str, Object]]:
    if document.get("kind") != "APIGroupDiscoveryList":  # Before Kubernetes 1.27, each group must be asked.
        preferred = [group["preferredVersion"]["groupVersion"] for group in document.get("groups", [])]
        versions = document.get("versions", preferred)
        lists = await asyncio.gather(*(_resources(cluster, each, must_answer=False) for each in versions))
        return [(version, each) for version, listed in zip(versions, lists, strict=True) for each in listed]
    return [
        (
            f"{dig(group, 'metadata.name', '')}/{version['version']}".lstrip("/"),
            {
                **each,
                "name": each["resource"],
                "kind": dig(each, "responseKind.kind", ""),
                "namespaced": each["scope"] == "Namespaced",
            },
        )
        for group in dig(document, "items", [])
        for version in dig(group, "versions", [])
        for each in (dig(version, "resources", []) if version.get("freshness") != "Stale" else [])
    ]


def is_known(api: Api) -> bool:
    """Whether vmflow knows what this kind owns, and what its status means."""
    return api.kind.lower() in KNOWN and KNOWN[api.kind.lower()].group == api.group


async def scalable(cluster: Cluster, kind: str, api_version: str | None) -> Api:
    known = KNOWN.get(kind.lower())
    # The pool's versions differ from one KubeVirt release to the next.
    if known and known is not VM_POOLS and api_version in (None, known.version):
        return known
    if api_version:
        versions = [api_version]
    else:
        groups = (await cluster.discover("/apis") or {}).get("groups", [])
        versions = [g["preferredVersion"]["groupVersion"] for g in groups]
        versions = [version for version in versions if not known or version.startswith(f"{known.group}/")]

    seen = [api.kind for api in KNOWN.values()]
    for version in versions:
        resources = await _resources(cluster, version, must_answer=bool(api_version))
        names = {resource["name"] for resource in resources}
        for resource in resources:
            if "/" in resource["name"]:
                continue
            if resource["kind"].lower() == kind.lower():
                if f"{resource['name']}/scale" not in names and resource["kind"] != JOBS.kind:
                    raise InvalidInput(Problem(f"a {resource['kind']} has no replicas to scale", ("kind",)))
                return Api(version, resource["kind"], resource["name"], resource["namespaced"])
            seen += [resource["kind"]] if f"{resource['name']}/scale" in names else []
    if known and api_version in (None, known.version):
        return known
    if api_version:
        remedy = f"write {known.version}, or leave it out" if known else "leave it out to have it looked up"
        raise InvalidInput(Problem(f"the cluster serves no {kind} in {api_version}; {remedy}", ("api_version",)))
    raise InvalidInput(Problem(unknown_name(f"kind {kind}", kind, {name.lower() for name in seen}), ("kind",)))


async def _resources(cluster: Cluster, version: str, *, must_answer: bool) -> list[Object]:
    try:
        return list((await cluster.discover(version_path(version)) or {}).get("resources", []))
    except TransientError:
        # One broken aggregated API must not keep the others from being searched.
        if must_answer:
            raise
        return []
