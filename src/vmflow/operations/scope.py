"""Where an operation looks that has no pipeline file: in namespaces, in a DECORT account, or in both."""

from collections.abc import Container, Iterator
from typing import Annotated, Any

from pydantic import Field

from vmflow.core.census import Found, Search
from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.resource import Platform
from vmflow.core.values import Boolean, Text
from vmflow.decort.census import group_scope, require_scope
from vmflow.document.load import connection_from
from vmflow.document.model import Connection
from vmflow.engine.census import find_all
from vmflow.engine.matching import FormRequest
from vmflow.engine.sessions import Sessions
from vmflow.kube.api.objects import NAMESPACES
from vmflow.kube.fields import DnsLabel, OneOrMany
from vmflow.kube.ownership import namespace_target


class Territory(FormRequest):
    namespaces: Annotated[list[DnsLabel], OneOrMany] = Field(default=[])
    all_namespaces: Boolean = False
    account_name: Text | None = None
    rg_name: Text | None = None
    kubernetes_connection: Text | None = None
    decort_connection: Text | None = None

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if self.namespaces and self.all_namespaces:
            yield "namespaces", "all namespaces are asked for too; keep one of the two"
        if self.rg_name and not self.account_name:
            yield "account_name", "is required with a resource group"
        elif not self.connections:
            yield "namespaces", "say where to look: in a namespace, in all namespaces, or in a DECORT account"

    @property
    def connections(self) -> dict[str, Connection]:
        blocks: dict[Platform, str | None] = {}
        if self.namespaces or self.all_namespaces:
            blocks["kubernetes"] = self.kubernetes_connection
        if self.account_name:
            blocks["decort"] = self.decort_connection
        return {platform: connection_from(platform, block) for platform, block in blocks.items()}

    def __str__(self) -> str:
        namespaces = "all namespaces" if self.all_namespaces else ",".join(sorted(set(self.namespaces)))
        return " and ".join(filter(None, [namespaces, "/".join(filter(None, [self.account_name, self.rg_name]))]))

    async def find(
        self, sessions: Sessions, *, only_marked: bool = False, left_out: Container[str] = ()
    ) -> dict[str, list[Found]]:
        """By connection. A misspelt place must not pass for an empty one."""
        found = {}
        for name, connection in self.connections.items():
            session: Any = await sessions.open(connection, {})
            if connection.platform == "decort":
                await require_scope(session, self.account_name or "", self.rg_name)
                scopes = frozenset([group_scope(self.account_name or "", self.rg_name)])
            else:
                # An expired environment takes its namespace along, and the schedule must not fail from then on.
                for namespace in () if only_marked else self.namespaces:
                    if await session.lacks(NAMESPACES, None, namespace):
                        raise InvalidInput(Problem(f"there is no namespace {namespace}", ("namespaces",)))
                scopes = frozenset(map(namespace_target, self.namespaces))
            found[name] = await find_all(session, connection.platform, Search(scopes or None, only_marked), left_out)
        return found
