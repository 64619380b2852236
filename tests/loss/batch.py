"""Many sequences."""

import asyncio
from unittest import mock

from support.clock import skipping

from loss.by_tasks import under_observation
from loss.decort_world import DecortWorld
from loss.kube_world import KubeWorld
from loss.trial import play
from vmflow.engine.steps import runner

BY_TASKS = 1_000_000
"""From this seed on, a sequence is played through the tasks."""


async def on_decort(seeds):
    # Nothing but the sequence moves the simulator, so no fault would clear.
    with under_observation(), skipping(lambda verdict: verdict.state == "fault"):
        for seed in seeds:
            yield await play(DecortWorld(seed), seed, by_tasks=seed >= BY_TASKS)


async def on_kubernetes(seeds, cluster, at_once=10):
    """The outcomes, as they come."""
    slots = asyncio.Semaphore(at_once)

    async def in_turn(seed):
        async with slots:
            return await play(KubeWorld(seed, cluster), seed, by_tasks=seed >= BY_TASKS)

    with mock.patch.object(runner, "stage_delay", lambda attempt: 0.05), under_observation():
        for outcome in asyncio.as_completed([asyncio.create_task(in_turn(seed)) for seed in seeds]):
            yield await outcome
