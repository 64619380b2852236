"""Finds the objects that a selector matches, for the flows that have no file."""

import asyncio
from collections.abc import Iterable

from vmflow.core.errors import InvalidInput, PlatformError, Problem
from vmflow.core.selectors import LabelSelector
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.objects import NAMESPACES, VM_POOLS, Api, Object, dig, is_terminating


def labels_of(obj: Object) -> dict[str, str]:
    """Its own, over those that it gives its guests: `kubevirt_rs` labels only the guests."""
    paths = ("spec.virtualMachineTemplate.spec.template.", "spec.virtualMachineTemplate.", "spec.template.", "")
    return {key: value for path in paths for key, value in dig(obj, f"{path}metadata.labels", {}).items()}


async def require_namespaces(cluster: Cluster, names: Iterable[str]) -> None:
    """A misspelt namespace lists as empty, and would pass for a quiet night."""
    places = sorted(set(names))
    lacking = await asyncio.gather(*(cluster.lacks(NAMESPACES, None, name) for name in places))
    if missing := next((name for name, lacks in zip(places, lacking, strict=True) if lacks), None):
        raise InvalidInput(Problem(f"there is no namespace {missing}; check the name", ("namespaces",)))


async def matching(
    cluster: Cluster, apis: Iterable[Api], selector: LabelSelector, namespaces: Iterable[str]
) -> list[tuple[Api, Object]]:
    places, apis = sorted(set(namespaces)), list(apis)
    await require_namespaces(cluster, places)
    lists = await asyncio.gather(*(_listed(cluster, api, namespace) for namespace in places for api in apis))
    return [
        (api, obj)
        for api, objects in lists
        for obj in objects
        if selector.matches(labels_of(obj)) and not is_terminating(obj)
    ]


async def _listed(cluster: Cluster, api: Api, namespace: str) -> tuple[Api, list[Object]]:
    try:
        return api, await cluster.select(api, namespace, "")
    except PlatformError as error:
        if error.status == 404 and api.kind == VM_POOLS.kind:
            return api, []
        raise
