"""A process worker that starts vmflow's runs by forking, since importing Prefect is most of a run's start."""

import asyncio
import contextlib
import multiprocessing
import os
from abc import ABC
from collections.abc import AsyncIterator
from typing import Any
from uuid import UUID

import anyio.abc
import httpx
from prefect import get_client
from prefect.client.base import ServerType
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.settings import PREFECT_WORKER_QUERY_SECONDS, get_current_settings, temporary_settings
from prefect.states import Cancelled
from prefect.workers.process import ProcessJobConfiguration, ProcessWorker, ProcessWorkerResult

from vmflow.core.errors import InvalidInput
from vmflow.flowrun.watching import sign_of_life
from vmflow.server.forked import carry_out
from vmflow.server.sweep import sweep_for_ever

_SECONDS_TO_END = 30
_FORKS = multiprocessing.get_context("forkserver")


class _Configuration(ProcessJobConfiguration):
    can_be_forked: bool = False

    def prepare_for_flow_run(self, flow_run: FlowRun, deployment: Any = None, *args: Any, **kwargs: Any) -> None:
        """A fork has Prefect's settings, the directory and the code of its parent."""
        is_ours = deployment and (deployment.entrypoint or "").startswith("vmflow.flows.") and not deployment.pull_steps
        has_settings = any(name.upper().startswith(("PREFECT_", "PYTHON")) for name in self.env)
        self.can_be_forked = bool(is_ours) and not (self.command or self.working_dir or has_settings)
        super().prepare_for_flow_run(flow_run, deployment, *args, **kwargs)


# With ABC among its bases, Prefect does not put it in the place of its own worker of this type.
class Worker(ProcessWorker, ABC):
    job_configuration = _Configuration

    async def run(
        self, flow_run: FlowRun, configuration: Any, task_status: anyio.abc.TaskStatus[int] | None = None
    ) -> ProcessWorkerResult:
        if not configuration.can_be_forked:
            return await super().run(flow_run, configuration, task_status)
        env = {name: value for name, value in configuration.env.items() if value is not None}
        status = await run_forked(self.client, flow_run.id, env, task_status)
        return ProcessWorkerResult(identifier=str(flow_run.id), status_code=status)


async def run_forked(
    client: PrefectClient, run_id: UUID, env: dict[str, str], started: anyio.abc.TaskStatus[int] | None = None
) -> int:
    """Gives the exit status. The run hears of its own cancellation, and goes on if this process is killed."""
    process = _FORKS.Process(target=carry_out, args=(str(run_id), env))
    await asyncio.to_thread(process.start)
    assert process.pid
    if started:
        started.started(process.pid)
    try:
        await sign_of_life(run_id, client)
        await anyio.wait_readable(process.sentinel)
    except BaseException:
        process.terminate()
        with anyio.move_on_after(_SECONDS_TO_END, shield=True):
            await anyio.wait_readable(process.sentinel)
        process.kill()
        raise
    process.join()
    with contextlib.suppress(httpx.HTTPError):
        # It was cancelled before its flow began.
        if (state := (await client.read_flow_run(run_id)).state) and state.is_cancelling():
            await client.set_flow_run_state(run_id, Cancelled())
    return process.exitcode or 0


def seconds_between_polls(server: ServerType) -> float:
    """Prefect's own 10 s would be most of the time that a run takes to start, but Prefect Cloud counts requests."""
    worker = get_current_settings().worker
    return (
        worker.query_seconds if "query_seconds" in worker.model_fields_set else 5 if server is ServerType.CLOUD else 0.5
    )


@contextlib.asynccontextmanager
async def warm() -> AsyncIterator[None]:
    """Meanwhile the parent of the forks starts, and imports everything."""
    _FORKS.set_forkserver_preload(["vmflow.cli", "vmflow.server.preload"])
    warming = asyncio.create_task(asyncio.to_thread(_FORKS.Process(target=os.getpid).start))
    try:
        yield
    finally:
        await warming


async def require_pool(pool: str) -> None:
    async with get_client() as client:
        try:
            await client.read_work_pool(pool)
        except ObjectNotFound:
            raise InvalidInput(f"there is no work pool {pool}; `vmflow setup --pool {pool}` creates it") from None
        except httpx.TransportError:
            return  # A worker waits for its server.


async def work(pool: str, limit: int, *, name: str | None = None, with_healthcheck: bool = False) -> None:
    """Until it is cancelled. Its runs then end as crashed, and another worker finishes them."""
    with temporary_settings({PREFECT_WORKER_QUERY_SECONDS: seconds_between_polls(get_client().server_type)}):
        worker = Worker(pool, name=name, limit=limit, create_pool_if_not_found=False)
        sweeping = asyncio.create_task(sweep_for_ever())
        try:
            await worker.start(with_healthcheck=with_healthcheck, printer=lambda line: print(line, flush=True))
        finally:
            sweeping.cancel()
