"""Checks every connection that a pipeline uses or, without one, those that the environment describes."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from importlib import import_module
from typing import Any

from vmflow.core.errors import InvalidInput
from vmflow.core.resource import AnyResource, Platform, Session
from vmflow.core.spec import Spec
from vmflow.engine.sessions import Sessions, Vault, fetch_secrets
from vmflow.kinds import PLATFORMS
from vmflow.operations.doctor.findings import Check, Finding, together
from vmflow.pipeline.load import connection_from
from vmflow.pipeline.model import Connection, Pipeline, Secrets

__all__ = ["examine"]


async def examine(pipeline: Pipeline | None, vault: Vault, seconds: float) -> list[Finding]:
    """Never raises: whatever goes wrong is a finding. Each check has `seconds` to answer."""
    secrets: dict[str, str] = {}

    async def secret(check: Check, name: str) -> Finding:
        secrets.update(await fetch_secrets([name], vault))
        return check.ok("is set")

    checks = {name: Check(f"secret {name}") for name in sorted(pipeline.secret_names if pipeline else ())}
    found = await together(
        check.run(secret(check, name), seconds, "set it where the pipeline runs") for name, check in checks.items()
    )
    return found + await together(_platform(platform, pipeline, secrets, vault, seconds) for platform in PLATFORMS)


async def _platform(
    platform: Platform, pipeline: Pipeline | None, secrets: Secrets, vault: Vault, seconds: float
) -> list[Finding]:
    if pipeline:
        connections = [each for each in pipeline.connections.values() if each.platform == platform]
    else:
        connections = [connection_from(platform)] if _doctor(platform).is_configured() else []
    if not connections:
        return [Check(platform).skipped("the file does not use it" if pipeline else "not configured")]
    return await together(_connection(each, pipeline, secrets, vault, seconds) for each in connections)


async def _connection(
    connection: Connection, pipeline: Pipeline | None, secrets: Secrets, vault: Vault, seconds: float
) -> list[Finding]:
    async with AsyncExitStack() as stack:
        session: Session | None = None

        async def connect() -> list[Finding]:
            nonlocal session
            session = await (await stack.enter_async_context(Sessions(vault))).open(connection, secrets)
            return []

        remedy = f"check the block {connection.block} in Prefect" if connection.block else "correct the connection"
        found = await Check("login").run(connect(), seconds, remedy)
        if session is not None:
            steps, unknown = _steps(pipeline, connection, secrets) if pipeline else (None, [])
            found = [*await _doctor(connection.platform).examine(session, steps, seconds), *unknown]
    return [finding.model_copy(update={"check": f"{connection.name}: {finding.check}"}) for finding in found]


def _steps(
    pipeline: Pipeline, connection: Connection, secrets: Secrets
) -> tuple[Sequence[tuple[type[AnyResource], Spec]], list[Finding]]:
    """The connection's steps as far as they are known before a run, and a finding for each that is not."""
    known, found = [], []
    for step in pipeline.steps.values():
        if step.connection != connection.name:
            continue
        check = Check(f"step {step.key}")
        try:
            spec = step.bind({}, secrets).spec
        except InvalidInput as error:
            found.append(check.failed(str(error), "correct the step, or the secret that it uses"))
            continue
        if spec is None:
            found.append(check.skipped("what it needs depends on values that only a run will know"))
        else:
            known.append((step.kind, spec))
    return known, found


def _doctor(platform: Platform) -> Any:
    return import_module(f"vmflow.operations.doctor.{'kube' if platform == 'kubernetes' else platform}")
