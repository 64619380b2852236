"""Deletions that take a whole lot along: a namespace, a CRD, a pool, a volume."""

import asyncio
import re
from collections.abc import Container
from dataclasses import replace

from vmflow.core.effects import Effect, User
from vmflow.core.errors import PlatformError
from vmflow.core.gate import Authority
from vmflow.core.marks import MANAGED, SPARE_FOR
from vmflow.core.refs import Ref
from vmflow.kube.api.discovery import removable_kinds, served
from vmflow.kube.api.listing import list_objects
from vmflow.kube.effects.dependents import Dependents
from vmflow.kube.objects import (
    CLAIMS,
    DEFINITIONS,
    NAMESPACES,
    SNAPSHOTS,
    VM_POOLS,
    VOLUME_SNAPSHOTS,
    VOLUMES,
    Api,
    Object,
    annotations_of,
    dig,
    is_terminating,
    name_of,
    uid_of,
)
from vmflow.kube.ownership import ownership_of, ref_for, ref_of

_TAKES_ALONG = {
    NAMESPACES.kind: "all that is in it",
    DEFINITIONS.kind: "every object of its kind, in every namespace",
    VM_POOLS.kind: "its VMs and their disks",
    VOLUMES.kind: "whatever is stored on it",
}
# What Kubernetes and OpenShift put into every namespace, and what only mirrors other objects.
_FURNITURE = re.compile(
    r"ServiceAccount/(default|builder|deployer|pipeline)|ConfigMap/(kube-root-ca|openshift-service-ca)\.crt"
    r"|ConfigMap/istio-ca-root-cert|RoleBinding/system:.*|Secret/(default|builder|deployer)-(token|dockercfg)-.*"
    r"|(Endpoints|EndpointSlice|Lease|PodMetrics|VirtualMachineSnapshotContent)/.*"
)


def is_snapshot(kind: str) -> bool:
    return kind in (SNAPSHOTS.kind, VOLUME_SNAPSHOTS.kind)


def takes_a_lot_along(kind: str) -> bool:
    return kind in _TAKES_ALONG


async def cascade_losses(
    obj: Object, around: Dependents, authority: Authority, expected: Container[Ref]
) -> list[Effect]:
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
    contents = [each for each in await _contents(obj, around) if not is_terminating(each)]
    return [loss, *filter(None, (_of_content(each, obj, authority, expected) for each in contents))]


async def _contents(obj: Object, around: Dependents) -> list[Object]:
    cluster = around.cluster
    if around.is_fresh:
        cluster.forget_documents()  # An earlier step may have defined a kind.

    async def all_of(api: Api, namespace: str | None) -> list[Object]:
        try:
            return (await list_objects(cluster.client, api, namespace, {})).items
        except PlatformError as error:
            if error.status not in (403, 404, 405):
                raise
            around.unseen |= {f"{api.kind}s"} if error.status == 403 else set()
            return []

    if obj["kind"] == NAMESPACES.kind:
        lists = (all_of(api, name_of(obj)) for api in await removable_kinds(cluster) if api.namespaced)
        return [each for found in await asyncio.gather(*lists) for each in found]
    for version in dig(obj, "spec.versions", []) if obj["kind"] == DEFINITIONS.kind else []:
        if api := await served(cluster, f"{obj['spec']['group']}/{version['name']}", obj["spec"]["names"]["kind"]):
            return await all_of(api, None)
    return []


def _of_content(obj: Object, whole: Object, authority: Authority, expected: Container[Ref]) -> Effect | None:
    """One thing in it. What has an owner goes by that owner."""
    ref, ownership = ref_of(obj), ownership_of(obj, authority.owner)
    has_owner = dig(obj, "metadata.ownerReferences") or SPARE_FOR in annotations_of(obj)
    is_furniture = _FURNITURE.fullmatch(f"{obj['kind']}/{name_of(obj)}")
    if ref in expected or (whole["kind"] == NAMESPACES.kind and (has_owner or is_furniture)):
        return None
    # Whoever asks for the whole to go has not named what a stranger has put into it.
    is_vmflows = ownership.is_ours or (MANAGED in annotations_of(obj) and is_snapshot(obj["kind"]))
    manager = ownership.manager or (None if is_vmflows else "somebody who left no mark")
    if ref.type == "disk":
        return Effect("destroys_data", f"disk {ref}", uid_of(obj), ref=ref, consent="allow_data_loss", manager=manager)
    return Effect("deletes", f"{obj['kind']} {ref}", uid_of(obj), ref=ref, manager=manager)
