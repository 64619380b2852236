"""The simulated cloud: its objects, its clock, and the rules that several calls share."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from ipaddress import IPv4Address, IPv4Network
from typing import Any, TypeVar

from vmflow.sandbox.decort.errors import Refusal, require
from vmflow.sandbox.decort.guesses import Guesses
from vmflow.sandbox.decort.model import (
    Account,
    Compute,
    Disk,
    Extnet,
    Group,
    Image,
    Interface,
    Owner,
    Policy,
    Resource,
    Segment,
    Vins,
)

VERSIONS = ("3.8.6", "3.8.8", "4.6")
DEMO_ACCOUNT, EMPTY_ACCOUNT, DEMO_GROUP, UBUNTU = 7, 8, 31, 55
MAX_INTERFACES = 8

R = TypeVar("R", bound=Resource)


class State:
    """Tables of objects by id. Tests may change them directly; the `add_` methods skip the API's checks."""

    def __init__(self, version: str, guesses: Guesses, passing_seconds: float) -> None:
        if version not in VERSIONS:
            raise ValueError(f"version {version!r} is not simulated: choose one of {', '.join(VERSIONS)}")
        self.version = version
        self.guesses = guesses
        self.passing_seconds = passing_seconds
        self.lock = threading.RLock()
        self.last_id = 1000  # one sequence for every kind, so that an id of the wrong kind never matches
        self.accounts: dict[int, Account] = {}
        self.groups: dict[int, Group] = {}
        self.images: dict[int, Image] = {}
        self.policies: dict[int, Policy] = {}
        self.extnets: dict[int, Extnet] = {}
        self.vinses: dict[int, Vins] = {}
        self.disks: dict[int, Disk] = {}
        self.computes: dict[int, Compute] = {}
        self.hidden: set[int] = set()  # ids left out of listings
        self._pending: list[tuple[float, Callable[[], None]]] = []
        self._skipped = 0.0
        self._seed()

    def _seed(self) -> None:
        self.add_account("demo", id=DEMO_ACCOUNT)
        self.add_account("empty", id=EMPTY_ACCOUNT)
        self.add_group("demo", id=DEMO_GROUP, def_net_type="PRIVATE", def_net_id=20)
        self.add_image("ubuntu-22.04", id=UBUNTU)
        self.add_image("centos-7", id=56, hot_resize=False)
        self.add_image("ubuntu-22.04-ppc", id=57, architecture="PPC64_LE")
        self.add_extnet("public", id=3, cidr="203.0.113.0/24", default=True)
        self.add_vins("demo", id=20, cidr="192.168.5.0/24", ext_net_id=3)
        if self.version == "4.6":
            self.add_policy("standard", id=1)

    # Time

    def later(self, action: Callable[[], None], seconds: float | None = None) -> None:
        """Run `action` once a passing state has lasted its time."""
        wait = self.passing_seconds if seconds is None else seconds
        self._pending.append((time.monotonic() + self._skipped + wait, action))

    def advance(self, seconds: float = 0) -> None:
        """Skip `seconds` ahead, and finish what is due by then."""
        with self.lock:
            self._skipped += seconds
            now = time.monotonic() + self._skipped
            due = [entry for entry in self._pending if entry[0] <= now]
            self._pending = [entry for entry in self._pending if entry[0] > now]
            for _, action in sorted(due, key=lambda entry: entry[0]):
                action()

    def transition(self, item: Resource, passing: str, steady: str, field: str = "status") -> None:
        def arrive() -> None:
            if getattr(item, field) == passing:  # unless something else has moved it since
                setattr(item, field, steady)

        setattr(item, field, passing)
        self.later(arrive)

    def discard(self, item: Resource, permanently: bool) -> None:
        item.deleted = int(time.time())
        self.transition(item, *(("DESTROYING", "DESTROYED") if permanently else ("DELETING", "DELETED")))

    def hide(self, ids: Iterable[int], seconds: float) -> None:
        concealed = set(ids)
        self.hidden |= concealed
        self.later(lambda: self.hidden.difference_update(concealed), seconds)

    # Arranging

    def next_id(self) -> int:
        with self.lock:
            self.last_id += 1
            return self.last_id

    def _add(self, table: dict[int, R], kind: type[R], **fields: Any) -> R:
        with self.lock:
            item = kind(id=fields.pop("id", None) or self.next_id(), **fields)
            table[item.id] = item
            return item

    def add_account(self, name: str, **fields: Any) -> Account:
        return self._add(self.accounts, Account, name=name, **fields)

    def add_group(self, name: str, account_id: int = DEMO_ACCOUNT, **fields: Any) -> Group:
        return self._add(self.groups, Group, name=name, account_id=account_id, **fields)

    def add_image(self, name: str, **fields: Any) -> Image:
        return self._add(self.images, Image, name=name, **fields)

    def add_policy(self, name: str, **fields: Any) -> Policy:
        return self._add(self.policies, Policy, name=name, **fields)

    def add_extnet(self, name: str, cidr: str = "198.51.100.0/24", **fields: Any) -> Extnet:
        return self._add(self.extnets, Extnet, name=name, cidr=cidr, **fields)

    def add_vins(self, name: str, rg_id: int = DEMO_GROUP, cidr: str = "", ext_net_id: int = -1, **fields: Any) -> Vins:
        if ext_net_id > 0:
            fields["ext_ip"] = self.allot(self.extnets[ext_net_id], fields.get("ext_ip", ""))
        fields.setdefault("status", self.guesses.vins_status)
        fields.update(account_id=self.groups[rg_id].account_id, cidr=cidr or f"10.{len(self.vinses) % 256}.0.0/24")
        return self._add(self.vinses, Vins, name=name, rg_id=rg_id, ext_net_id=ext_net_id, **fields)

    def add_disk(self, name: str, size: int = 10, account_id: int = DEMO_ACCOUNT, **fields: Any) -> Disk:
        fields.setdefault("status", "ASSIGNED" if fields.get("compute_id") else "CREATED")
        return self._add(self.disks, Disk, name=name, size=size, account_id=account_id, **fields)

    def add_compute(
        self,
        name: str,
        rg_id: int = DEMO_GROUP,
        image_id: int = UBUNTU,
        boot_disk: int = 0,
        networks: Iterable[tuple[str, int] | tuple[str, int, str]] = (),
        **fields: Any,
    ) -> Compute:
        """A VM with its boot disk. Each of `networks` is a type, an id and optionally an address."""
        with self.lock:
            image, account_id = self.images[image_id], self.groups[rg_id].account_id
            interfaces: list[Interface] = []
            for net_type, net_id, *address in networks:
                interfaces.append(self.new_interface(net_type, net_id, "".join(address), interfaces))
            fields.update(account_id=account_id, interfaces=interfaces, arch=image.architecture)
            vm = self._add(self.computes, Compute, name=name, rg_id=rg_id, image_id=image_id, **fields)
            size, status = boot_disk or image.size, "ASSIGNED" if vm.live else vm.status
            self.add_disk("bootdisk", size, account_id, type="B", compute_id=vm.id, image_id=image_id, status=status)
            return vm

    # Looking up

    def compute(self, name: str) -> Compute:
        """The one VM of this name that is not destroyed."""
        with self.lock:
            found = [vm for vm in self.computes.values() if vm.name == name and vm.status != "DESTROYED"]
        if len(found) != 1:
            raise LookupError(f"{len(found)} VMs are named {name!r}")
        return found[0]

    def find(self, table: Mapping[int, R], item_id: int, label: str) -> R:
        item = table.get(item_id)
        if item is None or (item.status == "DESTROYED" and not self.guesses.destroyed_answers_get):
            raise Refusal("missing", f"{label} {item_id} not found")
        return item

    def usable(self, table: Mapping[int, R], item_id: int, label: str, *statuses: str) -> R:
        item = self.find(table, item_id, label)
        allowed = statuses or ("CREATED", "ENABLED", "CONFIRMED", "ASSIGNED")
        require(item.status in allowed, f"{label} {item_id} is {item.status}", "wrong_state")
        return item

    def listed(self, items: Iterable[R], deleted: bool | None = False) -> list[R]:
        def shown(item: R) -> bool:
            return item.live or bool(deleted and (item.status == "DELETED" or self.guesses.destroyed_in_lists))

        return [item for item in items if shown(item) and item.id not in self.hidden]

    def disks_of(self, vm: Compute) -> list[Disk]:
        return sorted((disk for disk in self.disks.values() if disk.compute_id == vm.id), key=lambda d: d.type != "B")

    def connected(self, segment: Segment) -> list[Compute]:
        return [vm for vm in self.computes.values() if any(nic.net_id == segment.id for nic in vm.interfaces)]

    def gateway_of(self, vm: Compute) -> tuple[Vins, Interface] | None:
        """The ViNS through which the VM's ports are forwarded."""
        private = [(self.vinses[nic.net_id], nic) for nic in vm.interfaces if nic.net_type == "VINS"]
        routed = [pair for pair in private if pair[0].ext_ip]
        return routed[0 if self.guesses.forward_vins == "first" else -1] if routed else None

    # Addresses

    def segment(self, net_type: str, net_id: int) -> Segment:
        return self.vinses[net_id] if net_type == "VINS" else self.extnets[net_id]

    def taken(self, segment: Segment) -> dict[str, int]:
        """The addresses in use, each with the id of its VM, or 0 for a gateway."""
        used = {nic.ip: vm.id for vm in self.computes.values() for nic in vm.interfaces if nic.net_id == segment.id}
        gateways = [v.ext_ip for v in self.vinses.values() if v.ext_net_id == segment.id and v.status != "DESTROYED"]
        return used | dict.fromkeys([str(IPv4Network(segment.cidr)[1]), *gateways], 0)

    def allot(self, segment: Segment, wanted: str, promised: Iterable[str] = ()) -> str:
        network, taken = IPv4Network(segment.cidr), {*self.taken(segment), *promised}
        if wanted:
            try:
                inside = network[0] < IPv4Address(wanted) < network[-1]
            except ValueError:
                raise Refusal("invalid", f"{wanted!r} is not an IP address") from None
            require(inside, f"address {wanted} is outside {segment.cidr}")
            require(wanted not in taken, f"address {wanted} is already in use", "duplicate")
            return wanted
        hosts = range(2, network.num_addresses - 1)
        for index in reversed(hosts) if self.guesses.addresses_from_top else hosts:
            if str(network[index]) not in taken:
                return str(network[index])
        raise Refusal("quota", f"no free address in {segment.cidr}")

    def new_interface(self, net_type: str, net_id: int, address: str, beside: list[Interface]) -> Interface:
        twins = [nic.ip for nic in beside if nic.net_id == net_id]
        require(self.guesses.attach_twice or not twins, f"already attached to {net_type} {net_id}", "duplicate")
        require(len(beside) < MAX_INTERFACES, f"a compute has at most {MAX_INTERFACES} interfaces")
        ip = self.allot(self.segment(net_type, net_id), address, twins)
        mac = "52:54:00:" + self.next_id().to_bytes(3).hex(":")
        return Interface(net_type=net_type, net_id=net_id, ip=ip, mac=mac)

    def unplug(self, vm: Compute, interfaces: Iterable[Interface], keep_rules: bool = False) -> None:
        for nic in list(interfaces):
            vm.interfaces.remove(nic)
            if nic.net_type == "VINS" and not keep_rules:
                vins = self.vinses[nic.net_id]
                vins.forwards = [rule for rule in vins.forwards if rule.local_ip != nic.ip]

    # Quotas

    def usage(self, owner: Owner) -> dict[str, int]:
        vms = {vm.id: vm for vm in self.computes.values() if vm.live and owner.id in (vm.account_id, vm.rg_id)}
        disks = [d for d in self.disks.values() if d.live and (d.account_id == owner.id or d.compute_id in vms)]
        return {
            "CU_C": sum(vm.cpu for vm in vms.values()),
            "CU_M": sum(vm.ram for vm in vms.values()),
            "CU_D": sum(disk.size for disk in disks),
            "CU_I": sum(nic.net_type == "EXTNET" for vm in vms.values() for nic in vm.interfaces),
        }

    def check_quota(self, account_id: int = 0, rg_id: int = 0, **more: int) -> None:
        units = {"CU_C": "CPU", "CU_M": "RAM", "CU_D": "disk", "CU_I": "public IP"}
        for label, owner in (("resource group", self.groups.get(rg_id)), ("account", self.accounts.get(account_id))):
            if owner is None or not owner.limits:
                continue
            used = self.usage(owner)
            for unit, amount in more.items():
                limit = owner.limits.get(unit, -1)
                figures = f"{used[unit]} in use, {amount} requested, limit {limit:g}"
                fits = amount <= 0 or limit < 0 or used[unit] + amount <= limit
                require(fits, f"{units[unit]} quota of {label} {owner.name} exceeded: {figures}", "quota")
