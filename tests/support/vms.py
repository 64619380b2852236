"""Runs single steps of the product without Prefect, for the tests of VMs and uploads."""

import asyncio

from vmflow.engine.run import Run
from vmflow.engine.steps.runner import Listener
from vmflow.pipeline.load import single_step


class Heard(Listener):
    def __init__(self):
        self.verdicts = []

    def step_moved(self, key, verdict):
        self.verdicts.append(verdict)


class Steps:
    """Steps of one kind on one object. Calling it applies one, which must succeed."""

    def __init__(self, kind, kube, name):
        self.kind, self.kube, self.name = kind, kube, name
        self.connection = None
        self.heard = Heard()

    def run(self, options, **settings):
        spec = {"name": self.name, "namespace": self.kube.namespace, "wait_timeout": 120, **options}
        return Run(single_step(self.kind, spec, self.connection), **settings)

    async def attempt(self, **options):
        async with self.run(options) as run:
            return (await run.apply(listeners=[self.heard])).steps[self.kind]

    async def __call__(self, **options):
        step = await self.attempt(**options)
        assert step.error is None, step.error
        return step

    async def error(self, **options):
        step = await self.attempt(**options)
        assert step.status == "failed"
        return step.error

    async def plan(self, **options):
        async with self.run(options) as run:
            return (await run.plan()).steps[self.kind]

    async def writes_nothing(self, **options):
        self.kube.forget_requests()
        step = await self(**options)
        assert (step.status, self.kube.writes()) == ("unchanged", [])
        return step

    async def begin(self, until, **options):
        """Start a step, and return its task once it has said that it is waiting for something."""
        self.heard = Heard()
        task = asyncio.create_task(self(**options))
        while not any(until in verdict.reason for verdict in self.heard.verdicts):
            assert not task.done(), (task.result(), self.heard.verdicts)
            await asyncio.sleep(0.02)
        return task
