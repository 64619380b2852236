"""Listing what a search asks for, and telling of each object whose it is."""

import asyncio
from datetime import datetime

from vmflow.core.errors import PlatformError
from vmflow.core.listing import Layer, LiveObject, Search
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.listing import list_objects
from vmflow.kube.objects import Api, Object, dig, name_of, namespace_of, owner_uid
from vmflow.kube.ownership import marked_selector, ownership_of, read_mark, ref_of

_NOT_OURS_TO_LIST = (403, 404, 405)
_MOST_NAMESPACES_ONE_BY_ONE = 2


async def listed(cluster: Cluster, api: Api, search: Search, *, must_answer: bool = False) -> list[Object]:
    """A kind that the login may not list counts as empty, unless it `must_answer`."""
    params = {"labelSelector": marked_selector(search.pipeline)} if search.only_marked else {}

    async def within(namespace: str | None, *, may_refuse: bool) -> list[Object] | None:
        if namespace and (store := cluster.store(api, namespace)).holds_all:
            return [obj for obj in store.objects.values() if not search.only_marked or read_mark(obj)]
        try:
            return (await list_objects(cluster.client, api, namespace, params)).items
        except PlatformError as error:
            if error.status not in _NOT_OURS_TO_LIST or (error.status == 403 and not may_refuse):
                raise
            return None

    if search.scopes is None:
        return await within(None, may_refuse=not must_answer) or []
    namespaces = sorted(scope.name for scope in search.scopes)
    asks_once = search.only_marked and len(namespaces) > _MOST_NAMESPACES_ONE_BY_ONE
    if asks_once and (everywhere := await within(None, may_refuse=True)) is not None:
        return [obj for obj in everywhere if namespace_of(obj) in namespaces]
    lists = await asyncio.gather(*(within(each, may_refuse=not must_answer) for each in namespaces))
    return [obj for objects in lists for obj in objects or []]


def found(kind: str, obj: Object, layer: Layer, state: str, is_ready: bool, /, **address: str) -> LiveObject:
    mark, created = read_mark(obj), dig(obj, "metadata.creationTimestamp")
    ref = ref_of(obj)
    return LiveObject(
        kind=kind,
        description=f"{obj['kind']} {ref}",
        refs=[ref],
        address={**address, "name": name_of(obj), **({"namespace": ref.scope} if ref.scope else {})},
        layer=layer if ref.scope else Layer.SCOPES,
        mark=mark,
        manager=ownership_of(obj, mark and mark.pipeline).manager,
        created=datetime.fromisoformat(created) if created else None,
        state=state,
        is_ready=is_ready,
        labels=dig(obj, "metadata.labels", {}),
        is_derived=owner_uid(obj) is not None,
        record=obj,
    )
