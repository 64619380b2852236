"""Filled disks and the things that use them, for the tests of what may and may not be destroyed."""

import asyncio
import itertools

from support.runs import apply_document, only_step, plan_document, quick_run
from support.standins import CLAIMS, VMIS, VMS, in_phase
from vmflow.pipeline.load import load_pipeline

BLANK = {"size": "1Gi", "cdi_source": {"blank": True}}


def blank(name, **options):
    return {"kubevirt_dv": {"name": name, **BLANK, **options}}


def mount(entry, disk):
    return {"name": entry, "volume": {"dataVolume": {"name": disk}}}


def template(name, source=None):
    storage = {"resources": {"requests": {"storage": "1Gi"}}}
    return {"metadata": {"name": name}, "spec": {"source": source or {"blank": {}}, "storage": storage}}


def vm(name, *disks, **options):
    """The first of its disks is the entry `root`."""
    mounts = [mount(f"data{number}" if number else "root", disk) for number, disk in enumerate(disks)]
    return {"kubevirt_vm": {"name": name, "memory": "64Mi", "disks": mounts, **options}}


class World:
    """Runs pipelines in one namespace, with the engine alone."""

    def __init__(self, kube):
        self.kube = kube

    def document(self, steps, name="shop", login=None):
        connections = {"connections": {"kubernetes": {"kubeconfig": str(login)}}} if login else {}
        return {"name": name, "defaults": {"namespace": self.kube.namespace}, **connections, "steps": steps}

    async def make(self, name="shop", **steps):
        result = await apply_document(self.document(steps, name))
        assert result.ok, result.steps
        self.kube.forget_requests()
        return result

    async def run(self, steps, name="shop", login=None, clean_up=False, **flags):
        async with quick_run(load_pipeline(self.document(steps, name, login)), **flags) as run:
            return await run.apply(clean_up_on_failure=clean_up)

    async def one(self, step, name="shop", login=None, **flags):
        return only_step(await self.run({"it": step}, name, login, **flags))

    async def killed_after(self, write, step, **flags):
        """`write` is a number, or the plural that it creates. Says whether the step got so far."""
        async with quick_run(load_pipeline(self.document({"it": step})), **flags) as run:
            client, count = run.sessions["kubernetes"].client, itertools.count(1)
            deliver = client.request

            async def request(method, path, **options):
                reply = await deliver(method, path, **options)
                is_write = method != "GET" and "dryRun" not in (options.get("params") or {})
                if is_write and write in (next(count), path.rpartition("/")[2]):
                    task.cancel()
                    await asyncio.Future()
                return reply

            client.request, task = request, asyncio.create_task(run.apply())
            await asyncio.wait([task])
            return task.cancelled()

    async def plan(self, step, name="shop", login=None, **flags):
        return only_step(await plan_document(self.document({"it": step}, name, login), **flags))

    async def plans(self, steps, name="shop", login=None, **flags):
        return await plan_document(self.document(steps, name, login), **flags)

    def claims(self):
        """The UID of each claim that is here to stay."""
        staying = (each["metadata"] for each in self.kube.list(CLAIMS) if "deletionTimestamp" not in each["metadata"])
        return {each["name"]: each["uid"] for each in staying}

    def writes(self):
        return [(each.verb, each.resource) for each in self.kube.writes()]

    def mounted_by(self, name):
        volumes = self.kube.get(VMS, name)["spec"]["template"]["spec"]["volumes"]
        return [
            (each.get("dataVolume") or {}).get("name") or each["persistentVolumeClaim"]["claimName"] for each in volumes
        ]

    def guest(self, name):
        return self.kube.wait_until(VMIS, name, in_phase("Running"))["metadata"]["uid"]


def effects(step):
    return {(each.type, each.target.rpartition("/")[2]) for each in step.effects}
