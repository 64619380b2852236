"""The parts of the platform's records that vmflow reads. Any field but an id may be absent or null."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from vmflow.core.errors import PlatformError
from vmflow.core.marks import OWNER_IN_DESCRIPTION, RECORD_IN_DESCRIPTION

GONE = frozenset({"DESTROYED", "PURGED"})
BINNED = "DELETED"
USABLE = frozenset({"CREATED", "ENABLED", "ASSIGNED"})
"""For a resource group, a ViNS or a disk."""
_PASSING = frozenset({"CREATING", "ENABLING", "DISABLING", "DELETING", "DESTROYING", "REDEPLOYING", "MIGRATING"})
_PASSING_POWER = frozenset({"STARTING", "STOPPING", "PAUSING", "MIGRATING", "SCHEDULED"})

_MARKS = {OWNER_IN_DESCRIPTION: "owner_mark", RECORD_IN_DESCRIPTION: "record"}
_MARK = re.compile(rf" ?\[({'|'.join(_MARKS)}) ([^\[\]]*)\]")

_Mapping = Annotated[dict[str, str], BeforeValidator(lambda value: value or {})]


class Record(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, frozen=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        return (
            {key: value for key, value in fields.items() if value is not None} if isinstance(fields, dict) else fields
        )

    @classmethod
    def read(cls, call: str, body: Any) -> Self:
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            found = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise PlatformError(f"{call} answered with a record that vmflow cannot read: {found}")


class Entity(Record):
    id: int
    name: str = ""
    status: str = ""
    desc: str = ""
    """Without the owner's mark and the record."""
    owner_mark: str = ""
    record: str = ""
    account_id: int = 0
    created_time: int = 0

    @model_validator(mode="before")
    @classmethod
    def _take_out_the_marks(cls, fields: Any) -> Any:
        description = fields.get("desc") if isinstance(fields, dict) else None
        if isinstance(description, str) and (found := _MARK.findall(description)):
            return {**fields, "desc": _MARK.sub("", description).strip(), **{_MARKS[key]: text for key, text in found}}
        return fields

    @property
    def parent_id(self) -> int:
        """That within which its name counts."""
        return self.account_id

    def __str__(self) -> str:
        return f"{self.name} (id {self.id})"

    @property
    def gone(self) -> bool:
        return self.status in GONE

    @property
    def live(self) -> bool:
        """Neither destroyed nor in the recycle bin."""
        return not self.gone and self.status != BINNED

    @property
    def passing(self) -> str | None:
        """The state that it is in, if that will end by itself."""
        return self.status if self.status in _PASSING else None


class Location(Entity):
    id: int = 0
    gid: int
    location_code: str = ""


class StoragePolicy(Entity):
    policy_id: int = Field(default=0, alias="storage_policy_id")

    @property
    def number(self) -> int:
        return self.policy_id or self.id


class Group(Entity):
    gid: int = 0
    resource_limits: dict[str, Any] = {}


class Image(Entity):
    size: int = 0
    architecture: str = ""
    hot_resize: bool = False


class Disk(Entity):
    type: str = ""
    size_max: int = 0
    gid: int = 0
    sep_id: int = 0
    pool: str = ""
    shareable: bool = False
    computes: _Mapping = {}
    """The names of the VMs that it is attached to, by id."""


class Extnet(Entity):
    ipcidr: str = ""


class Vins(Entity):
    rg_id: int = 0
    network: str = ""
    net_mask: int = 0
    default_gw: str = Field(default="", alias="defaultGW")
    computes: list[Entity] = []
    gateway_status: str | None = Field(default=None, validation_alias=AliasPath("vnfs", "GW", "status"))
    gateway_ip: str | None = Field(default=None, validation_alias=AliasPath("vnfs", "GW", "config", "ext_net_ip"))
    gateway_net: int | None = Field(default=None, validation_alias=AliasPath("vnfs", "GW", "config", "ext_net_id"))

    @property
    def parent_id(self) -> int:
        return self.rg_id

    @property
    def ipcidr(self) -> str:
        return self.network if "/" in self.network or not self.net_mask else f"{self.network}/{self.net_mask}"

    @property
    def nat_ip(self) -> str | None:
        """Known from `vins/get` only, as are the mask, the gateway and the computes."""
        return self.gateway_ip if self.gateway_ip and self.gateway_status not in (*GONE, BINNED) else None


class Interface(Record):
    net_type: str = ""
    net_id: int = 0
    ip_address: str = ""
    mac: str = ""


class Rule(Record):
    topology: str = ""
    policy: str = ""
    mode: str = ""
    key: str = ""
    value: str = ""


class Forward(Record):
    id: int = 0
    public_port_start: int = 0
    public_port_end: int = 0
    local_port: int = 0
    protocol: str = ""
    local_ip: str = ""
    vins_id: int | None = None
    """Set if it was read from a ViNS rather than from the VM, and so is to be deleted there."""


class OsUser(Record):
    login: str = ""
    password: SecretStr = SecretStr("")


class SnapshotSet(Record):
    label: str = ""
    guid: str = ""
    timestamp: int = 0
    disks: list[int] = []


class Compute(Entity):
    rg_id: int = 0
    tech_status: str = ""
    arch: str = ""
    cpus: int = 0
    ram: int = 0
    image_id: int = 0
    image_name: str = ""
    bootdisk_size: int = 0
    interfaces: list[Interface] = []
    disks: list[Disk] = []
    """In a list, only their ids are filled in."""
    tags: _Mapping = {}
    affinity_label: str = ""
    affinity_rules: list[Rule] = []
    anti_affinity_rules: list[Rule] = []
    os_users: list[OsUser] = []
    manager_type: str = ""
    snap_sets: list[SnapshotSet] = []

    @property
    def parent_id(self) -> int:
        return self.rg_id

    @property
    def passing(self) -> str | None:
        return super().passing or (self.tech_status if self.live and self.tech_status in _PASSING_POWER else None)

    @property
    def boot_disk(self) -> Disk | None:
        return next((disk for disk in self.disks if disk.type == "B"), None)

    @property
    def data_disks(self) -> list[int]:
        return [disk.id for disk in self.disks if disk.type == "D"]

    def snapshot(self, label: str) -> SnapshotSet | None:
        return next((each for each in self.snap_sets if each.label == label), None)

    def interfaces_on(self, net_type: str) -> list[Interface]:
        return [interface for interface in self.interfaces if interface.net_type == net_type]
