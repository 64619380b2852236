"""A run's connection to one DECORT cloud, and the lookups that its steps share.

What a controller answers when asked for a missing object is not documented, so only a list says what exists.
Lists are filtered on the server only to shorten them: names and owners are compared here.
"""

import os
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from vmflow.core.errors import InvalidInput, PlatformError, Problem, TransientError
from vmflow.core.resource import Session
from vmflow.core.result import Destination
from vmflow.core.secrets import remember
from vmflow.core.spec import unknown_name
from vmflow.decort.api.connection import DecortConnection
from vmflow.decort.api.lookups import ANY_AGE, Shared
from vmflow.decort.api.records import Compute, Disk, Entity, Extnet, Group, Image, Location, StoragePolicy, Vins

if TYPE_CHECKING:
    import httpx

    from vmflow.decort.api.client import Client

__all__ = ["Cloud"]

E = TypeVar("E", bound=Entity)
T = TypeVar("T")

_GET: dict[type[Entity], tuple[str, str]] = {
    Compute: ("compute/get", "computeId"),
    Disk: ("disks/get", "diskId"),
    Group: ("rg/get", "rgId"),
    Image: ("image/get", "imageId"),
    Vins: ("vins/get", "vinsId"),
}
_MANAGED = (Compute, Disk, Group, Vins)
_NOT_SERVED = (404, 405, 501)


class Cloud(Session):
    """In each lookup, `since` asks for what the platform said no earlier than that, on the monotonic clock."""

    options_type = DecortConnection

    def __init__(
        self,
        options: DecortConnection | None = None,
        *,
        use_environment: bool = True,
        transport: "httpx.AsyncBaseTransport | None" = None,
    ) -> None:
        self._options = options or DecortConnection()
        self._use_environment = use_environment
        self._transport = transport
        self._shared: dict[tuple[type[Entity], Hashable], Shared[Any]] = {}
        self._learnt: dict[type[Entity], dict[int, tuple[float, Entity]]] = {}

    @cached_property
    def client(self) -> "Client":
        from vmflow.decort.api.client import Client  # Checking a file needs neither httpx nor PyJWT.

        return Client(self._options.resolved(os.environ if self._use_environment else {}), self._transport)

    async def destination(self) -> Destination:
        return Destination(platform="decort", address=self.client.url)

    async def forget(self) -> None:
        self.distrust()
        self._learnt.clear()

    def distrust(self) -> None:
        self._shared = {key: value for key, value in self._shared.items() if key[0] not in _MANAGED}

    def is_refusal(self, error: PlatformError) -> bool:
        """What a 5xx or a plain `false` leaves behind is not documented."""
        return not isinstance(error, TransientError) and 400 <= (error.status or 0) < 500

    async def aclose(self) -> None:
        if client := self.__dict__.pop("client", None):
            await client.aclose()

    async def identity(self) -> str:
        return self.client.url.partition("://")[2]

    def lock(self, account_id: int, group_name: str | None = None) -> str:
        """The lock for creating in an account or a resource group. A group goes by name: it may not exist yet."""
        place = f"decort/{self.client.url.partition('://')[2]}/account-{account_id}"
        return f"{place}/{group_name}" if group_name else place

    async def accounts(self) -> list[Entity]:
        return [account for account in await self._list(Entity, "account/list", {}) if account.live]

    async def account(self, account_id: int | None, name: str | None) -> Entity:
        accounts = await self.accounts()
        if found := only([each for each in accounts if matches(each, account_id, name)], "account", "account_id"):
            return found
        if account_id:
            known = ", ".join(map(str, accounts)) or "none"
            raise InvalidInput(Problem(f"unknown account {account_id}; this login has: {known}", ("account_id",)))
        names = [account.name for account in accounts]
        raise InvalidInput(Problem(unknown_name(f"account {name}", name, names), ("account_name",)))

    async def is_modern(self) -> bool:
        """Whether the platform is 3.8.7 or later. There is no call for the version, but the shape of a list tells."""
        await self.accounts()
        return self.client.wraps_lists

    async def groups(self, since: float = ANY_AGE) -> list[Group]:
        return await self._list(Group, "rg/list", {"includedeleted": True}, since)

    async def computes(self, group_id: int | None = None, since: float = ANY_AGE) -> list[Compute]:
        """Of one resource group or of all, the recycle bin included."""
        form = {"includedeleted": True, "rgId": group_id if await self.is_modern() else None}
        return [vm for vm in await self._list(Compute, "compute/list", form, since) if group_id in (None, vm.rg_id)]

    async def disks(self, account_id: int | None = None, since: float = ANY_AGE) -> list[Disk]:
        disks = await self._list(Disk, "disks/list", {"accountId": account_id}, since)
        return [disk for disk in disks if account_id in (None, disk.account_id)]

    async def binned_disks(self, account_id: int | None, since: float = ANY_AGE) -> list[Disk]:
        """Nothing says that `disks/list` shows them."""
        try:
            disks = await self._list(Disk, "disks/listDeleted", {"accountId": account_id, "type": "D"}, since)
        except PlatformError as error:
            if error.status not in _NOT_SERVED:
                raise
            return []
        return [disk for disk in disks if not disk.live and account_id in (None, disk.account_id)]

    async def vinses(self, since: float = ANY_AGE) -> list[Vins]:
        return await self._list(Vins, "vins/list", {"includeDeleted": True}, since)

    async def vins(self, vins_id: int) -> Vins | None:
        """In full, if it is live."""
        if not any(vins.id == vins_id and vins.live for vins in await self.vinses()):
            return None
        return await self._share(Vins, vins_id, lambda: self.get(Vins, vins_id)).get()

    async def extnets(self, account_id: int) -> list[Extnet]:
        return await self._list(Extnet, "extnet/list", {"accountId": account_id})

    async def locations(self) -> list[Location]:
        return await self._list(Location, "locations/list", {})

    async def images(self, account_id: int, including: int | None = None) -> list[Image]:
        """A list may not show every image that can be used, so the one with the id `including` is asked for too."""
        images = await self._list(Image, "image/list", {"accountId": None if await self.is_modern() else account_id})
        if including and all(image.id != including for image in images):
            unlisted = await self._share(Image, including, lambda: self.get_unlisted(Image, including)).get()
            return [*images, unlisted] if unlisted else images
        return images

    async def storage_policies(self, account_id: int) -> list[StoragePolicy] | None:
        """The account's enabled ones; None on a platform that has no such thing."""
        call = "storage_policy/list"

        async def probe() -> list[StoragePolicy] | None:
            try:
                items = await self.client.items(call, {"account_id": account_id}, paged=False, method="GET")
            except PlatformError as error:
                if error.status in _NOT_SERVED:
                    return None
                raise
            return [StoragePolicy.read(call, item) for item in items if item.get("status") == "ENABLED"]

        return await self._share(StoragePolicy, account_id, probe).get() if await self.is_modern() else None

    async def get(self, kind: type[E], entity_id: int, **options: Any) -> E:
        """The full record, as it is now, of something that is known to exist."""
        call, parameter = _GET[kind]
        entity = kind.read(call, await self.client.read(call, {parameter: entity_id}, **options))
        for user in entity.os_users if isinstance(entity, Compute) else ():
            remember(user.password.get_secret_value())
        self.learn(entity)
        return entity

    async def get_unlisted(self, kind: type[E], entity_id: int) -> E | None:
        """The record of something that is in no list. Any error reply bears the list out."""
        try:
            return await self.get(kind, entity_id, attempts=1)
        except PlatformError as error:
            if error.status is None:
                raise
            return None

    def learn(self, entity: Entity) -> None:
        """Keep the shared lists true, without reading them again."""
        if isinstance(entity, _MANAGED):
            self._learnt.setdefault(type(entity), {})[entity.id] = time.monotonic(), entity

    def _share(self, kind: type[Entity], key: Hashable, fetch: Callable[[], Awaitable[T]]) -> Shared[T]:
        if (kind, key) not in self._shared:
            self._shared[kind, key] = Shared(fetch)
        return self._shared[kind, key]

    async def _list(self, kind: type[E], call: str, form: dict[str, Any], since: float = ANY_AGE) -> list[E]:
        async def fetch() -> list[E]:
            return [kind.read(call, item) for item in await self.client.items(call, form)]

        read_at, listed = await self._share(kind, tuple(form.items()), fetch).dated(since)
        if since != ANY_AGE or kind not in self._learnt:
            return listed
        merged = {entity.id: entity for entity in listed}
        for learnt_at, entity in self._learnt[kind].values():
            # A list can lag behind a creation.
            if learnt_at >= read_at or entity.id not in merged:
                merged[entity.id] = cast(E, entity)
        return list(merged.values())


def matches(entity: Entity, entity_id: int | None, name: str | None) -> bool:
    """An id beats a name."""
    return entity.id == entity_id if entity_id else entity.name == name


def only(found: Iterable[E], what: str, id_option: str) -> E | None:
    """The one match, if there is any. Two are an error: the platform's order must not choose."""
    entities = sorted(found, key=lambda entity: entity.id)
    if len(entities) > 1:
        name, ids = entities[0].name, ", ".join(str(entity.id) for entity in entities)
        raise InvalidInput(f"the {what} name {name} is ambiguous: it matches ids {ids}; give {id_option} instead")
    return entities[0] if entities else None
