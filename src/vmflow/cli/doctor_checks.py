"""The checks behind `vmflow doctor`: the file's, the platforms' and the Prefect server's."""

from pathlib import Path

import httpx
import prefect
from prefect.client.orchestration import get_client
from prefect.settings import get_current_settings

from vmflow.cli.options import Reading
from vmflow.core.errors import InvalidInput
from vmflow.engine.sessions import Vault
from vmflow.flowrun.vault import PrefectVault
from vmflow.operations.doctor.connections import examine
from vmflow.operations.doctor.findings import Check, Finding, together

_START = "start the server with `prefect server start`, or correct PREFECT_API_URL"


async def examine_all(file: Path | None, reading: Reading, seconds: float) -> list[Finding]:
    url = get_current_settings().api.url
    # With no server, loading a block would start a temporary one, which writes its database.
    vault = PrefectVault() if url else Vault()
    server, found, pipeline = Check("prefect"), [], None
    if file:
        try:
            pipeline = reading.load(file)
            found.append(Check("file").ok(f"{file} is valid"))
        except InvalidInput as error:
            remedy = "correct it; until then, only the environment's connections are checked"
            found += [Check("file").failed(str(problem), remedy) for problem in error.problems]
    checks = [examine(pipeline, vault, seconds), server.run(_server(server, url), seconds, _START)]
    return found + await together(checks)


async def _server(check: Check, url: str | None) -> Finding:
    if not url:
        return check.skipped("no server is configured, so each run starts a temporary one")
    try:
        async with get_client() as client:
            # The health check is open to all, so it would say nothing of the login.
            await client.read_flows(limit=1)
            version = None if client.server_type.name == "CLOUD" else await client.api_version()
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        if status in (401, 403):
            return check.failed(f"{url} refuses the login", "set PREFECT_API_KEY or PREFECT_API_AUTH_STRING")
        return check.failed(
            f"{url} answers {status}", "PREFECT_API_URL must end in /api; if it does, see the server's log"
        )
    except (httpx.HTTPError, RuntimeError) as error:
        return check.failed(f"cannot use {url}: {error or type(error).__name__}", _START)
    if version and _release(version) < _release(prefect.__version__):
        detail = f"{url} runs Prefect {version}, which is older than this client's {prefect.__version__}"
        return check.failed(detail, "upgrade the server", matters=False)
    return check.ok(f"{url}, Prefect {version or 'Cloud'}")


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]
