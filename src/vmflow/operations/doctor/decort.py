"""What `vmflow doctor` asks of a DECORT cloud. It only reads."""

import os
from collections.abc import Sequence

from vmflow.core.resource import AnyResource
from vmflow.core.spec import Spec
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.spec import InAccount, OfVm
from vmflow.operations.doctor.findings import Check, Finding, together

__all__ = ["examine", "is_configured"]

_LOG_IN = "check controller_url and the credentials, in the block or in the DECORT_* variables"
_ASK = "correct the name, or ask the cloud's administrator for access to the account"


def is_configured() -> bool:
    """Whether the environment points at any controller."""
    return any(value for name, value in os.environ.items() if name.startswith("DECORT_"))


async def examine(
    cloud: Cloud, steps: Sequence[tuple[type[AnyResource], Spec]] | None, seconds: float
) -> list[Finding]:
    """`steps` is None without a file."""
    login, version = Check("login"), Check("version")
    found = await login.run(_login(login, cloud), seconds, _LOG_IN)
    if found[0].status == "failed":
        return [*found, Check("cloud").skipped("the other checks need a login")]

    checks = [version.run(_version(version, cloud), seconds, "ask the cloud's administrator about this answer")]
    specs = (spec.machine if isinstance(spec, OfVm) else spec for _, spec in steps or ())
    named = {spec.account: spec for spec in specs if isinstance(spec, InAccount) and spec.account}
    for name, spec in sorted(named.items()):
        check = Check(f"account {name}")
        checks.append(check.run(_account(check, cloud, spec), seconds, _ASK))
    return found + await together(checks)


async def _login(check: Check, cloud: Cloud) -> Finding:
    accounts = await cloud.accounts()
    if not accounts:
        return check.failed(f"{cloud.client.url} shows this login no account", "ask the cloud's administrator for one")
    return check.ok(f"{cloud.client.url}, with the accounts {', '.join(account.name for account in accounts)}")


async def _version(check: Check, cloud: Cloud) -> Finding:
    """No call tells the version, so it is inferred as the steps infer it."""
    if not await cloud.is_modern():
        return check.ok("3.8.6 or earlier, by the shape of its lists")
    if await cloud.storage_policies((await cloud.accounts())[0].id) is None:
        return check.ok("3.8.7 or later, without storage policies")
    return check.ok("4.x, with storage policies")


async def _account(check: Check, cloud: Cloud, spec: InAccount) -> Finding:
    account = await cloud.account(spec.account_id, spec.account_name)
    if account.status == "DISABLED":
        return check.failed(f"{account} is disabled", "ask the cloud's administrator to enable it")
    return check.ok(str(account))
