"""What the deployments need on a Prefect server. Each step can be repeated."""

import contextlib
from collections.abc import AsyncIterator

from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.events.schemas.automations import AutomationCore
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker

from vmflow.blocks import BLOCK_TYPES
from vmflow.engine.locks.held import HeldLocks
from vmflow.flowrun.server_lock import lock_for


@contextlib.asynccontextmanager
async def alone() -> AsyncIterator[None]:
    """Two at once would each find an automation missing, and both make it."""
    async with get_client() as client, HeldLocks(lambda name: lock_for(name, client), lambda _: None) as locks:
        await locks.take(lock_for("setup", client))
        yield


async def register_block_types() -> list[str]:
    for block_type in BLOCK_TYPES.values():
        await block_type.aregister_type_and_schema()
    return [block_type.get_block_type_name() for block_type in BLOCK_TYPES.values()]


async def create_work_pool(name: str) -> None:
    """A pool of that name is left as it is, whatever its type."""
    pool = WorkPoolCreate(name=name, type="process", base_job_template=ProcessWorker.get_default_base_job_template())
    async with get_client() as client:
        with contextlib.suppress(ObjectAlreadyExists):
            await client.create_work_pool(pool)


async def save_automation(automation: AutomationCore) -> None:
    async with get_client() as client:
        if existing := await client.read_automations_by_name(automation.name):
            await client.update_automation(existing[0].id, automation)
        else:
            await client.create_automation(automation)
