"""What the deployments need on a Prefect server. Each step can be repeated."""

import contextlib
from datetime import timedelta

from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import StateType
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.events.schemas.events import ResourceSpecification
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker

from vmflow.blocks import BLOCK_TYPES
from vmflow.deployments.catalogue import TAG

AUTOMATION = "vmflow: mark silent runs as crashed"
SILENCE = 600
"""Seconds. A run sends a heartbeat every 180 s, so it has missed three."""

# A worker can also die after it has claimed a run and before the run's first heartbeat.
_SIGNS_OF_LIFE = ("Pending", "Submitting", "InfrastructurePending", "heartbeat")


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


def crash_automation(silence: float = SILENCE) -> AutomationCore:
    """A run whose machine is lost would stay Pending or Running for ever."""
    return AutomationCore(
        name=AUTOMATION,
        description="Made by `vmflow setup`, which puts it back as it was.",
        trigger=EventTrigger(
            match=ResourceSpecification({"prefect.resource.id": "prefect.flow-run.*"}),
            match_related=ResourceSpecification({"prefect.resource.id": f"prefect.tag.{TAG}"}),
            after={f"prefect.flow-run.{sign}" for sign in _SIGNS_OF_LIFE},
            expect={"prefect.flow-run.*"},
            for_each={"prefect.resource.id"},
            posture=Posture.Proactive,
            threshold=1,
            within=timedelta(seconds=silence),
        ),
        actions=[
            ChangeFlowRunState(
                name=None,
                force=False,
                state=StateType.CRASHED,
                message=f"No heartbeat for {silence:g} s. Run it again to finish its work.",
            )
        ],
    )


async def save_automation(automation: AutomationCore) -> None:
    async with get_client() as client:
        if existing := await client.read_automations_by_name(automation.name):
            await client.update_automation(existing[0].id, automation)
        else:
            await client.create_automation(automation)
