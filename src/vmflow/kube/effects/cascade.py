"""Deletions that take a whole lot along: a namespace, a CRD, a pool, a volume."""

import asyncio
from collections.abc import Container
from dataclasses import replace

from vmflow.core.effects import Effect, User
from vmflow.core.gate import Authority
from vmflow.core.listing import Search
from vmflow.core.refs import Ref
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.discovery import removable_kinds, served
from vmflow.kube.listing import listed
from vmflow.kube.objects import (
    CLAIMS,
    DEFINITIONS,
    NAMESPACES,
    SNAPSHOTS,
    VM_POOLS,
    VMI_SETS,
    VMS,
    VOLUME_SNAPSHOTS,
    VOLUMES,
    Object,
    dig,
    is_terminating,
    name_of,
    uid_of,
)
from vmflow.kube.ownership import namespace_ref, ownership_of, ref_for, ref_of

_TAKES_ALONG = {
    NAMESPACES.kind: "all that is in it",
    DEFINITIONS.kind: "every object of its kind, in every namespace",
    VM_POOLS.kind: "its VMs and their disks",
    VOLUMES.kind: "whatever is stored on it",
}
_WOULD_BE_MISSED = {"disk", *(api.kind.lower() for api in (VMS, VMI_SETS, VM_POOLS, SNAPSHOTS))}


def is_snapshot(kind: str) -> bool:
    return kind in (SNAPSHOTS.kind, VOLUME_SNAPSHOTS.kind)


def takes_a_lot_along(kind: str) -> bool:
    return kind in _TAKES_ALONG


async def cascade_losses(obj: Object, cluster: Cluster, authority: Authority, expected: Container[Ref]) -> list[Effect]:
    if not takes_a_lot_along(obj["kind"]):
        return []
    # It has no target, so that `state: absent` is no consent to it.
    loss = Effect(
        "destroys_data",
        f"{obj['kind']} {ref_of(obj)}",
        uid_of(obj),
        consent="allow_data_loss",
        detail=_TAKES_ALONG[obj["kind"]],
    )
    if obj["kind"] == VOLUMES.kind and dig(obj, "status.phase") == "Bound":
        claim = ref_for(CLAIMS.kind, dig(obj, "spec.claimRef.namespace", ""), dig(obj, "spec.claimRef.name", ""))
        return [replace(loss, users=(User(f"the claim {claim}", claim, "active"),))]
    contents = [each for each in await _contents(obj, cluster) if not is_terminating(each)]
    return [loss, *filter(None, (_of_content(each, obj, authority, expected) for each in contents))]


async def _contents(obj: Object, cluster: Cluster) -> list[Object]:
    if obj["kind"] == NAMESPACES.kind:
        search = Search(frozenset([namespace_ref(name_of(obj))]))
        apis = [api for api in await removable_kinds(cluster) if api.namespaced]
        return [
            each for found in await asyncio.gather(*(listed(cluster, api, search) for api in apis)) for each in found
        ]
    for version in dig(obj, "spec.versions", []) if obj["kind"] == DEFINITIONS.kind else []:
        if api := await served(cluster, f"{obj['spec']['group']}/{version['name']}", obj["spec"]["names"]["kind"]):
            return await listed(cluster, api, Search(None))
    return []


def _of_content(obj: Object, whole: Object, authority: Authority, expected: Container[Ref]) -> Effect | None:
    """One thing in it, if that is somebody else's or would be missed. What has an owner goes by that owner."""
    ref, ownership = ref_of(obj), ownership_of(obj, authority.owner)
    is_in_namespace = whole["kind"] == NAMESPACES.kind
    if ref in expected or (is_in_namespace and dig(obj, "metadata.ownerReferences")):
        return None
    would_be_missed = ref.type in _WOULD_BE_MISSED or not is_in_namespace
    # Controllers copy the marks of tools to what serves their objects, such as a Service's Endpoints.
    if not would_be_missed and (ownership.manager is None or obj["kind"] == "Endpoints"):
        return None
    manager = ownership.manager or (None if ownership.is_ours else "somebody who left no mark")
    if ref.type == "disk":
        return Effect("destroys_data", f"disk {ref}", uid_of(obj), ref=ref, consent="allow_data_loss", manager=manager)
    return Effect("deletes", f"{obj['kind']} {ref}", uid_of(obj), ref=ref, manager=manager)
