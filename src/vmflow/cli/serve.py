"""`vmflow serve`, `vmflow worker` and `vmflow setup`."""

import contextlib
import gc
import os
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from vmflow.cli.exit_codes import DONE
from vmflow.cli.options import Flag
from vmflow.deployments import SERVED_POOL, WORK_POOL

if TYPE_CHECKING:
    from vmflow.deployments.catalogue import Entry

Limit = Annotated[
    int,
    Parameter(
        validator=validators.Number(gte=1), help="How many runs may go on at once. Each is a process of its own."
    ),
]
Only = Annotated[
    list[str] | None, Parameter(negative=(), json_list=False, help="Register only this deployment, such as rollout.")
]


def serve(*, limit: Limit = 10, only: Only = None) -> int:
    """Register the deployments and carry out their runs, and those of published pipelines, all in one command."""

    async def run(url: str) -> None:
        import asyncio

        from vmflow.server import register
        from vmflow.server.served import adopt_served
        from vmflow.server.worker import warm, work

        entries = register.chosen(only)
        async with warm():
            await _prepare(SERVED_POOL, entries)
        print(f"Serving the runs of {url}. Ctrl-C stops.", flush=True)
        async with asyncio.TaskGroup() as beside:
            beside.create_task(adopt_served())
            await work(SERVED_POOL, limit)

    return _until_stopped(run)


def worker(*, pool: str = WORK_POOL, limit: Limit = 10, name: str | None = None, with_healthcheck: Flag = False) -> int:
    """Carry out the runs of a work pool. It is Prefect's process worker, but starts vmflow's runs at once.

    Parameters
    ----------
    pool
        The work pool, which `vmflow setup` has made.
    name
        What the Prefect UI calls this worker.
    with_healthcheck
        Serve /health, as Prefect's worker does.
    """

    async def run(_: str) -> None:
        from vmflow.server.worker import require_pool, warm, work

        async with warm():
            await require_pool(pool)
        await work(pool, limit, name=name, with_healthcheck=with_healthcheck)

    return _until_stopped(run)


def setup(*, pool: str = WORK_POOL, deploy: Flag = False, only: Only = None, notify: str | None = None) -> int:
    """Prepare a Prefect server: block types, a work pool, and the automations that finish crashed runs. Repeatable.

    Parameters
    ----------
    pool
        The work pool. If it does not exist, it is created for process workers.
    deploy
        Register every deployment in the pool too, as `prefect deploy --all` does from a checkout.
    notify
        A notification block to tell of failures, drift and waiting approvals.
    """
    import asyncio

    async def run() -> None:
        from vmflow.server import register

        await _prepare(pool, register.chosen(only) if deploy or only else [], notify)

    with prefect_server():
        asyncio.run(run())
    print(f"Start a worker with: vmflow worker --pool {pool}")
    return DONE


async def _prepare(pool: str, entries: "list[Entry]", notify: str | None = None) -> None:
    from vmflow.server import recovery, register, setup
    from vmflow.server.notifications import notifications

    automations = [*recovery.automations(), *(await notifications(notify) if notify is not None else [])]
    await setup.create_work_pool(pool)
    print(f"Work pool: {pool}")
    async with setup.alone():
        print(f"Block types: {', '.join(await setup.register_block_types())}")
        for automation in automations:
            await setup.save_automation(automation)
            print(f"Automation: {automation.name}")
        if entries:
            print(f"Deployments: {', '.join(await register.deploy(entries, pool))}")


def _until_stopped(run: Callable[[str], Coroutine[None, None, None]]) -> int:
    import asyncio

    from vmflow.engine.signals import stopped_by_sigterm

    async def stoppable(url: str) -> None:
        with stopped_by_sigterm():
            await run(url)

    gc.set_threshold(50_000)  # A command hardly collects, but this process lasts.
    with prefect_server() as url, contextlib.suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(stoppable(url))
    return DONE


@contextlib.contextmanager
def prefect_server() -> Iterator[str]:
    """The server's address, fit to show. Prefect's temporary server will not do: it has no scheduler and no UI."""
    os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
    import httpx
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
    except httpx.HTTPError as error:
        raise PlatformError(f"cannot use the Prefect server at {shown}: {error}") from None
