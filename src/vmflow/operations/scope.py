"""Where an operation looks that has no pipeline file: in namespaces, in a DECORT account, or in both."""

from collections.abc import Container, Iterator
from typing import Annotated, Any

from pydantic import Field

from vmflow.core.listing import LiveObject, Search
from vmflow.core.resource import Platform
from vmflow.core.spec import Options
from vmflow.core.values import Boolean, Text
from vmflow.decort.listing import group_scope, require_scope
from vmflow.engine.listing import find_all
from vmflow.engine.sessions import Sessions
from vmflow.kube.fields import DnsLabel, OneOrMany
from vmflow.kube.matching import require_namespaces
from vmflow.kube.ownership import namespace_ref
from vmflow.pipeline.load import connection_from
from vmflow.pipeline.model import Connection


class Scope(Options):
    namespaces: Annotated[list[DnsLabel], OneOrMany] = Field(default=[])
    all_namespaces: Boolean = False
    account_name: Text | None = None
    rg_name: Text | None = None
    kubernetes_connection: Text | None = None
    decort_connection: Text | None = None

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        """A form sends a field that was emptied as empty text."""
        return {name: value for name, value in options.items() if value != ""}

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if self.namespaces and self.all_namespaces:
            yield "namespaces", "all namespaces are asked for too; keep one of the two"
        if self.rg_name and not self.account_name:
            yield "account_name", "is required with a resource group"
        elif not self.places:
            yield "namespaces", "say where to look: in a namespace, in all namespaces, or in a DECORT account"

    @property
    def places(self) -> dict[Platform, str]:
        """In words, for each platform that it looks at."""
        namespaces = "all namespaces" if self.all_namespaces else ",".join(sorted(set(self.namespaces)))
        group = "/".join(filter(None, [self.account_name, self.rg_name]))
        places: dict[Platform, str] = {"kubernetes": namespaces, "decort": group}
        return {platform: place for platform, place in places.items() if place}

    @property
    def connections(self) -> dict[str, Connection]:
        blocks = {"kubernetes": self.kubernetes_connection, "decort": self.decort_connection}
        return {platform: connection_from(platform, blocks[platform]) for platform in self.places}

    def __str__(self) -> str:
        return " and ".join(self.places.values())

    async def find(
        self, sessions: Sessions, *, only_marked: bool = False, left_out: Container[str] = ()
    ) -> dict[str, list[LiveObject]]:
        """By connection. A misspelt place must not pass for an empty one."""
        found = {}
        for name, connection in self.connections.items():
            session: Any = await sessions.open(connection, {})
            if connection.platform == "decort":
                await require_scope(session, self.account_name or "", self.rg_name)
                scopes = frozenset([group_scope(self.account_name or "", self.rg_name)])
            else:
                await require_namespaces(session, self.namespaces)
                scopes = frozenset(map(namespace_ref, self.namespaces))
            found[name] = await find_all(session, connection.platform, Search(scopes or None, only_marked), left_out)
        return found
