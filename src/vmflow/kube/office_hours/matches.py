"""Finds the VMs, replica sets and pools that a selector matches."""

import asyncio
from collections.abc import Iterable

from vmflow.core.errors import InvalidInput, PlatformError, Problem
from vmflow.core.office_hours import Match, OfficeHoursAction
from vmflow.core.selectors import LabelSelector
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.discovery import scalable
from vmflow.kube.api.objects import NAMESPACES, VM_POOLS, VMI_SETS, VMS, Api, Object, dig, is_terminating, name_of
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.kube.office_hours.plan import labels_of
from vmflow.kube.office_hours.resource import FleetSpec, OfficeHoursPool, OfficeHoursSet, OfficeHoursVm


async def find_matches(
    cluster: Cluster,
    action: OfficeHoursAction,
    selector: LabelSelector,
    namespaces: Iterable[str],
    wait_timeout: float | None,
) -> list[Match]:
    apis = (VMS, VMI_SETS, await scalable(cluster, VM_POOLS.kind, None))
    places = sorted(set(namespaces))
    await asyncio.gather(*(_require_namespace(cluster, namespace) for namespace in places))
    lists = await asyncio.gather(*(_listed(cluster, api, namespace) for namespace in places for api in apis))
    return [
        _match(api, obj, action, wait_timeout)
        for api, objects in lists
        for obj in objects
        if selector.matches(labels_of(obj)) and not is_terminating(obj) and not _is_in_pool(obj)
    ]


async def _require_namespace(cluster: Cluster, name: str) -> None:
    """A misspelt namespace lists as empty, and would pass for a quiet night."""
    if await cluster.lacks(NAMESPACES, None, name):
        raise InvalidInput(Problem(f"there is no namespace {name}; check the name", ("namespaces",)))


async def _listed(cluster: Cluster, api: Api, namespace: str) -> tuple[Api, list[Object]]:
    try:
        return api, await cluster.select(api, namespace, "")
    except PlatformError as error:
        if error.status == 404 and api.kind == VM_POOLS.kind:
            return api, []
        raise


def _is_in_pool(obj: Object) -> bool:
    return any(owner["kind"] == VM_POOLS.kind for owner in dig(obj, "metadata.ownerReferences", []))


def _match(api: Api, obj: Object, action: OfficeHoursAction, wait_timeout: float | None) -> Match:
    name, namespace = name_of(obj), obj["metadata"]["namespace"]
    options = {"name": name, "namespace": namespace, "wait_timeout": wait_timeout}
    if api is VMS:
        spec = KubevirtVmSpec.parse({**options, "state": "stopped" if action == "stop" else "started"})
        return Match(f"{namespace}/{name}", labels_of(obj), OfficeHoursVm, spec)
    kind = OfficeHoursSet if api is VMI_SETS else OfficeHoursPool
    return Match(
        f"{namespace}/{name}", labels_of(obj), kind, FleetSpec.parse({**options, "api": api, "action": action})
    )
