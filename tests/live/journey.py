"""The journey, and what must hold at each stop."""

import contextlib
import copy
import uuid
from dataclasses import dataclass

from vmflow.engine.run import Run
from vmflow.pipeline.load import load_pipeline

CONSENT = {"allow_restart": True, "allow_data_loss": True}


class Broken(AssertionError):
    pass


def require(holds, claim):
    if not holds:
        raise Broken(claim)


@dataclass(frozen=True)
class Site:
    kubeconfig: str
    context: str
    image: str
    size: str = "2Gi"
    storage_class: str | None = None
    wait_for: str = "running"


class Journey:
    def __init__(self, site, say=print):
        self.namespace = f"vmflow-test-{uuid.uuid4().hex[:8]}"
        self._site, self._say = site, say
        disk = {"size": site.size, "storage_class_name": site.storage_class, "bind_immediately": True}
        self._disk = {key: value for key, value in disk.items() if value}
        self._vm = {
            "name": "db",
            "memory": "512Mi",
            "cpu_model": "host-passthrough",
            "wait_for": site.wait_for,
            "disks": [{"name": "root", "disk": {"bus": "virtio"}, "volume": {"dataVolume": {"name": "root"}}}],
        }
        self._steps = {
            "image": {"kubevirt_dv": {"name": "image", **self._disk, "cdi_source": {"http": {"url": site.image}}}},
            "root": {"kubevirt_dv": {"name": "root", **self._disk, "cdi_source": {"pvc": {"name": "image"}}}},
            "db": {"kubevirt_vm": self._vm},
        }

    @contextlib.asynccontextmanager
    async def own_namespace(self):
        """All that is in it was made by the journey, or by the cluster for it."""
        steps = {"it": {"k8s": {"kind": "Namespace", "name": self.namespace}}}
        planned = (await self._run(steps, "namespace", dry_run=True)).steps["it"]
        require(planned.action == "create", planned.error or "the namespace does not exist yet")
        await self._green(steps, "namespace")
        try:
            yield
        finally:
            steps["it"]["k8s"] |= {"state": "absent", "wait": False}
            await self._green(steps, "namespace", adopt=True, **CONSENT)

    async def travel(self):
        for stop in (self.create, self.change, self.plug_a_disk, self.stop_and_start, self.restore, self.destroy):
            self._say(f"{stop.__name__.replace('_', ' ')}: {await stop() or 'ok'}")

    async def create(self):
        require(not (await self._green(self._steps)).pending, "nothing is pending for a new VM")
        await self._quiet()

    async def change(self):
        self._vm |= {"memory": "640Mi", "cpu_cores": 1}
        for _ in range(2):
            require((await self._green(self._steps)).pending == ["db"], "more memory is pending until a restart")
        require(not (await self._green(self._steps, allow_restart=True)).pending, "a restart puts it into effect")
        await self._quiet()

    async def plug_a_disk(self):
        self._steps["data"] = {"kubevirt_dv": {"name": "data", **self._disk, "cdi_source": {"blank": True}}}
        volume = {"dataVolume": {"name": "data", "hotpluggable": True}}
        self._vm["disks"].append({"name": "data", "disk": {"bus": "scsi"}, "volume": volume})
        foreseen = (await self._run(self._steps, dry_run=True)).pending
        pending = (await self._green(self._steps)).pending
        require(pending == foreseen, f"the plan foresees what is pending: {foreseen}, and then {pending}")
        require(not (await self._green(self._steps, allow_restart=True)).pending, "the guest has the disk")
        await self._quiet()
        return "ok, with a restart" if foreseen else "ok, live"

    async def stop_and_start(self):
        for state, instances in (("stopped", []), ("started", ["db"])):
            result = await self._green({"db": {"kubevirt_vm": {"name": "db", "state": state}}}, None)
            require(list(result.steps["db"].outputs["instances"]) == instances, f"the VM is {state}")

    async def restore(self):
        snapshot = {"it": {"kubevirt_snapshot": {"name": "before", "vm": "db"}}}
        if error := (await self._run(snapshot, "backup", dry_run=True)).steps["it"].error:
            return f"not tried, since the plan says: {error}"
        await self._green(snapshot, "backup")
        restore = {"it": {"kubevirt_restore": {"vm": "db", "snapshot": "before", "wait_for": self._site.wait_for}}}
        notes = (await self._green(restore, None, **CONSENT)).steps["it"].notes
        require(not (await self._green(restore, None, **CONSENT)).changed, "a restore happens once")
        await self._green(snapshot, "backup", destroy=True, **CONSENT)
        if any("under new names" in each for each in notes):
            return "ok, under new names"
        await self._quiet()
        return "ok, in place"

    async def destroy(self):
        await self._green(self._steps, destroy=True)
        actions = {key: step.action for key, step in (await self._run(self._steps, dry_run=True)).steps.items()}
        require(actions == dict.fromkeys(self._steps, "none") | {"db": "create"}, "the VM is gone, and its disks stay")

    async def _quiet(self):
        result = await self._green(self._steps, allow_restart=True)
        require(not (result.changed or result.pending), "a rerun changes and restarts nothing")

    async def _green(self, steps, name="journey", **options):
        result = await self._run(steps, name, **options)
        require(result.ok, "; ".join(f"{key}: {step.error}" for key, step in result.steps.items() if step.error))
        return result

    async def _run(self, steps, name="journey", *, dry_run=False, **options):
        document = {
            "name": name and f"{self.namespace} {name}",
            "connections": {"kubernetes": {"kubeconfig": self._site.kubeconfig, "context": self._site.context}},
            "defaults": {"namespace": self.namespace},
            "steps": copy.deepcopy(steps),
        }
        async with Run(load_pipeline(document), **options) as run:
            return run.judged(await run.plan()) if dry_run else await run.apply()
