"""The objects of one kind in one namespace, shared by every step that looks at them."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from vmflow.core.errors import PlatformError
from vmflow.kube.api.list_watch import ListWatch, Traffic
from vmflow.kube.api.listing import Listing
from vmflow.kube.objects import Api, Object, dig, name_of, owner_uid

if TYPE_CHECKING:
    from vmflow.kube.api.client import Client

EVERYTHING = "*"
Keys = Callable[[Object], Iterable[str]]

MOST_BY_NAME = 40
"""Each disk counts twice, with its spare."""


class Store:
    """Call `sync` before reading.

    It normally holds them all. If they are many and a run names only a few, it holds just those.
    """

    def __init__(
        self, client: "Client", api: Api, namespace: str | None, field_selector: str, traffic: Traffic
    ) -> None:
        def list_watch(*selectors: str) -> ListWatch:
            selector = ",".join(filter(None, (field_selector, *selectors)))
            return ListWatch(client, api, namespace, {"fieldSelector": selector} if selector else {}, traffic, self)

        self.objects: dict[str, Object] = {}
        self._new_list_watch = list_watch
        self._of_all = list_watch()
        self._by_name: dict[str, ListWatch] = {}
        self._names: set[str] = set()
        self._is_cluster_wide = self._needs_all = api.namespaced and namespace is None
        self._is_crowded = False
        self._indexes: dict[Keys, dict[str, dict[str, Object]]] = {}
        self._subscribers: dict[str, set[asyncio.Event]] = defaultdict(set)
        self.refusal: int | None = None
        """The status with which `sync_if_allowed` was turned away."""

    async def sync(self, *names: str) -> None:
        """Make the objects of these names current or, with no names, all of them."""
        self._names.update(names)
        self._needs_all |= not names or len(self._names) > MOST_BY_NAME
        while self._needs_all or not self._is_crowded:
            if await self._of_all.sync():
                return
            self._is_crowded = True
        self._by_name |= {
            name: self._new_list_watch(f"metadata.name={name}") for name in names if name not in self._by_name
        }
        for name in names:
            await self._by_name[name].sync()

    async def sync_if_allowed(self, *names: str) -> bool:
        """For what only adds detail: a kind that is not served, or not ours to read, stays empty."""
        if not self.refusal:
            try:
                await self.sync(*names)
            except PlatformError as error:
                if error.status not in (403, 404):
                    raise
                self.refusal = error.status
        return not self.refusal

    @property
    def holds_all(self) -> bool:
        return self._of_all.is_current

    def get(self, name: str) -> Object | None:
        return self.objects.get(name)

    def owned_by(self, uid: str | None) -> list[Object]:
        return self.under(_controller, uid or "")

    def under(self, keys: Keys, key: str) -> list[Object]:
        """The objects for which `keys` gives this key. From its first use on, that index is kept up to date."""
        if keys not in self._indexes:
            index = self._indexes[keys] = defaultdict(dict)
            for name, obj in self.objects.items():
                for each in keys(obj):
                    index[each][name] = obj
        return list(self._indexes[keys].get(key, {}).values())

    def distrust(self) -> None:
        """Have `sync` list again, unless it has only just done so."""
        self.refusal = None  # An earlier step may have granted the right, or defined the kind.
        for list_watch in self._list_watches:
            list_watch.distrust()

    def invalidate(self) -> None:
        """Have the next `sync` list again."""
        self.refusal = None
        for list_watch in self._list_watches:
            list_watch.invalidate()

    def offer(self, obj: Object) -> None:
        """Take in the reply to a write or a read, so that no step acts on less than it has itself been told."""
        version, own = obj["metadata"]["resourceVersion"], self._by_name.get(name_of(obj), self._of_all)
        if _is_newer(version, own.version or self._of_all.version) and not _is_newer(self._of_all.version, version):
            self._record(name_of(obj), obj, version)

    @contextlib.contextmanager
    def notifying(self, changed: asyncio.Event, key: str) -> Iterator[None]:
        """Set the event when an object changes whose name, or whose owner's UID, is `key`.

        A Kubernetes event also goes by the name of what it is about.
        """
        self._subscribers[key].add(changed)
        try:
            yield
        finally:
            self._subscribers[key].discard(changed)
            if not self._subscribers[key]:
                del self._subscribers[key]

    async def aclose(self) -> None:
        await asyncio.gather(*(list_watch.aclose() for list_watch in self._list_watches))

    @property
    def is_awaited(self) -> bool:
        return bool(self._subscribers)

    def can_do_without(self, list_watch: ListWatch) -> bool:
        return list_watch is self._of_all and not self._needs_all

    def take_list(self, list_watch: ListWatch, listing: Listing) -> None:
        listed = {self._key(item): item for item in listing.items}
        covered = {
            name for name, each in self._by_name.items() if each is list_watch
        } or self.objects.keys() | listed.keys()
        for name in covered:
            self._record(name, listed.get(name), listing.version)
        for each in self._by_name.values() if list_watch is self._of_all else ():
            each.retire()

    def take_event(self, obj: Object, is_gone: bool) -> None:
        self._record(self._key(obj), None if is_gone else obj, obj["metadata"]["resourceVersion"])

    def wake_everyone(self) -> None:
        for key in self._subscribers:
            self._notify(key)

    @property
    def _list_watches(self) -> list[ListWatch]:
        return [self._of_all, *self._by_name.values()]

    def _key(self, obj: Object) -> str:
        return f"{obj['metadata']['namespace']}/{name_of(obj)}" if self._is_cluster_wide else name_of(obj)

    def _record(self, name: str, obj: Object | None, as_of: str) -> None:
        known = self.objects.get(name)
        version = dig(known, "metadata.resourceVersion", "")
        if _is_newer(version, as_of) or version == dig(obj, "metadata.resourceVersion", ""):
            return
        if known and (owner := owner_uid(known)):
            self._notify(owner)
        for keys, index in self._indexes.items():
            for key in keys(known) if known else ():
                index[key].pop(name, None)
            if obj:
                for key in keys(obj):
                    index[key][name] = obj
        if obj is None:
            self.objects.pop(name, None)
        else:
            self.objects[name] = obj
            if owner := owner_uid(obj):
                self._notify(owner)
        self._notify(name)
        if obj and "involvedObject" in obj:
            self._notify(dig(obj, "involvedObject.name", name))
        self._notify(EVERYTHING)

    def _notify(self, key: str) -> None:
        for changed in self._subscribers.get(key, ()):
            changed.set()


def _controller(obj: Object) -> list[str]:
    return list(filter(None, [owner_uid(obj)]))


def _is_newer(version: str, than: str) -> bool:
    """Versions of one kind are ordered as integers on every server backed by etcd. Others are never held newer."""
    return version.isdecimal() and than.isdecimal() and int(version) > int(than)
