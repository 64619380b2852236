"""Baking an image. It uses only the public tasks, so it is also the model for a flow of your own."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

from prefect import get_run_logger
from pydantic import Field, SecretStr

from vmflow import tasks
from vmflow.core.marks import IMAGE_OF, PROVEN
from vmflow.errors import VmflowError
from vmflow.flowrun import parameters as p
from vmflow.flowrun.flow import vmflow_flow
from vmflow.guest.baking import CLEAN, IDENTITY, IS_NEW, Recipe, new_keys
from vmflow.results import Result, StepResult

CDI, KUBEVIRT = "cdi.kubevirt.io/v1beta1", "kubevirt.io/v1"
Step = Mapping[str, Any]


@vmflow_flow()
async def bake_image(
    name: Annotated[str, Field(description="The DataSource that is to point at the image.")],
    namespace: Annotated[str, Field(description="Where the image is built and kept.")],
    base: Annotated[str, Field(description="What to start from: https://... or docker://...")],
    scripts: Annotated[
        list[str] | None, Field(description="They run in the builder in turn, by a user with sudo.")
    ] = None,
    checks: Annotated[list[str] | None, Field(description="Scripts that must succeed in a clone of the image.")] = None,
    env: Annotated[dict[str, str] | None, Field(description="Variables for the scripts and the checks.")] = None,
    disk_size: Annotated[str, Field(description="The size of the image.")] = "10Gi",
    memory: Annotated[str, Field(description="The memory of the builder.")] = "2Gi",
    keep: Annotated[int, Field(description="How many images to keep, the new one included.")] = 3,
    wait_timeout: Annotated[float | None, Field(description="Seconds that each step may take.")] = None,
    connection: p.ConnectionName = None,
    dry_run: Annotated[bool, Field(description="Only check the recipe, and plan the import.")] = False,
) -> Result:
    """Build an image from a base and scripts, prove it by booting a clone, and only then point a DataSource at it."""
    given = {"name": name, "namespace": namespace, "base": base, "scripts": scripts, "checks": checks, "env": env}
    limits = {"disk_size": disk_size, "memory": memory, "keep": keep, "wait_timeout": wait_timeout, "dry_run": dry_run}
    bake = Bake(Recipe.parse(given | limits), connection)
    bake.validate()
    if bake.recipe.dry_run:
        bake.steps["import"] = (await tasks.build(bake.disk, connection)).result()
        return bake.result()
    async with tasks.lock(f"bake_image {namespace}/{name}"):
        await bake.clear()
        try:
            await bake.build_and_prove()
            await bake.publish()
        except VmflowError:
            await bake.clear_after_failure()
            raise
        await bake.remove_old_images()
    return bake.result()


class Bake:
    def __init__(self, recipe: Recipe, connection: str | None) -> None:
        self.recipe = recipe
        self.steps: dict[str, StepResult] = {}
        self._connection = connection
        self._image = f"{recipe.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
        self._place = {"namespace": recipe.namespace, "wait_timeout": recipe.wait_timeout}
        self._labels = {IMAGE_OF: recipe.name}
        # The key is this run's alone, and its user does not outlive the builder.
        private_key, public_key = new_keys()
        self._ssh = {"user": "vmflow-bake", "private_key": SecretStr(private_key), "authorized_keys": [public_key]}

    @property
    def disk(self) -> Step:
        source = {"registry" if self.recipe.base.startswith("docker:") else "http": {"url": self.recipe.base}}
        disk = {"name": self._image, "size": self.recipe.disk_size, "cdi_source": source, "labels": self._labels}
        return {"kubevirt_dv": self._place | disk}

    def validate(self) -> None:
        """A slip in the last script should show before the import."""
        scripts = (self._script("any", each, self.recipe.env) for each in (*self.recipe.scripts, *self.recipe.checks))
        for step in (self.disk, self._vm("any"), *scripts):
            tasks.Resource.of(step, self._connection)

    async def build_and_prove(self) -> None:
        recipe, builder, clone = self.recipe, f"{self._image}-builder", f"{self._image}-proof"
        await self._ensure("import", self.disk)
        root = {"name": "root", "disk": {"bus": "virtio"}, "volume": {"dataVolume": {"name": self._image}}}
        await self._ensure("boot builder", self._vm(builder, disks=[root]))
        for number, script in enumerate(recipe.scripts, 1):
            await self._run(f"script {number}", builder, script, recipe.env | {"VMFLOW_STEP": str(number)})
        identity = (await self._run("read identity", builder, IDENTITY, {})).outputs["stdout"]
        await self._run("clean", builder, CLEAN, {})
        await self._ensure("power off", {"kubevirt_vm": self._place | {"name": builder, "state": "stopped"}})
        await self._remove("remove builder", "kubevirt_vm", builder)

        await self._ensure("boot clone", self._vm(clone, image=f"disk:{self._image}", disk_size=recipe.disk_size))
        await self._run("check identity", clone, IS_NEW, {"BUILDER": identity})
        for number, script in enumerate(recipe.checks, 1):
            await self._run(f"check {number}", clone, script, recipe.env | {"VMFLOW_STEP": str(number)})
        await self._remove("remove clone", "kubevirt_vm", clone)

    async def publish(self) -> None:
        await self._ensure("mark", {"kubevirt_dv": self._place | {"name": self._image, "labels": {PROVEN: "true"}}})
        source = {"pvc": {"namespace": self.recipe.namespace, "name": self._image}}
        pointer = {"apiVersion": CDI, "kind": "DataSource", "metadata": {"name": self.recipe.name}}
        others = {"snapshot": None, "dataSource": None}
        await self._ensure(
            "publish", {"k8s": self._place | {"definition": pointer | {"spec": {"source": others | source}}}}
        )

    async def clear(self) -> None:
        """Remove what a run that failed or was killed has left: its VMs, and an image that was never proven."""
        for vm in await self._own(KUBEVIRT, "VirtualMachine", "-(builder|proof)"):
            await self._remove(f"clear {vm}", "kubevirt_vm", vm)
        await self._remove_unused(await self._own(CDI, "DataVolume", "", f",!{PROVEN}"), "clear")

    async def clear_after_failure(self) -> None:
        try:
            await self.clear()
        except VmflowError as error:
            get_run_logger().error("The next run will clear what this one has left: %s", error)

    async def remove_old_images(self) -> None:
        images = [each for each in await self._own(CDI, "DataVolume", "", f",{PROVEN}") if each != self._image]
        await self._remove_unused(images[::-1][self.recipe.keep - 1 :], "remove")

    def result(self) -> Result:
        outputs = {"image": f"datasource:{self.recipe.namespace}/{self.recipe.name}", "disk": self._image}
        return Result(pipeline=f"bake {self.recipe.name}", ok=True, changed=True, outputs=outputs, steps=self.steps)

    async def _remove_unused(self, disks: list[str], verb: str) -> None:
        sources = await self._clone_sources() if disks else {}
        for disk in disks:
            plan = await tasks.build(self._removal("kubevirt_dv", disk), self._connection)
            users = [*(user.description for effect in plan.effects for user in effect.users), *sources.get(disk, [])]
            if users:
                note = f"kept: it is in use by {', '.join(sorted(set(users)))}"
                self.steps[f"keep {disk}"] = StepResult(kind="kubevirt_dv", status="unchanged", notes=[note])
            else:
                await self._remove(f"{verb} {disk}", "kubevirt_dv", disk)

    async def _clone_sources(self) -> dict[str, list[str]]:
        """Who names which disk to clone from. The gate knows only of those who mount or are copying it."""
        users: dict[str, list[str]] = {}
        for api_version, kind in ((CDI, "DataSource"), (KUBEVIRT, "VirtualMachine")):
            for each in await tasks.find(api_version, kind, self.recipe.namespace, connection=self._connection):
                for disk in (each, *each["spec"].get("dataVolumeTemplates", [])):
                    if claim := disk["spec"].get("source", {}).get("pvc"):
                        users.setdefault(claim["name"], []).append(f"{kind} {each['metadata']['name']}")
        return users

    async def _own(self, api_version: str, kind: str, suffix: str, also: str = "") -> list[str]:
        """Oldest first. The name must fit too, since a label can be copied."""
        selector = f"{IMAGE_OF}={self.recipe.name}{also}"
        found = await tasks.find(api_version, kind, self.recipe.namespace, selector, self._connection)
        pattern = re.compile(rf"{self.recipe.name}-\d{{8}}-\d{{6}}{suffix}")
        return sorted(filter(pattern.fullmatch, (each["metadata"]["name"] for each in found)))

    def _vm(self, name: str, **options: object) -> Step:
        vm = {"name": name, "memory": self.recipe.memory, "labels": self._labels, "ssh": self._ssh, **options}
        return {"kubevirt_vm": self._place | vm}

    async def _run(self, key: str, vm: str, script: str, env: dict[str, str]) -> StepResult:
        return await self._ensure(key, self._script(vm, script, env))

    def _script(self, vm: str, script: str, env: dict[str, str]) -> Step:
        return {"guest_script": self._place | {"vm": vm, "ssh": self._ssh, "script": script, "env": env}}

    async def _remove(self, key: str, kind: str, name: str) -> None:
        await self._ensure(key, self._removal(kind, name))

    def _removal(self, kind: str, name: str) -> Step:
        return {kind: self._place | {"name": name, "state": "absent", "allow_data_loss": True}}

    async def _ensure(self, key: str, step: Step) -> StepResult:
        self.steps[key] = await tasks.ensure(step, self._connection)
        return self.steps[key]
