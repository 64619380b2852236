"""The options of `kubevirt_vm`."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from vmflow.core.spec import Options
from vmflow.core.values import Boolean, Count, Integer, Shape, Text, TextMap, any_case
from vmflow.kube.diff.quantity import Size
from vmflow.kube.fields import Labels, OneOrMany, Raw
from vmflow.kube.kinds.guest.image import root_name, root_template
from vmflow.kube.kinds.guest.spec import UNSET_LEVEL, ImageName, TemplateSpec, WaitLevel
from vmflow.kube.objects import VMS, Object, dig

VmState = Literal["present", "absent", "started", "stopped", "restarted"]
RunStrategy = Literal["Always", "Halted", "Manual", "RerunOnFailure", "Once", "WaitAsReceiver"]
Propagation = Literal["Foreground", "Background", "Orphan"]

SIZE_FIELDS = (
    *(f"domain.resources.{part}.{name}" for part in ("requests", "limits") for name in ("memory", "cpu")),
    *(f"domain.cpu.{name}" for name in ("sockets", "cores", "threads")),
    "domain.memory.guest",
)
"""What an instance type sets, and so must not stand in the template beside it."""


def _by_name(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


def _disk_template(item: Object) -> Object:
    if not isinstance(dig(item, "metadata.name"), str):
        raise ValueError("needs a metadata.name")
    if not isinstance(item.get("spec"), dict) or not isinstance(dig(item, "spec.source", {}), dict):
        raise ValueError("needs a DataVolume's spec, such as spec: {source: {blank: {}}, storage: {...}}")
    return item


def _guest_spec(spec: Object) -> Object:
    if misplaced := spec.keys() & {"template", "running", "runStrategy", "dataVolumeTemplates"}:
        raise ValueError(f"this is the template's spec, which has no {min(misplaced)}; use resource_definition")
    for path in ("volumes", "networks", "domain.devices.disks", "domain.devices.interfaces"):
        items = dig(spec, path, [])
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise ValueError(f"its {path} must be a list of mappings")
    return spec


Matcher = Annotated[Raw, BeforeValidator(_by_name, json_schema_input_type=str | dict[str, Any])]


_TEMPLATE_SHAPE = Shape(
    "DataVolumeTemplate",
    {
        "metadata.name": "Required. The disk's name. To attach it, name it under `disks` as a `dataVolume` too.",
        "spec.source": "What fills it, as CDI spells it: `blank: {}`, `http: {url}`, `registry: {url}` or "
        "`pvc: {namespace, name}`. `spec.sourceRef` names a DataSource instead.",
        "spec.storage": "Its claim: `resources.requests.storage` is the size, beside `storageClassName` and the like.",
    },
    """\
data_volume_templates:
  - metadata: {name: web-root}
    spec:
      source: {http: {url: "https://images.example/ubuntu.qcow2"}}
      storage: {resources: {requests: {storage: 10Gi}}}
""",
)


class Preconditions(Options):
    uid: Text | None = Field(default=None, description="Delete only the VM with this UID.")
    resourceVersion: Text | None = Field(default=None, description="Delete only this version of the VM.")


class DeleteOptions(Options):
    propagationPolicy: Annotated[Propagation, any_case(Propagation)] = Field(
        default="Foreground", description="Orphan leaves the guest running, and the disks where they are."
    )
    gracePeriodSeconds: Count | None = Field(default=None, description="Passed on with the deletion.")
    preconditions: Preconditions | None = Field(default=None, description="The step fails unless these hold.")


class KubevirtVmSpec(TemplateSpec):
    """A VirtualMachine: one guest that keeps its name and its disks."""

    api = VMS
    aliases: ClassVar[dict[str, str]] = {
        **TemplateSpec.aliases,
        "runstrategy": "run_strategy",
        "datavolumetemplates": "data_volume_templates",
    }

    state: Annotated[VmState, any_case(VmState)] = Field(  # type: ignore[assignment]
        default="present",
        description="present leaves the power alone; started, stopped and restarted keep the run strategy.",
    )
    image: ImageName | None = Field(
        default=None,
        description="What its own root disk is filled from: https://..., docker://..., datasource:NAME or disk:NAME. "
        "A NAME may be NAMESPACE/NAME.",
    )
    disk_size: Size | None = Field(default=None, description="The size of that root disk, such as 20Gi. It only grows.")
    wait_for: Annotated[WaitLevel, any_case(WaitLevel)] | None = Field(  # type: ignore[assignment]
        default=None, description=f"What a guest that is to run must reach. {UNSET_LEVEL}"
    )
    labels: Labels | None = Field(default=None, description="Labels of the VM and of its guest. Null removes one.")
    annotations: TextMap | None = Field(
        default=None, description="Annotations of the VM and of its guest. Null removes one."
    )
    run_strategy: Annotated[RunStrategy, any_case(RunStrategy)] | None = Field(
        default=None, description="When KubeVirt runs the guest. Unset: Always on creation."
    )
    running: Boolean | None = Field(default=None, description="The older form of run_strategy: Always or Halted.")
    start_when_created: Boolean = Field(
        default=True, description="With state present and no run strategy: false creates the VM halted."
    )
    instancetype: Matcher | None = Field(
        default=None, description="A name, or {name, kind}. An empty mapping removes it."
    )
    preference: Matcher | None = Field(
        default=None, description="A name, or {name, kind}. An empty mapping removes it."
    )
    data_volume_templates: list[Annotated[Raw, AfterValidator(_disk_template), _TEMPLATE_SHAPE]] | None = Field(
        default=None,
        repr=False,
        description="DataVolumes that KubeVirt makes for the VM, each with metadata.name and spec.",
    )
    spec: Annotated[Raw, AfterValidator(_guest_spec)] | None = Field(
        default=None, repr=False, description="The template's spec, as KubeVirt spells it. Options win over it."
    )
    grace_period_seconds: Count | None = Field(
        default=None, description="Seconds that the guest gets to shut down when it is stopped. A restart takes only 0."
    )
    keep_source: Boolean = Field(
        default=False, description="A template's new source reaches only disks that are yet to be made."
    )
    snapshot_before_change: Boolean = Field(default=False, description="Take a snapshot before restarting the guest.")
    rollback_on_failure: Boolean = Field(
        default=False,
        description="Restore that snapshot if the guest does not reach wait_for. It takes allow_data_loss.",
    )
    allow_partial: Boolean = Field(default=False, description="Accept that snapshot even if it lacks some disks.")
    max_unavailable: Annotated[Integer, Field(ge=1)] = Field(
        default=1, description="In a step with count or for_each: how many of its VMs are restarted at a time."
    )
    delete_options: DeleteOptions | None = Field(default=None, description="How the VM is deleted.")
    hidden_fields: Annotated[list[Text], OneOrMany] | None = Field(
        default=None,
        description="Paths to leave out of the changes and the object, such as metadata.annotations[a.io/b].",
    )
    api_version: Literal["kubevirt.io/v1", "kubevirt.io/v1alpha3"] | None = Field(
        default=None,
        description="Accepted for Ansible's sake. Both versions are the same objects, and vmflow speaks v1.",
    )
    generate_name: Text | None = Field(
        default=None, description="Refused: every rerun would make another VM. Give a name."
    )

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        options = super().complete(options)
        if "name" not in options and (
            "generate_name" in options or dig(options, "resource_definition.metadata.generateName")
        ):
            raise ValueError(_NO_GENERATED_NAME)
        return options

    @property
    def may_restart(self) -> bool:
        return self.allow_restart or self.state == "restarted"

    @property
    def rolls_back(self) -> bool:
        return self.rollback_on_failure and self.allow_data_loss

    @property
    def most_restarts_at_once(self) -> int:
        return self.max_unavailable

    def unattended(self) -> Self:
        return super().unattended().model_copy(update={"state": "started"} if self.state == "restarted" else {})

    @property
    def policy(self) -> Object:
        """The one field that says when the guest runs, if the user gave it."""
        if self.run_strategy or self.running is not None:
            return {"runStrategy": self.run_strategy} if self.run_strategy else {"running": self.running}
        return policy_of(self.resource_definition) or ({"runStrategy": "Once"} if self.wait_for == "finished" else {})

    @property
    def root_volume(self) -> Object | None:
        return {"dataVolume": {"name": root_name(self.name)}} if self.image else None

    @property
    def raw_guests(self) -> list[Object | None]:
        return [self.spec, *super().raw_guests]

    @property
    def all_disk_templates(self) -> list[Object] | None:
        """With the one that `image` stands for."""
        if not self.image:
            return self.data_volume_templates
        return [
            root_template(self.name, self.namespace, self.image, self.disk_size),
            *(self.data_volume_templates or []),
        ]

    @property
    def _beside_instancetype(self) -> str | None:
        matcher = dig(self.resource_definition, "spec.instancetype") if self.instancetype is None else self.instancetype
        # Where inferring one may fail, the memory is what to fall back on.
        if not matcher or dig(matcher, "inferFromVolumeFailurePolicy") == "Ignore":
            return None
        raw = {
            "spec": self.spec,
            "resource_definition.spec.template.spec": dig(self.resource_definition, "spec.template.spec"),
        }
        given = [
            option
            for option in ("memory", "memory_limit", "cpu", "cpu_cores", "cpu_shares", "cpu_limit")
            if getattr(self, option)
        ]
        given += [f"{option}.{path}" for option, tree in raw.items() for path in SIZE_FIELDS if dig(tree, path)]
        return next(iter(given), None)

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if bool(self.image) != bool(self.disk_size):
            yield "disk_size", "is required with image, such as 20Gi" if self.image else "is that of image; give both"
        if self.image and dig(self.resource_definition, "spec.dataVolumeTemplates"):
            yield "image", "resource_definition has disk templates too; give those under data_volume_templates"
        if self.wait_for == "finished" and strategy_in(self.policy) != "Once":
            yield "wait_for", "only a guest that runs once can be finished; give run_strategy: Once, or leave that out"
        if self.generate_name:
            yield "generate_name", _NO_GENERATED_NAME
        if (self.run_strategy and self.running is not None) or len(self.policy) > 1:
            yield "running", "a run strategy is given too, and KubeVirt takes only one; keep run_strategy"
        elif self.state in ("started", "restarted") and self.policy and strategy_in(self.policy) == "Halted":
            yield (
                "state",
                f"a halted VM cannot be {self.state}; remove {'run_strategy' if self.run_strategy else 'running'}",
            )
        if self.rollback_on_failure and not (self.snapshot_before_change and self.wait):
            yield "rollback_on_failure", "takes snapshot_before_change: true, and a wait that can fail"
        if clash := self._beside_instancetype:
            yield (
                clash,
                "the instancetype sets the CPUs and the memory, and KubeVirt takes only one; remove one of the two",
            )
        if self.state == "restarted" and self.grace_period_seconds:
            yield "grace_period_seconds", "KubeVirt restarts with the guest's own grace period, or with 0; remove it"
        in_definition = dig(self.resource_definition, "spec.dataVolumeTemplates", [])
        try:
            for template in in_definition if isinstance(in_definition, list) else [in_definition]:
                _disk_template(template)
        except ValueError as error:
            yield "resource_definition.spec.dataVolumeTemplates", f"each item of this list {error}"
        names = [template["metadata"]["name"] for template in self.all_disk_templates or []]
        for name in {name for name in names if names.count(name) > 1}:
            yield "data_volume_templates", f"two are named {name}; give each a name of its own"


_NO_GENERATED_NAME = "generate_name would make another VM on every run, so no rerun could be safe; give a name instead"


def policy_of(vm: Object | None) -> Object:
    return {key: value for key in ("runStrategy", "running") if (value := dig(vm, f"spec.{key}")) is not None}


def strategy_in(policy: Object) -> str:
    return str(policy.get("runStrategy") or ("Always" if policy.get("running") else "Halted"))
