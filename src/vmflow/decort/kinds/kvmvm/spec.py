"""The options of `decort_kvmvm`."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field

from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.core.spec import Options
from vmflow.core.values import Boolean, Integer, Text, TextMap, any_case
from vmflow.decort.guest import WaitFor, takes_wait_default
from vmflow.decort.spec import Address, Gigabytes, InGroup, Megabytes, Positive, without_blanks
from vmflow.guest.cloud_config import read_user_data
from vmflow.guest.options import Ssh, login_conflicts

__all__ = ["AffinityRule", "DecortKvmvmSpec", "Network", "PortForward"]

KIND = "decort_kvmvm"

State = Literal["present", "poweredon", "poweredoff", "halted", "paused", "restarted", "absent", "check"]
Architecture = Literal["X86_64", "PPC64_LE"]
_NetworkType = Literal["VINS", "EXTNET"]
_Protocol = Literal["tcp", "udp"]
_Topology = Literal["compute", "node"]
_Policy = Literal["RECOMMENDED", "REQUIRED"]
_Mode = Literal["EQ", "NE", "ANY"]
_Port = Annotated[Integer, Field(ge=1, le=65535)]
_UserData = Annotated[dict[str, Any] | list[dict[str, Any] | str] | str, BeforeValidator(read_user_data)]

_LEAST_RAM = 64


class Network(Options):
    """One interface of a VM."""

    type: Annotated[_NetworkType, any_case(_NetworkType)] = Field(description="A private or an external network.")
    id: Positive = Field(description="The id of the ViNS or the external network.")
    ip_addr: Address | None = Field(default=None, description="The VM's address on it. Unset: the platform chooses.")

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        return without_blanks(options)

    def __str__(self) -> str:
        return f"{self.type} {self.id}" + (f" at {self.ip_addr}" if self.ip_addr else "")


class PortForward(Options):
    """A port of the ViNS gateway that leads to the VM."""

    ext_port: _Port = Field(description="The port on the gateway's external address.")
    int_port: _Port = Field(description="The port on the VM.")
    proto: Annotated[_Protocol, any_case(_Protocol)] = Field(default="tcp", description="The protocol.")


class AffinityRule(Options):
    """A rule on where a VM runs."""

    topology: Annotated[_Topology, any_case(_Topology)] = Field(description="Whether it is about VMs or nodes.")
    policy: Annotated[_Policy, any_case(_Policy)] = Field(description="How strict it is.")
    mode: Annotated[_Mode, any_case(_Mode)] = Field(description="How the value is compared.")
    key: Text = Field(min_length=1, description="The key that is compared.")
    value: Text = Field(min_length=1, description="The value that it is compared with.")


class DecortKvmvmSpec(InGroup):
    """A KVM virtual machine in a DECORT resource group."""

    aliases: ClassVar[dict[str, str]] = {
        "ci_user_data": "user_data",
        "tag": "tags",
        "image": "image_name",
        "disk_size": "boot_disk",
    }

    state: Annotated[State, any_case(State)] = Field(
        default="present", description="`present` starts a new VM, and leaves the power of an existing one alone."
    )
    permanently: Boolean | None = Field(
        default=None,
        description="For `absent`: true destroys the VM, also one in the recycle bin. "
        "Unset: it goes there, unless data loss is allowed.",
    )

    cpu: Positive | None = Field(default=None, description="Virtual CPUs. Needed to create the VM.")
    ram: Megabytes | None = Field(default=None, description="Memory in MB. Needed to create the VM.")
    boot_disk: Gigabytes | None = Field(
        default=None, description="The boot disk in GB: at least the image. It only grows."
    )

    image_id: Positive | None = Field(
        default=None, description="The image's id. It beats `image_name`. At creation only."
    )
    image_name: Text | None = Field(default=None, description="The image's name. At creation only.")
    keep_source: Boolean = Field(default=False, description="Accept a VM that was made from another image.")
    arch: Annotated[Architecture, any_case(Architecture)] | None = Field(
        default=None, description="The architecture. Unset: the image's. At creation only."
    )
    sep_id: Positive | None = Field(default=None, description="The boot disk's storage endpoint. At creation only.")
    pool: Text | None = Field(default=None, description="The pool of that storage endpoint. At creation only.")
    storage_policy_id: Positive | None = Field(
        default=None,
        description="The storage policy, where the platform has them. Unset: the account's only enabled one.",
    )
    ssh: Ssh | None = Field(
        default=None, description="A user for cloud-init to make, at creation only, and how to log in as that user."
    )
    wait_for: WaitFor = None
    ssh_key: Text | None = Field(default=None, description="A public key for `ssh_key_user`. At creation only.")
    ssh_key_user: Text | None = Field(
        default=None, description="The guest's user who gets `ssh_key`. At creation only."
    )
    user_data: _UserData | None = Field(
        default=None,
        repr=False,
        description="Cloud-init: a mapping, a list of mappings to merge, or cloud-config text. At creation only.",
    )

    networks: list[Network] | None = Field(default=None, description="Its interfaces.")
    data_disks: list[Positive] | None = Field(
        default=None, description="The ids of its data disks. One that is detached is kept."
    )
    port_forwards: list[PortForward] | None = Field(
        default=None, description="The ports that its ViNS gateway forwards to it."
    )

    keep_unlisted: Boolean | None = Field(
        default=None,
        description="For networks, data disks and forwards that the lists leave out and this pipeline did not add: "
        "true keeps them, and false detaches them. Unset: the step is refused, and affinity rules are kept.",
    )

    annotation: Text | None = Field(default=None, description="A description.")
    tags: TextMap | None = Field(
        default=None, description="Tags to set. Null removes one; those not named are left alone."
    )
    affinity_label: Text | None = Field(default=None, description="Its affinity label. Empty text removes it.")
    aff_rule: list[AffinityRule] | None = Field(default=None, description="Its affinity rules.")
    aaff_rule: list[AffinityRule] | None = Field(default=None, description="Its anti-affinity rules.")
    max_unavailable: Annotated[Integer, Field(ge=1)] = Field(
        default=1, description="In a step with count or for_each: how many of its VMs are restarted at a time."
    )

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        yield from login_conflicts(self.ssh, self.wait_for)
        if bool(self.ssh_key) != bool(self.ssh_key_user):
            yield "ssh_key_user" if self.ssh_key else "ssh_key", "ssh_key and ssh_key_user go together; give both"
        if self.ram and self.ram < _LEAST_RAM:
            yield "ram", f"is in megabytes; for {self.ram} GB write {self.ram * 1024}"
        if OFFICE_HOURS_MARK in (self.tags or {}):
            yield "tags", f"{OFFICE_HOURS_MARK} belongs to office hours; leave it out"
        if any("" in tag for tag in (self.tags or {}).items()):
            yield "tags", "the platform needs a key and a value for each tag; null removes one"
        repeatable: dict[str, Iterable[Hashable]] = {
            "networks": (str(network) for network in self.networks or () if network.ip_addr),
            "data_disks": (f"disk {disk_id}" for disk_id in self.data_disks or ()),
            "port_forwards": (f"port {rule.ext_port}/{rule.proto}" for rule in self.port_forwards or ()),
        }
        for option, items in repeatable.items():
            yield from ((option, f"{item} is given twice; keep one") for item, n in Counter(items).items() if n > 1)

    @classmethod
    def takes_default(cls, option: str, value: object, given: Container[str]) -> bool:
        return option != "wait_for" or takes_wait_default(value)

    @property
    def may_restart(self) -> bool:
        return self.allow_restart or self.state == "restarted"

    @property
    def most_restarts_at_once(self) -> int:
        return self.max_unavailable

    def unattended(self) -> Self:
        return super().unattended().model_copy(update={"state": "poweredon"} if self.state == "restarted" else {})

    @property
    def lacking_to_create(self) -> list[str]:
        given = {"cpu": self.cpu, "ram": self.ram, "image_name or image_id": self.image_id or self.image_name}
        return [option for option, value in given.items() if not value]

    @property
    def uses_recycle_bin(self) -> bool:
        return not (self.allow_data_loss if self.permanently is None else self.permanently)
