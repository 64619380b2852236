"""Finds the guests on a node."""

import asyncio
from collections.abc import Sequence

from vmflow.core.errors import InvalidInput, PlatformError, Problem
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.busy import busy_mark
from vmflow.kube.matching import require_namespaces
from vmflow.kube.objects import NODES, VMI_SETS, VMIS, VMS, Object, dig, has_ended
from vmflow.operations.evacuate.plan import evacuation_of


async def is_cordoned(cluster: Cluster, name: str) -> bool | None:
    """None if the login may not read the node. A misspelt name must not pass for an empty node."""
    try:
        node = await cluster.read(NODES.path(name=name))
    except PlatformError as error:
        if error.status != 403:
            raise
        return None
    if node is None:
        raise InvalidInput(Problem(f"there is no node {name}; check the name", ("node",)))
    return bool(dig(node, "spec.unschedulable"))


async def guests_on(cluster: Cluster, node: str, namespaces: Sequence[str]) -> list[Object]:
    """Without namespaces, in the whole cluster."""
    await require_namespaces(cluster, namespaces)
    places: list[str | None] = [*sorted(set(namespaces))] or [None]
    lists = await asyncio.gather(*(cluster.select(VMIS, each, f"kubevirt.io/nodeName={node}") for each in places))
    return [vmi for guests in lists for vmi in guests if not has_ended(vmi)]


async def left_down(cluster: Cluster, node: str, namespaces: Sequence[str]) -> list[Object]:
    """The VMs and sets whose guests an earlier run has restarted and not seen come back. They are on no node's list."""
    places: list[str | None] = [*sorted(set(namespaces))] or [None]
    lists = await asyncio.gather(*(cluster.select(api, each, "") for each in places for api in (VMS, VMI_SETS)))
    return [owner for owners in lists for owner in owners if busy_mark(owner).get("doing") == evacuation_of(node)]
