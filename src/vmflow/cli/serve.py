"""`vmflow serve` and `vmflow setup`."""

import contextlib
import os
from collections.abc import Iterator
from typing import Annotated

from cyclopts import Parameter, validators

from vmflow.cli.exit_codes import DONE
from vmflow.cli.options import Flag
from vmflow.deployments import WORK_POOL

_POLL_SECONDS = 0.5
"""Prefect's own 10 s would be most of the time that a run takes to start."""


def serve(*, limit: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 10) -> int:
    """Register every deployment and carry out its runs, and those of published pipelines, with no work pool.

    Parameters
    ----------
    limit
        How many runs may go on at once. Each is a process of its own.
    """
    import asyncio

    async def run(url: str) -> None:
        from prefect.runner import Runner
        from prefect.settings import get_current_settings

        from vmflow.flowrun.prefect_internals import start_runs_with
        from vmflow.server.publishing import serve_published
        from vmflow.server.register import serve_with
        from vmflow.server.spare import Spare

        await _prepare()
        query_seconds = None if "poll_frequency" in get_current_settings().runner.model_fields_set else _POLL_SECONDS
        # Schedules outlive a restart. What falls due meanwhile is skipped if it is too late by then.
        runner = Runner(name="vmflow", limit=limit, pause_on_shutdown=False, query_seconds=query_seconds)
        print(f"Deployments: {', '.join(await serve_with(runner))}")
        print(f"Serving the runs of {url}. Ctrl-C stops.", flush=True)
        spare = Spare()
        start_runs_with(spare.run_process)
        beside = asyncio.gather(spare.keep_ready(), serve_published(runner))
        try:
            await runner.start()
        finally:
            beside.cancel()
            await asyncio.gather(beside, return_exceptions=True)

    with prefect_server() as url, contextlib.suppress(KeyboardInterrupt):
        asyncio.run(run(url))
    return DONE


def setup(*, pool: str = WORK_POOL, deploy: Flag = False, notify: str | None = None) -> int:
    """Prepare a Prefect server: block types, a work pool, and an automation for runs that fall silent. Repeatable.

    Parameters
    ----------
    pool
        The work pool. If it does not exist, it is created for process workers.
    deploy
        Register every deployment in the pool too, as `prefect deploy --all` does from a checkout.
    notify
        A notification block to tell of failures, crashes, drift and waiting approvals.
    """
    import asyncio

    async def run() -> None:
        from vmflow.server import register
        from vmflow.server.notifications import notifications
        from vmflow.server.setup import create_work_pool, save_automation

        automations = await notifications(notify) if notify is not None else []
        await create_work_pool(pool)
        print(f"Work pool: {pool}")
        await _prepare()
        for automation in automations:
            await save_automation(automation)
            print(f"Automation: {automation.name}")
        if deploy:
            print(f"Deployments: {', '.join(await register.deploy(pool))}")

    with prefect_server():
        asyncio.run(run())
    print(f"Start a worker with: prefect worker start --pool {pool}")
    return DONE


async def _prepare() -> None:
    from vmflow.server import setup

    print(f"Block types: {', '.join(await setup.register_block_types())}")
    await setup.save_automation(setup.crash_automation())
    print(f"Automation: {setup.AUTOMATION}")


@contextlib.contextmanager
def prefect_server() -> Iterator[str]:
    """The server's address, fit to show. Prefect's temporary server will not do: it has no scheduler and no UI."""
    os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
    import httpx
    from prefect.deployments.runner import DeploymentApplyError
    from prefect.settings import get_current_settings
    from pydantic import ValidationError

    from vmflow.core.errors import InvalidInput, PlatformError

    if not (url := get_current_settings().api.url):
        raise InvalidInput("no Prefect server is configured; run `prefect server start`, and set PREFECT_API_URL")
    shown = str(httpx.URL(url).copy_with(userinfo=b""))
    try:
        yield shown
    except ValidationError as error:
        raise InvalidInput(*(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())) from None
    except (httpx.HTTPError, DeploymentApplyError) as error:
        raise PlatformError(f"cannot use the Prefect server at {shown}: {error}") from None
