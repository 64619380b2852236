"""Running the product from a test, and looking on while it waits."""

import asyncio
import contextlib
import contextvars
from unittest import mock

import pytest

from support.waiting import PATIENCE
from vmflow.engine.execution import Execution
from vmflow.engine.host import Host
from vmflow.engine.run import Run
from vmflow.engine.steps.runner import Listener
from vmflow.errors import RunFailed
from vmflow.pipeline.load import load_pipeline, single_step

through_prefect = True
"""Off for most scenarios of a kind, since Prefect is the slow part. The same stages are then called directly."""

_listener = contextvars.ContextVar("listener", default=None)


def web_set(namespace, **options):
    return {
        "name": "web",
        "namespace": namespace,
        "replicas": 1,
        "memory": "64Mi",
        "labels": {"app": "web"},
        "selector": {"matchLabels": {"app": "web"}},
        **options,
    }


def container_disk(image):
    return [{"name": "root", "volume": {"containerDisk": {"image": image}}, "disk": {"bus": "virtio"}}]


def only_step(result):
    (step,) = result.steps.values()
    return step


async def _run(flow, spec, connection=None, **options):
    if through_prefect:
        return await flow(spec, connection, **options)
    host = Host()
    host.listeners += filter(None, [_listener.get()])
    return await Execution(lambda _: single_step(flow.fn.__name__, spec, connection), options).run(host)


async def succeed(flow, spec, **parameters):
    """The one step of a flow run that must end green."""
    return only_step(await _run(flow, spec, **parameters))


async def fail(flow, spec, **parameters):
    """The one step of a flow run that must end red."""
    with pytest.raises(RunFailed) as raised:
        await _run(flow, spec, **parameters)
    return only_step(raised.value.result)


async def apply_step(kind, spec, connection=None, listeners=()):
    """One step through the engine alone, for where Prefect would add nothing but time."""
    async with Run(single_step(kind, spec, connection)) as run:
        return only_step(await run.apply(listeners=listeners))


def quick_run(pipeline, is_thorough=False, **options):
    """Like an apply, it does not list every kind in search of orphans, which takes some sixty requests."""
    return Run(pipeline, is_thorough=is_thorough, **options)


async def apply_document(document, listeners=(), **options):
    async with quick_run(load_pipeline(document), **options) as run:
        return await run.apply(listeners=listeners)


async def plan_document(document, vars=None, **options):
    async with quick_run(load_pipeline(document, vars), **options) as run:
        return await run.plan()


class RecordingListener(Listener):
    """Lets a test act once a run has said that it is waiting for something."""

    def __init__(self):
        self.said = []
        self.ended = []

    def step_moved(self, key, verdict):
        self.said.append(f"{key}: {verdict.reason}" + (f" {verdict.progress}%" if verdict.progress else ""))

    def step_ended(self, key, result):
        self.ended.append(key)

    async def hears(self, text, run):
        await self._until(lambda: any(text in line for line in self.said), run)
        assert not run.done()

    async def sees_end(self, key, run):
        await self._until(lambda: key in self.ended, run)

    async def _until(self, condition, run):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                assert not run.done(), f"the run ended first, with {run.result()}, after {self.said}"
                await asyncio.sleep(0.02)


@contextlib.asynccontextmanager
async def watched(start):
    """Run `start(listener)`, or a flow's call, in the background. Yields the task and the listener."""
    from vmflow.flowrun import host

    listener = RecordingListener()

    class Log(host.RunLog):
        """A flow takes no listeners, so its log passes on what it hears."""

        def step_moved(self, key, verdict):
            super().step_moved(key, verdict)
            if _listener.get() is listener:
                listener.step_moved(key, verdict)

        def step_ended(self, key, result):
            super().step_ended(key, result)
            if _listener.get() is listener:
                listener.step_ended(key, result)

    context = contextvars.copy_context()
    context.run(_listener.set, listener)
    with mock.patch.object(host, "RunLog", Log):
        run = asyncio.create_task(start(listener) if callable(start) else start, context=context)
        try:
            yield run, listener
        finally:
            run.cancel()
            await asyncio.wait([run])


async def lock_of(pipeline):
    async with Run(load_pipeline(pipeline)) as run:
        await run.plan()
        await run.identify()
        [name] = run.own_locks
        return name
