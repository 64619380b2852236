"""A run's secrets and connections."""

import asyncio
import contextlib
import os
import re
from collections.abc import Iterable
from contextlib import AsyncExitStack

from vmflow.core.errors import InvalidInput
from vmflow.core.resource import Platform, Session
from vmflow.core.secrets import held, is_held_name, remember
from vmflow.core.spec import Options
from vmflow.kinds import session_type
from vmflow.pipeline.model import Connection, Secrets


def secret_variable(name: str) -> str:
    return "VMFLOW_SECRET_" + re.sub(r"\W", "_", name).upper()


class Vault:
    """Where stored credentials come from. This one has only the environment; `PrefectVault` adds the blocks."""

    other_source = ""
    """Where else a secret could come from, for the end of a remedy."""

    async def secret(self, name: str) -> str | None:
        if (value := held(name)) is not None:
            return value
        if is_held_name(name):
            raise InvalidInput(
                "a credential was given in clear or as a SecretStr, so it stays in the process that was given it; "
                "name a block, or write ${{ secrets.NAME }}"
            )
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


class Sessions(contextlib.AbstractAsyncContextManager["Sessions"]):
    """Opens each connection once. All that a run does goes through these, so it has one target from start to end."""

    def __init__(self, vault: Vault | None = None) -> None:
        self.vault = vault or Vault()
        self._open: dict[str, Session] = {}
        self._opening = asyncio.Lock()
        self._closing = AsyncExitStack()

    async def open(self, connection: Connection, secrets: Secrets) -> Session:
        async with self._opening:
            if connection.name not in self._open:
                self._open[connection.name] = await self._new(connection, secrets)
        return self._open[connection.name]

    async def _new(self, connection: Connection, secrets: Secrets) -> Session:
        platform, block = connection.platform, connection.block
        options = await self.vault.block(platform, block) if block else connection.bind(secrets)
        session = session_type(platform)(options, use_environment=not block)
        self._closing.push_async_callback(session.aclose)
        return session

    async def __aexit__(self, *exc_info: object) -> None:
        await self._closing.aclose()
