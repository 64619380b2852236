"""Where a flow of one's own begins: connect, then build."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import Any

from vmflow.core.errors import InvalidInput
from vmflow.core.resource import BUILD, AnyResource, Platform, Session
from vmflow.core.spec import Spec, unknown_name
from vmflow.document.load import connection_from
from vmflow.engine.sessions import open_session
from vmflow.kinds import KINDS, PLATFORMS, kind_named
from vmflow.tasks.stage import StageTask, connection_loops, perform
from vmflow.vault import PrefectVault


class Connected:
    """An open connection. Its resources share its requests, watches and lookups."""

    def __init__(self, platform: Platform, session: Session) -> None:
        self._platform = platform
        self._session = session

    def resource(self, kind: str, spec: Spec | Mapping[str, Any]) -> Any:
        """The handle that every task takes and returns. Its `result()` is the step's entry in a report."""
        if kind not in KINDS:
            raise InvalidInput(f"{kind}: {unknown_name('kind', kind, KINDS)}")
        resource_type = kind_named(kind)
        if resource_type.platform != self._platform:
            raise InvalidInput(f"{kind} needs a connection to {resource_type.platform}, not to {self._platform}")
        return resource_type(resource_type.spec_type.parse(spec), self._session)


@contextlib.asynccontextmanager
async def connect(platform: Platform, connection: str | Mapping[str, Any] | None = None) -> AsyncIterator[Connected]:
    """Connect to `kubernetes` or `decort`, by a block's name, by connection options, or else by the environment."""
    if platform not in PLATFORMS:
        raise InvalidInput(f"{platform}: {unknown_name('platform', platform, PLATFORMS)}")
    async with contextlib.AsyncExitStack() as stack:
        session = await open_session(connection_from(platform, connection), {}, PrefectVault(), stack)
        connection_loops[session] = asyncio.get_running_loop()
        yield Connected(platform, session)


@StageTask
async def build(resource: AnyResource) -> Any:
    """Observe what is there and build the plan. It never writes, so on its own it is a dry run."""
    return await perform(BUILD, resource)
