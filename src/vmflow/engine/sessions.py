"""A run's secrets and connections."""

import contextlib
import os
import re
from collections.abc import Iterable
from contextlib import AsyncExitStack

from vmflow.core.errors import InvalidInput
from vmflow.core.resource import Platform, Session
from vmflow.core.secrets import remember
from vmflow.core.spec import Options
from vmflow.document.model import Connection, Secrets
from vmflow.kinds import session_type


def secret_variable(name: str) -> str:
    return "VMFLOW_SECRET_" + re.sub(r"\W", "_", name).upper()


class Vault:
    """Where stored credentials come from. This one has only the environment; `vmflow.vault` adds Prefect's blocks."""

    other_source = ""
    """Where else a secret could come from, for the end of a remedy."""

    async def secret(self, name: str) -> str | None:
        return os.environ.get(f"VMFLOW_SECRET_{name}") or os.environ.get(secret_variable(name))

    async def block(self, platform: Platform, name: str) -> Options:
        raise InvalidInput(
            f"the block {name} is kept in Prefect, which a direct run does without; leave out --direct, "
            "or give the connection's options in the file or in the environment"
        )


async def fetch_secrets(names: Iterable[str], vault: Vault, *, required: bool = True) -> Secrets:
    values = {name: await vault.secret(name) for name in sorted(names)}
    missing = [name for name, value in values.items() if value is None]
    if missing and required:
        raise InvalidInput(
            *(f"secrets.{name} is not set; export {secret_variable(name)}{vault.other_source}" for name in missing)
        )
    for value in values.values():
        remember(value)
    return {name: value for name, value in values.items() if value is not None}


async def open_session(connection: Connection, secrets: Secrets, vault: Vault, stack: AsyncExitStack) -> Session:
    """A session that closes with `stack`."""
    options = await vault.block(connection.platform, connection.block) if connection.block else connection.bind(secrets)
    session = session_type(connection.platform)(options, use_environment=not connection.block)
    stack.push_async_callback(session.aclose)
    return session


class Sessions(contextlib.AbstractAsyncContextManager["Sessions"]):
    """Opens each connection once. All that a run does goes through these, so it has one target from start to end."""

    def __init__(self, vault: Vault | None = None) -> None:
        self.vault = vault or Vault()
        self._open: dict[str, Session] = {}
        self._closing = AsyncExitStack()

    async def open(self, connection: Connection, secrets: Secrets) -> Session:
        if connection.name not in self._open:
            self._open[connection.name] = await open_session(connection, secrets, self.vault, self._closing)
        return self._open[connection.name]

    async def __aexit__(self, *exc_info: object) -> None:
        await self._closing.aclose()
