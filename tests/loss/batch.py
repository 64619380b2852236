"""Many sequences."""

import asyncio
from unittest import mock

from loss.decort_world import DecortWorld
from loss.kube_world import KubeWorld
from loss.trial import play
from vmflow.engine import runner


async def on_decort(seeds):
    for seed in seeds:
        yield await play(DecortWorld(seed), seed)


async def on_kubernetes(seeds, cluster, at_once=10):
    """The outcomes, as they come."""
    slots = asyncio.Semaphore(at_once)

    async def in_turn(seed):
        async with slots:
            return await play(KubeWorld(seed, cluster), seed)

    with mock.patch.object(runner, "stage_delay", lambda attempt: 0.05):
        for outcome in asyncio.as_completed([asyncio.create_task(in_turn(seed)) for seed in seeds]):
            yield await outcome
