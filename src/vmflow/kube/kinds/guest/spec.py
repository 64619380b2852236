"""The options that describe a guest. They become a VMI template."""

import difflib
from collections.abc import Container, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from vmflow.core.spec import Options
from vmflow.core.values import Boolean, Integer, Shape, Text, any_case, as_boolean
from vmflow.guest.cloud_config import as_yaml, read_user_data
from vmflow.guest.options import Ssh, default_level, login_conflicts
from vmflow.kube.diff.quantity import Cpus, Size, amount
from vmflow.kube.fields import DnsLabel, Expression, Labels, Name, OneOrMany, Raw, is_base64
from vmflow.kube.kinds.guest.image import ROOT, Image
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.objects import Object, dig
from vmflow.kube.spec import ObjectSpec

CLOUD_INIT_DISK = "ansiblecloudinitdisk"
"""The Ansible module's name for it, so that what that module made shows no difference."""
BINDINGS = {"bridge", "masquerade", "sriov", "passtBinding", "binding"}

Bootloader = Literal["bios", "efi"]
FeaturePolicy = Literal["force", "require", "optional", "disable", "forbid"]
TabletBus = Literal["usb", "virtio"]
RunningLevel = Literal["running", "agent", "address", "ssh", "cloud-init"]
WaitLevel = Literal["running", "agent", "address", "ssh", "cloud-init", "finished"]


class CpuFeature(Options):
    name: Text = Field(description="Such as apic.")
    policy: Annotated[FeaturePolicy, any_case(FeaturePolicy)] | None = Field(
        default=None, description="Unset: require."
    )


class Tablet(Options):
    name: Text = Field(description="The device's name.")
    bus: Annotated[TabletBus, any_case(TabletBus)] | None = Field(default=None, description="Unset: usb.")


class SecretName(Options):
    name: Name = Field(description="The Secret's name.")


def _or_mapping(heading: str) -> BeforeValidator:
    def as_text(value: Any) -> Any:
        return as_yaml(read_user_data(value), heading=heading) if isinstance(value, Mapping) else value

    return BeforeValidator(as_text, json_schema_input_type=str | dict[str, Any])


class CloudInit(Options):
    aliases: ClassVar[dict[str, str]] = {
        "user_data": "userData",
        "network_data": "networkData",
        "userdatasecretref": "secretRef",
    }

    userData: Annotated[Text, _or_mapping("#cloud-config\n")] | None = Field(
        default=None,
        repr=False,
        description="User data. If it holds a secret, or over 2048 bytes, it goes into a Secret.",
    )
    userDataBase64: Text | None = Field(default=None, repr=False, description="The same, in base64.")
    secretRef: SecretName | None = Field(default=None, description="A Secret of your own that holds the user data.")
    networkData: Annotated[Text, _or_mapping("")] | None = Field(
        default=None, repr=False, description="Network data, with the same limit."
    )
    networkDataBase64: Text | None = Field(default=None, repr=False, description="The same, in base64.")
    networkDataSecretRef: SecretName | None = Field(default=None, description="A Secret that holds the network data.")

    def conflicts(self) -> Iterator[tuple[str, str]]:
        for forms in (
            ("userData", "userDataBase64", "secretRef"),
            ("networkData", "networkDataBase64", "networkDataSecretRef"),
        ):
            if len(given := [form for form in forms if getattr(self, form)]) > 1:
                yield given[1], f"{given[0]} is given too; keep one of them"
            if not is_base64(getattr(self, forms[1]) or ""):
                yield forms[1], f"is not base64; for plain text use {forms[0]}"


def _as_user_data(value: Any) -> Any:
    """A mapping is cloud-config, unless it has one of the options above, or a slip for one."""
    names = [name.lower() for name in (*CloudInit.model_fields, *CloudInit.aliases)]
    keys = list(value) if isinstance(value, Mapping) else []
    is_config = keys and not any(difflib.get_close_matches(str(key).lower(), names, cutoff=0.85) for key in keys)
    return {"userData": value} if isinstance(value, str) or is_config else value


def _image(text: str) -> str:
    Image.read(text)
    return text


_CloudInitOrText = Annotated[
    CloudInit, BeforeValidator(_as_user_data, json_schema_input_type=str | CloudInit | dict[str, Any])
]


class Term(Options):
    aliases: ClassVar[dict[str, str]] = {"matchexpressions": "match_expressions"}

    match_expressions: list[Expression] = Field(description="Tests of labels that must all pass.")


class NodeRule(Options):
    term: Term = Field(description="Which labels to look for.")


class SoftNodeRule(NodeRule):
    weight: Annotated[Integer, Field(ge=1, le=100)] = Field(description="From 1 to 100.")


class PodRule(NodeRule):
    topology_key: Text = Field(description="The node label that says what counts as the same place.")


class SoftPodRule(PodRule, SoftNodeRule):
    pass


class NodeAffinity(Options):
    soft: Annotated[list[SoftNodeRule], OneOrMany] | None = Field(default=None, description="Preferences.")
    hard: Annotated[list[NodeRule], OneOrMany] | None = Field(default=None, description="Requirements; one must hold.")


class PodAffinity(Options):
    soft: Annotated[list[SoftPodRule], OneOrMany] | None = Field(default=None, description="Preferences.")
    hard: Annotated[list[PodRule], OneOrMany] | None = Field(default=None, description="Requirements; all must hold.")


def _with_backing(item: Object, part: str, example: str) -> None:
    if not isinstance(item.get("name"), str) or not item["name"]:
        raise ValueError("needs a name")
    if part != "cdrom" and (not isinstance(item.get(part), dict) or not item[part]):
        raise ValueError(f"needs a {part}, such as {part}: {example}")


def _from_a_form(item: Object) -> Object:
    """A form says yes or no to what KubeVirt takes as an empty mapping, and sends groups that nobody has filled in."""
    flags = {
        key: as_boolean(item[key]) for key in item.keys() & {"pod", "masquerade"} if isinstance(item[key], str | bool)
    }
    unfilled = {
        key for key in ("dataVolume", "persistentVolumeClaim", "containerDisk", "multus") if item.get(key) == {}
    }
    return {
        key: {}
        if key in flags
        else _from_a_form(value)
        if key in ("volume", "network") and isinstance(value, dict)
        else value
        for key, value in item.items()
        if flags.get(key, True) and key not in unfilled
    }


def _disk(item: Object) -> Object:
    item = _from_a_form(item)
    if "cdrom" in item:
        item = {**item, "cdrom": item["cdrom"] or {}}
    is_empty_drive = "cdrom" in item and item.get("volume") is None
    _with_backing(item, "cdrom" if is_empty_drive else "volume", "{containerDisk: {image: ...}}")
    if len(sources := dig(item, "volume", {}).keys() - {"name"}) > 1:
        raise ValueError(f"its volume has {' and '.join(sorted(sources))}; keep one source")
    if "floppy" in item:
        raise ValueError("KubeVirt no longer has floppy drives; use cdrom or disk")
    if any(isinstance(ref, dict) and ref.get("bus") == "ide" for ref in item.values()):
        raise ValueError("KubeVirt has no ide bus; use virtio, sata or scsi")
    return item


def _interface(item: Object) -> Object:
    item = _from_a_form(item)
    _with_backing(item, "network", "{pod: {}}")
    if gone := item.keys() & {"slirp", "macvtap", "passt"}:
        raise ValueError(f"KubeVirt has discontinued {gone.pop()}; use masquerade, bridge or a binding plugin")
    # `masquerade:` with nothing after it is null to YAML, and still a choice.
    chosen = {binding: item[binding] or {} for binding in item.keys() & BINDINGS}
    if len(chosen) > 1:
        raise ValueError(f"it has {' and '.join(sorted(chosen))}; keep one binding")
    return item | chosen | {"network": {kind: value or {} for kind, value in item["network"].items()}}


_DISK_SHAPE = Shape(
    "Disk",
    {
        "name": "Required. The name of the disk and of its volume.",
        "volume": "Required but for an empty `cdrom`. Where its data is, as exactly one of KubeVirt's volume sources: "
        "`dataVolume: {name}`, `persistentVolumeClaim: {claimName}`, `containerDisk: {image}`, "
        "`emptyDisk: {capacity}`, or "
        "`ephemeral: {persistentVolumeClaim: {claimName}}` for a private copy that is dropped when the guest stops.",
        "disk, cdrom, lun": "How the guest sees it; at most one of them. Each takes a `bus`: virtio, sata or scsi.",
        "bootOrder": "1 boots first. Any other field of KubeVirt's `Disk` is passed on too.",
    },
    """\
disks:
  - name: root
    volume: {dataVolume: {name: web-root}}
    disk: {bus: virtio}
    bootOrder: 1
""",
)
_INTERFACE_SHAPE = Shape(
    "Interface",
    {
        "name": "Required. The name of the interface and of its network.",
        "network": "Required. `pod: {}` for the cluster's own network, or `multus: {networkName}` for another.",
        "bridge, masquerade, sriov, passtBinding, binding": "How it is connected; at most one of them. Unset: bridge.",
        "macAddress": "A fixed address. Any other field of KubeVirt's `Interface` is passed on too.",
    },
    """\
interfaces:
  - name: default
    network: {pod: {}}
    masquerade: {}
  - name: storage
    network: {multus: {networkName: storage-net}}
""",
)


ImageName = Annotated[Text, AfterValidator(_image)]
UNSET_LEVEL = "Unset: cloud-init if `ssh` has a private key, address if `interface` is given, and otherwise running."


class TemplateSpec(ObjectSpec):
    rules = GUEST_RULES

    image: ImageName | None = Field(
        default=None, description="What the guests boot from: docker://..., or disk:NAME. What they write is not kept."
    )
    cpu: Annotated[Integer, Field(ge=1)] | None = Field(default=None, description="The CPUs that a guest sees.")
    ssh: Ssh | None = Field(default=None, description="A user for cloud-init to make, and how to log in as that user.")
    node_selector: Labels | None = Field(default=None, description="Run only on nodes with these labels.")
    labels: Labels | None = Field(default=None, description="The guests' labels. Null removes one.")
    memory: Size | None = Field(default=None, description="A guest's memory, such as 2Gi.")
    memory_limit: Size | None = Field(default=None, description="The most memory that a guest's pod may use.")
    cpu_cores: Annotated[Integer, Field(ge=1)] | None = Field(default=None, description="The cores that a guest sees.")
    cpu_shares: Cpus | None = Field(default=None, description="CPU to request: 500m is half a CPU.")
    cpu_limit: Cpus | None = Field(default=None, description="The most CPU that a guest may use.")
    cpu_model: Text | None = Field(default=None, description="Such as host-passthrough.")
    cpu_features: list[CpuFeature] | None = Field(default=None, description="CPU features to require or disable.")
    machine_type: Text | None = Field(default=None, description="Such as q35. Clusters refuse pc by default.")
    bootloader: Annotated[Bootloader, any_case(Bootloader)] | None = Field(
        default=None, description="efi comes without Secure Boot, unless the definition enables SMM."
    )
    smbios_uuid: Text | None = Field(default=None, description="The firmware's UUID. All replicas would share it.")
    headless: Boolean | None = Field(default=None, description="Leave out the graphics device.")
    hugepage_size: Size | None = Field(default=None, description="Back the memory with huge pages, such as 2Mi.")
    tablets: list[Tablet] | None = Field(default=None, description="Tablet input devices.")
    hostname: DnsLabel | None = Field(default=None, description="The guests' hostname.")
    subdomain: Name | None = Field(default=None, description="The guests' subdomain.")
    disks: list[Annotated[Raw, AfterValidator(_disk), _DISK_SHAPE]] | None = Field(
        default=None, description="KubeVirt disks, each with a name and its volume."
    )
    interfaces: list[Annotated[Raw, AfterValidator(_interface), _INTERFACE_SHAPE]] | None = Field(
        default=None,
        description="KubeVirt interfaces, each with a name and its network. The binding defaults to bridge.",
    )
    keep_unlisted: Boolean | None = Field(
        default=None,
        description="For disks and interfaces that the lists leave out and this pipeline did not add: true keeps them, "
        "and false detaches them. Unset: the step is refused.",
    )
    cloud_init_nocloud: _CloudInitOrText | None = Field(
        default=None,
        description="Cloud-init: the user data, as a mapping or as text, or else the options of its volume. "
        "An empty mapping detaches it.",
    )
    affinity: PodAffinity | None = Field(default=None, description="Run near the pods and VMs that match.")
    anti_affinity: PodAffinity | None = Field(default=None, description="Run away from the pods and VMs that match.")
    node_affinity: NodeAffinity | None = Field(default=None, description="Run on the nodes that match.")
    wait_for: Annotated[RunningLevel, any_case(RunningLevel)] | None = Field(
        default=None,
        description=f"What a guest that is to run must reach. {UNSET_LEVEL}",
    )
    interface: Text | None = Field(
        default=None, description="Count only the addresses of this interface, by either name."
    )

    @property
    def level(self) -> WaitLevel:
        return self.wait_for or default_level(self.ssh) or ("address" if self.interface else "running")

    @classmethod
    def takes_default(cls, option: str, value: object, given: Container[str]) -> bool:
        """A `cpu` may be there for the file's DECORT steps."""
        return option != "cpu" or "image" in given

    @property
    def has_guest_memory(self) -> bool:
        """Whether `memory` stands for `memory.guest`, which can grow while the guest runs, and not for a request."""
        return bool(self.memory and (self.image or self.cpu))

    @property
    def root_volume(self) -> Object | None:
        """What `image` stands for."""
        image = Image.read(self.image) if self.image else None
        return image.shared_volume if image and image.namespace in (None, self.namespace) else None

    @property
    def raw_guests(self) -> list[Object | None]:
        """The template's spec, wherever it is given as KubeVirt spells it."""
        return [dig(self.resource_definition, "spec.template.spec")]

    @property
    def closed_user_data(self) -> str | None:
        """Why no user can be added to the user data."""
        given = self.cloud_init_nocloud or CloudInit()
        volumes = [*(each.get("volume") or {} for each in self.disks or ())]
        volumes += [each for raw in self.raw_guests for each in dig(raw, "volumes", [])]
        if (
            given.userDataBase64
            or given.secretRef
            or any(key.startswith("cloudInit") for each in volumes for key in each)
        ):
            return "give it as a mapping or as text in cloud_init_nocloud"
        try:
            read_user_data(given.userData or {})
        except ValueError as error:
            return str(error).replace("is not valid", "it is not valid")
        return None

    def _short_form_conflicts(self) -> Iterator[tuple[str, str]]:
        yield from login_conflicts(self.ssh, self.wait_for)
        if self.ssh and self.ssh.authorized_keys and (why := self.closed_user_data):
            yield "ssh.authorized_keys", f"cannot be added to this user data: {why}"
        if self.cpu and (self.cpu_cores or any(dig(raw, "domain.cpu.sockets") for raw in self.raw_guests)):
            yield "cpu", "the cores or the sockets are given too; keep one of the two"
        if self.image and not self.root_volume:
            yield "image", "a set has no disks of its own; give docker://..., or disk:NAME of its namespace"
        if self.image and any(disk["name"] == ROOT for disk in self.disks or ()):
            yield "disks", f"image makes the disk {ROOT}; give this one another name"
        if self.image and any(
            dig(raw, each) for raw in self.raw_guests for each in ("volumes", "domain.devices.disks")
        ):
            yield "image", "the raw spec has disks or volumes too; give those under disks"

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        yield from self._short_form_conflicts()
        for limit, request in (("memory_limit", "memory"), ("cpu_limit", "cpu_shares")):
            most, least = amount(getattr(self, limit)), amount(getattr(self, request))
            if most and least and most < least:
                yield limit, f"is below {request}; raise it to {getattr(self, request)} or more"
        memory, page = amount(self.memory), amount(self.hugepage_size)
        if memory and page and memory % page:
            yield "memory", f"must be a whole number of huge pages; use a multiple of {self.hugepage_size}"
        named: dict[str, list[Any]] = {"disks": self.disks or [], "interfaces": self.interfaces or []}
        for option, items in named.items():
            names = [item["name"] for item in items]
            for name in {name for name in names if names.count(name) > 1}:
                yield option, f"two are named {name}; give each a name of its own"
