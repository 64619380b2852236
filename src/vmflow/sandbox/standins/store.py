"""A watched, indexed cache of one kind.

Reading it during a reconciliation subscribes that pass to what it read, so controllers declare no dependencies.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import httpx

from vmflow.sandbox.standins.api import APPLY_PATCH, MERGE_PATCH, Api, ApiError
from vmflow.sandbox.standins.objects import Json, Key, controller_of, key_of, uid_of

Topic = tuple[str, ...]
Reader = tuple[Callable[[Key], None], Key]
current_reader: ContextVar[Reader | None] = ContextVar("current_reader", default=None)


def _version(obj: Json) -> int:
    # Opaque by contract, but the sandbox's API server has one etcd, whose revisions these are.
    return int(obj["metadata"]["resourceVersion"])


class Store:
    def __init__(
        self,
        api: Api,
        api_version: str,
        kind: str,
        plural: str = "",
        *,
        index: Callable[[Json], Iterable[Topic]] = lambda _: (),
    ) -> None:
        self.api = api
        self.synced = asyncio.Event()
        self.listeners: list[Callable[[Json | None, Json | None], None]] = []
        self._type = {"apiVersion": api_version, "kind": kind}
        self._root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
        self._plural = plural or f"{kind.lower()}s"
        self._index = index
        self._objects: dict[Key, Json] = {}
        self._members: dict[Topic, dict[Key, Json]] = defaultdict(dict)
        self._readers: dict[Topic, set[Reader]] = defaultdict(set)
        self._watched_to = 0

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        scope = namespace and f"namespaces/{namespace}"
        return "/".join(filter(None, (self._root, scope, self._plural, name, subresource)))

    def peek(self, key: Key) -> Json | None:
        """Read without subscribing."""
        return self._objects.get(key)

    def get(self, namespace: str, name: str) -> Json | None:
        self._subscribe(("name", namespace, name))
        return self._objects.get((namespace, name))

    def under(self, *topic: str) -> list[Json]:
        self._subscribe(topic)
        return list(self._members.get(topic, {}).values())

    def owned_by(self, owner: Json) -> list[Json]:
        return self.under("owner", uid_of(owner))

    async def fetch(self, namespace: str, name: str) -> Json | None:
        """Read from the API server, for when the cache's lag would matter."""
        obj = await self.api.find(self.path(namespace, name))
        return obj and self._remember(obj)

    async def create(self, obj: Json, **query: str) -> Json:
        path = self.path(obj["metadata"].get("namespace", ""))
        created = await self.api.call("POST", path, self._type | obj, **query)
        return created if "dryRun" in query else self._remember(created)

    async def apply(self, obj: Json) -> Json:
        path = self.path(*key_of(obj))
        return await self.api.call("PATCH", path, self._type | obj, APPLY_PATCH, fieldManager="sandbox", force="true")

    async def patch(self, obj: Json, patch: Json, subresource: str = "", *, guarded: bool = True) -> Json:
        """Merge `patch`, provided that the object is still as it was read (or, unguarded, still the same object)."""
        guard = "resourceVersion" if guarded else "uid"
        body = {**patch, "metadata": {**patch.get("metadata", {}), guard: obj["metadata"][guard]}}
        return self._remember(await self.api.call("PATCH", self.path(*key_of(obj), subresource), body, MERGE_PATCH))

    async def annotate(self, obj: Json, annotations: Json, *, guarded: bool = True) -> Json:
        present = obj["metadata"].get("annotations", {})
        if all(present.get(name) == value for name, value in annotations.items()):
            return obj
        return await self.patch(obj, {"metadata": {"annotations": annotations}}, guarded=guarded)

    async def replace(self, obj: Json, field: str, value: Any, subresource: str = "") -> Json:
        """Set a whole top-level field, if it differs and the object is still as it was read."""
        if obj.get(field) == value:
            return obj
        # Left out, the managed fields stay as they are, and the API server need not parse them.
        metadata = {name: item for name, item in obj["metadata"].items() if name != "managedFields"}
        body = {**obj, "metadata": metadata, field: value}
        return self._remember(await self.api.call("PUT", self.path(*key_of(obj), subresource), body))

    async def set_status(self, obj: Json, status: Json) -> Json:
        return await self.replace(obj, "status", status, "status")

    async def remove_finalizer(self, obj: Json, finalizer: str) -> None:
        finalizers = obj["metadata"].get("finalizers", [])
        if finalizer in finalizers:
            await self.patch(obj, {"metadata": {"finalizers": [name for name in finalizers if name != finalizer]}})

    async def delete(self, obj: Json, **options: Any) -> None:
        try:
            body = {"preconditions": {"uid": uid_of(obj)}, **options}
            reply = await self.api.call("DELETE", self.path(*key_of(obj)), body)
        except ApiError as error:
            if error.code not in (404, 409):
                raise
        else:
            if reply["kind"] != "Status":
                self._remember(reply)

    async def run(self) -> None:
        """List, then watch, for ever: any break in the stream leads to a new list."""
        while True:
            with suppress(httpx.TransportError, ApiError):
                await self._list()
                while True:
                    async for event in self.api.watch(self.path(), self._watched_to):
                        self._observe(event["type"], event["object"])
            await asyncio.sleep(0.3)

    async def _list(self) -> None:
        listing = await self.api.call("GET", self.path())
        listed = {key_of(item): self._type | item for item in listing["items"]}
        for key, cached in list(self._objects.items()):
            if key not in listed and _version(cached) <= _version(listing):
                self._set(key, None)
        for item in listed.values():
            self._observe("ADDED", item)
        self._watched_to = _version(listing)
        self.synced.set()

    def _observe(self, event: str, obj: Json) -> None:
        self._watched_to = max(self._watched_to, _version(obj))
        if event == "BOOKMARK":
            return
        cached = self._objects.get(key_of(obj))
        if event == "DELETED":
            if cached and _version(cached) <= _version(obj):
                self._set(key_of(obj), None)
        elif not cached or _version(cached) < _version(obj):
            self._set(key_of(obj), obj)

    def _remember(self, obj: Json) -> Json:
        """Cache a reply that the watch has yet to deliver, so that a controller reads its own writes."""
        cached = self._objects.get(key_of(obj))
        if _version(obj) > max(self._watched_to, _version(cached) if cached else 0):
            self._set(key_of(obj), obj)
        return obj

    def _topics(self, obj: Json | None) -> set[Topic]:
        if obj is None:
            return set()
        owner = controller_of(obj)
        return {("owner", owner["uid"]) if owner else ("unowned", key_of(obj)[0]), *self._index(obj)}

    def _set(self, key: Key, new: Json | None) -> None:
        old = self._objects.pop(key, None)
        before, after = self._topics(old), self._topics(new)
        for topic in before - after:
            del self._members[topic][key]
            if not self._members[topic]:
                del self._members[topic]
        if new is not None:
            self._objects[key] = new
            for topic in after:
                self._members[topic][key] = new
        for topic in {("name", *key), *before, *after}:
            for wake, reader_key in self._readers.pop(topic, ()):
                wake(reader_key)
        for listener in self.listeners:
            listener(old, new)

    def _subscribe(self, topic: Topic) -> None:
        if reader := current_reader.get():
            self._readers[topic].add(reader)
