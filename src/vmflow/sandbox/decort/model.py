"""The objects that the simulated cloud holds. `records` turns them into what the API shows."""

import secrets
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

GID = 212
USER = "demo@sso"
GONE = ("DELETED", "DESTROYED")


@dataclass(kw_only=True)
class Resource:
    id: int
    name: str
    status: str = "CREATED"
    desc: str = ""
    created: int = field(default_factory=lambda: int(time.time()))
    deleted: int = 0

    @property
    def live(self) -> bool:
        return self.status not in (*GONE, "PURGED")


@dataclass(kw_only=True)
class Owner(Resource):
    limits: dict[str, float] = field(default_factory=dict)  # by CU_C, CU_M, CU_D and CU_I; unlimited if absent


@dataclass(kw_only=True)
class Account(Owner):
    status: str = "CONFIRMED"


@dataclass(kw_only=True)
class Group(Owner):
    account_id: int
    def_net_type: str = "NONE"
    def_net_id: int = -1
    has_policies: bool = True  # whether the account's storage policies are attached to it


@dataclass(kw_only=True)
class Image(Resource):
    account_id: int = 0  # public
    size: int = 10
    architecture: str = "X86_64"
    hot_resize: bool = True


@dataclass(kw_only=True)
class Policy(Resource):
    status: str = "ENABLED"
    account_id: int = 0  # open to every account


@dataclass(kw_only=True)
class Segment(Resource):
    status: str = "ENABLED"
    cidr: str


@dataclass(kw_only=True)
class Extnet(Segment):
    default: bool = False


@dataclass(kw_only=True)
class Forward:
    id: int
    vm_id: int
    local_ip: str
    local_port: int
    start: int
    end: int
    protocol: str


@dataclass(kw_only=True)
class Vins(Segment):
    account_id: int
    rg_id: int
    ext_net_id: int = -1
    ext_ip: str = ""  # no gateway if empty
    forwards: list[Forward] = field(default_factory=list)


@dataclass(kw_only=True)
class Disk(Resource):
    account_id: int
    size: int
    type: str = "D"
    compute_id: int = 0
    image_id: int = 0
    sep_id: int = 1
    pool: str = "vmstor"
    storage_policy_id: int = 0
    data: str = field(default_factory=lambda: secrets.token_hex(8))  # stands for its contents; the API does not show it


@dataclass(kw_only=True)
class Interface:
    net_type: str
    net_id: int
    ip: str
    mac: str


@dataclass(kw_only=True)
class Snapshot:
    label: str
    data: dict[int, str]  # what each disk held, by its id
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    timestamp: int = field(default_factory=lambda: int(time.time()))


@dataclass(kw_only=True)
class Compute(Resource):
    status: str = "ENABLED"
    tech_status: str = "STOPPED"
    account_id: int
    rg_id: int
    image_id: int
    cpu: int = 1
    ram: int = 1024
    arch: str = "X86_64"
    boots: int = 0  # how often the guest was started or restarted; the API does not show it
    interfaces: list[Interface] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    rollbacks: int = 0  # the API does not show it
    tags: dict[str, str] = field(default_factory=dict)
    affinity_label: str = ""
    affinity_rules: list[dict[str, str]] = field(default_factory=list)
    anti_affinity_rules: list[dict[str, str]] = field(default_factory=list)
    userdata: Any = field(default=None, repr=False)
    password: str = field(default_factory=lambda: secrets.token_urlsafe(9), repr=False)
