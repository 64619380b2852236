"""Finds the API resource behind a kind that is to be scaled."""

from vmflow.core.errors import InvalidInput, Problem, TransientError
from vmflow.core.spec import unknown_name
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.objects import (
    DEPLOYMENTS,
    JOBS,
    REPLICA_SETS,
    REPLICATION_CONTROLLERS,
    STATEFUL_SETS,
    VM_POOLS,
    VMI_SETS,
    Api,
    Object,
    version_path,
)

KNOWN = {
    api.kind.lower(): api
    for api in (DEPLOYMENTS, STATEFUL_SETS, REPLICA_SETS, REPLICATION_CONTROLLERS, JOBS, VMI_SETS, VM_POOLS)
}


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
