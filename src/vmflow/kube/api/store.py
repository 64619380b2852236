"""One list-then-watch for one kind in one namespace, shared by every step that looks at it."""

import asyncio
import contextlib
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from vmflow.core.errors import PlatformError
from vmflow.core.retry import jittered
from vmflow.kube.api.objects import Api, Object, dig, name_of, owner_uid

if TYPE_CHECKING:
    from vmflow.kube.api.client import Client, Params

EVERYTHING = "*"
Keys = Callable[[Object], Iterable[str]]

_PAGE_SIZE = 2000
# A dead connection and a quiet one look alike, so each watch is short, and one that overruns is dead.
_WATCH_SECONDS = 10
_PAUSE_AFTER_BREAK = 0.5
_ADD_ONS = {
    "kubevirt.io": "KubeVirt",
    "pool.kubevirt.io": "KubeVirt",
    "snapshot.kubevirt.io": "a recent KubeVirt",
    "cdi.kubevirt.io": "CDI",
}


async def list_pages(client: "Client", api: Api, namespace: str | None, params: "Params") -> AsyncIterator[Object]:
    more: Params = {}
    while True:
        try:
            page = await client.request("GET", api.path(namespace), params={**params, **more, "limit": _PAGE_SIZE})
        except PlatformError as error:
            if error.status != 404:
                raise
            remedy = f"is {_ADD_ONS[api.group]} installed?" if api.group in _ADD_ONS else "is its CRD installed?"
            raise PlatformError(f"the cluster does not serve {api.kind} in {api.version}; {remedy}", 404) from None
        page["items"] = [slimmed(api, item) for item in page.get("items") or []]
        yield page
        if not (token := page["metadata"].get("continue")):
            return
        more = {"continue": token}


def slimmed(api: Api, obj: Object) -> Object:
    """Without the bookkeeping that is most of an object's bulk, and with the type that list items lack."""
    obj["metadata"].pop("managedFields", None)
    obj["apiVersion"], obj["kind"] = api.version, api.kind
    return obj


class Store:
    """Call `sync` before reading. Once the watch has broken, for whatever reason, the next `sync` lists again."""

    def __init__(self, client: "Client", api: Api, namespace: str | None, params: "Params") -> None:
        self._client = client
        self._api = api
        self._namespace = namespace
        self._params = params
        self.objects: dict[str, Object] = {}
        self._indexes: dict[Keys, dict[str, dict[str, Object]]] = {}
        self._is_cluster_wide = api.namespaced and namespace is None
        self._listed_at, self._listing_took = -math.inf, 0.0
        self._subscribers: dict[str, set[asyncio.Event]] = defaultdict(set)
        self._version = ""
        self._current = False
        self._listing: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self.refusal: int | None = None
        """The status with which `sync_if_allowed` was turned away."""

    async def sync(self) -> None:
        if self._current:
            return
        if self._listing is None or self._listing.done():
            self._listing = self._keep(asyncio.create_task(self._list()))
        await asyncio.shield(self._listing)

    async def sync_if_allowed(self) -> bool:
        """For what only adds detail: a kind that is not served, or not ours to read, stays empty."""
        if not self.refusal:
            try:
                await self.sync()
            except PlatformError as error:
                if error.status not in (403, 404):
                    raise
                self.refusal = error.status
        return not self.refusal

    @property
    def is_current(self) -> bool:
        return self._current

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
        """Have `sync` list again, since a watch can lag or fall silent. Lists take a tenth of the time at most."""
        if time.monotonic() - self._listed_at > 10 * self._listing_took:
            self.invalidate()

    def offer(self, obj: Object) -> None:
        """Take in the reply to a write or a read, so that no step acts on less than it has itself been told."""
        if _is_newer(obj["metadata"]["resourceVersion"], self._version):
            self._record(name_of(obj), obj, obj["metadata"]["resourceVersion"])

    def invalidate(self) -> None:
        """Have the next `sync` list again."""
        self._current = False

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
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _keep(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        def release(done: asyncio.Task[None]) -> None:
            self._tasks.discard(done)
            if not done.cancelled():
                done.exception()  # Whoever was waiting for it may have timed out.

        self._tasks.add(task)
        task.add_done_callback(release)
        return task

    async def _list(self) -> None:
        for watch in self._tasks - {asyncio.current_task()}:
            watch.cancel()
        began = time.monotonic()
        try:
            pages = [page async for page in list_pages(self._client, self._api, self._namespace, self._params)]
        finally:
            self._wake_everyone_soon()
        version = pages[-1]["metadata"]["resourceVersion"]
        self._listed_at = time.monotonic()
        self._listing_took = self._listed_at - began
        listed = {self._key(item): item for page in pages for item in page["items"]}
        for name in self.objects.keys() | listed.keys():
            self._record(name, listed.get(name), version)
        self._version, self._current = version, True
        self._keep(asyncio.create_task(self._follow()))

    async def _follow(self) -> None:
        with contextlib.suppress(Exception):
            while await self._watch_once():
                pass
        self._current = False
        self._wake_everyone_soon()

    def _wake_everyone_soon(self) -> None:
        def wake() -> None:
            if not self._current:
                for key in self._subscribers:
                    self._notify(key)

        asyncio.get_running_loop().call_later(jittered(_PAUSE_AFTER_BREAK), wake)

    async def _watch_once(self) -> bool:
        """Whether the watch can be resumed."""
        began = time.monotonic()
        seconds = max(1, int(min(_WATCH_SECONDS, self._client.request_timeout)))
        params = {**self._params, "resourceVersion": self._version}
        events = self._client.watch(self._api.path(self._namespace), params, seconds)
        async with contextlib.aclosing(events):
            async for event in events:
                if event["type"] == "ERROR":
                    return False
                obj = event["object"]
                self._version = obj["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    kept = None if event["type"] == "DELETED" else slimmed(self._api, obj)
                    self._record(self._key(obj), kept, self._version)
        # Something in between that ends every stream at once would otherwise hide all changes.
        return time.monotonic() - began > seconds / 2

    def _key(self, obj: Object) -> str:
        return f"{obj['metadata']['namespace']}/{name_of(obj)}" if self._is_cluster_wide else name_of(obj)

    def _record(self, name: str, obj: Object | None, as_of: str) -> None:
        known = self.objects.get(name)
        if known and _is_newer(known["metadata"]["resourceVersion"], as_of):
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
