"""One run's view of one cluster: shared stores to read from, and guarded writes that keep them true."""

import asyncio
from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from vmflow.core.errors import PlatformError
from vmflow.core.refs import Ref
from vmflow.core.resource import Session
from vmflow.core.result import Destination
from vmflow.kube.api.dry_runs import DRY_RUN, WRITE, DryRuns
from vmflow.kube.api.list_watch import Traffic
from vmflow.kube.api.listing import list_objects, slimmed
from vmflow.kube.api.store import Store
from vmflow.kube.auth.connection import KubeConnection
from vmflow.kube.objects import CDI_CONFIGS, Api, Object, name_of

if TYPE_CHECKING:
    from vmflow.kube.api.client import Client, Params

_METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json"


class Cluster(Session):
    options_type = KubeConnection

    def __init__(self, options: KubeConnection, *, use_environment: bool = True) -> None:
        self.options = options.with_environment() if use_environment else options
        if not use_environment and not (options.kubeconfig or (options.host and options.has_own_login)):
            raise PlatformError("a Kubernetes credentials block needs a kubeconfig, or a host with a token")
        self._stores: dict[tuple[Api, str | None, str], Store] = {}
        self.turns: dict[Ref, asyncio.Lock] = defaultdict(asyncio.Lock)
        """For each disk: held from a step's look at who writes to it, until that step's own write is stored."""
        self._traffic = Traffic()
        self._lacking: dict[str, asyncio.Task[bool]] = {}
        self._documents: dict[tuple[str, str], asyncio.Task[Object | None]] = {}

    @cached_property
    def client(self) -> "Client":
        # Imported here so that validating a file does not load an HTTP library.
        from vmflow.kube.api.client import Client

        return Client(self.options)

    @cached_property
    def dry_runs(self) -> DryRuns:
        return DryRuns(self.client)

    async def destination(self) -> Destination:
        login = await self.client.login()
        return Destination(platform="kubernetes", address=login.host, context=login.context)

    async def identity(self) -> str:
        """From CDI's configuration, which is the one object of a cluster that every login may read."""
        try:
            config = await self.discover(CDI_CONFIGS.path(name="config"), _METADATA_ONLY)
        except PlatformError as error:
            if error.status != 403:
                raise
            config = None
        return f"cluster {config['metadata']['uid'][:8]}" if config else ""

    async def forget(self) -> None:
        for store in self._stores.values():
            store.invalidate()

    async def aclose(self) -> None:
        await asyncio.gather(*(store.aclose() for store in self._stores.values()))
        await self.client.aclose()

    def store(self, api: Api, namespace: str | None = None, field_selector: str = "") -> Store:
        key = (api, namespace if api.namespaced else None, field_selector)
        if key not in self._stores:
            self._stores[key] = Store(self.client, api, key[1], field_selector, self._traffic)
        return self._stores[key]

    async def cached(self, api: Api, namespace: str | None, name: str) -> Object | None:
        store = self.store(api, namespace)
        await store.sync(name)
        return store.get(name)

    async def read(self, path: str, accept: str = "application/json") -> Object | None:
        """What the server has at a path right now."""
        try:
            return await self.client.request("GET", path, accept=accept)
        except PlatformError as error:
            if error.status == 404:
                return None
            raise

    async def discover(self, path: str, accept: str = "application/json") -> Object | None:
        """A discovery document, read once a run."""
        task = self._documents.get((path, accept))
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            task = self._documents[path, accept] = asyncio.create_task(self.read(path, accept))
        return await asyncio.shield(task)

    async def told(self, path: str) -> Object | None:
        """What a login need not be allowed to read, and a run can do without. It is asked for once, whatever comes."""

        async def ask() -> Object | None:
            try:
                return await self.read(path)
            except PlatformError:
                return None

        task = self._documents.get((path, ""))
        if task is None or task.cancelled():
            task = self._documents[path, ""] = asyncio.create_task(ask())
        return await asyncio.shield(task)

    def forget_document(self, path: str) -> None:
        self._documents.pop((path, "application/json"), None)

    def forget_documents(self) -> None:
        self._documents.clear()

    async def lacks(self, api: Api, namespace: str | None, name: str) -> bool:
        """What exists is asked for once a run. Credentials that may not ask get the benefit of the doubt."""
        path = api.path(namespace, name)

        async def ask() -> bool:
            try:
                await self.client.request("GET", path, accept=_METADATA_ONLY)
            except PlatformError as error:
                if error.status == 403:
                    return False
                del self._lacking[path]
                if error.status == 404:
                    return True
                raise
            return False

        if path not in self._lacking:
            self._lacking[path] = asyncio.create_task(ask())
        return await asyncio.shield(self._lacking[path])

    async def fresh(self, api: Api, namespace: str | None, name: str) -> Object | None:
        """Read past the store, and bring it up to date."""
        obj = await self.read(api.path(namespace, name))
        store = self.store(api, namespace)
        if obj is None and store.get(name):
            store.invalidate()
        return self._stored(api, obj) if obj else None

    async def select(self, api: Api, namespace: str | None, label_selector: str) -> list[Object]:
        """What matches a label selector right now."""
        params: Params = {"labelSelector": label_selector} if label_selector else {}
        return [self._stored(api, item) for item in (await list_objects(self.client, api, namespace, params)).items]

    async def create(self, api: Api, manifest: Object) -> Object:
        path = api.path(manifest["metadata"].get("namespace"))
        return self._stored(api, await self.client.request("POST", path, params=WRITE, body=manifest))

    async def dry_run_create(self, api: Api, manifest: Object) -> None:
        """Raise if the server would refuse to create this. Nothing is stored."""
        path = api.path(manifest["metadata"].get("namespace"))
        await self.client.request("POST", path, params=DRY_RUN, body=manifest)

    async def dry_run_patch(self, api: Api, live: Object, patch: Object) -> None:
        """Raise if the server would refuse this patch. Nothing is stored."""
        await self.client.request("PATCH", path_of(api, live), params=DRY_RUN, body=patch)

    async def patch(self, api: Api, live: Object, patch: Object, *, only_if_unchanged: bool = True) -> Object:
        """A merge patch. A guarded one raises `Conflict` unless the object is still as in `live`."""
        precondition = {"resourceVersion": live["metadata"]["resourceVersion"]} if only_if_unchanged else {}
        body = {**patch, "metadata": {**patch.get("metadata", {}), **precondition}}
        return self._stored(api, await self.client.request("PATCH", path_of(api, live), params=WRITE, body=body))

    async def replace(self, api: Api, obj: Object) -> Object:
        return self._stored(api, await self.client.request("PUT", path_of(api, obj), params=WRITE, body=obj))

    async def delete(self, api: Api, live: Object, *, only_if_unchanged: bool = False, **options: object) -> None:
        """Delete this very object, never a namesake. `options` go into the `DeleteOptions`."""
        guards = ("uid", "resourceVersion") if only_if_unchanged else ("uid",)
        body = {**options, "preconditions": {precondition: live["metadata"][precondition] for precondition in guards}}
        try:
            await self.client.request("DELETE", path_of(api, live), body=body)
        except PlatformError as error:
            if error.status != 404:
                raise

    def _stored(self, api: Api, obj: Object) -> Object:
        slimmed(api, obj)
        if store := self._stores.get((api, obj["metadata"].get("namespace"), "")):
            store.offer(obj)
        return obj


def path_of(api: Api, obj: Object, subresource: str | None = None) -> str:
    return api.path(obj["metadata"].get("namespace"), name_of(obj), subresource)
