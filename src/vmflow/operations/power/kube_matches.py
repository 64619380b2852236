"""Finds the VMs, replica sets and pools that a selector matches."""

from collections.abc import Iterable

from vmflow.core.selectors import LabelSelector
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.discovery import scalable
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.kube.matching import labels_of, matching
from vmflow.kube.objects import VM_POOLS, VMI_SETS, VMS, Api, Object, dig, name_of
from vmflow.operations.power.kube import FleetSpec, OfficeHoursPool, OfficeHoursSet, OfficeHoursVm
from vmflow.operations.power.rules import Match, OfficeHoursAction


async def find_matches(
    cluster: Cluster,
    action: OfficeHoursAction,
    selector: LabelSelector,
    namespaces: Iterable[str],
    wait_timeout: float | None,
) -> list[Match]:
    apis = (VMS, VMI_SETS, await scalable(cluster, VM_POOLS.kind, None))
    found = await matching(cluster, apis, selector, namespaces)
    return [_match(api, obj, action, wait_timeout) for api, obj in found if not _is_in_pool(obj)]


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
