"""Credentials stored in Prefect. Prefect is imported only when one is asked for, so a plain `plan` does without."""

from vmflow.core.resource import Platform
from vmflow.core.spec import Options
from vmflow.engine.sessions import Vault


class PrefectVault(Vault):
    other_source = " or save a Secret block"

    async def secret(self, name: str) -> str | None:
        if (value := await super().secret(name)) is not None:
            return value
        from vmflow.blocks import load_secret

        return await load_secret(name)

    async def block(self, platform: Platform, name: str) -> Options:
        from vmflow.blocks import load_connection

        return await load_connection(platform, name)
