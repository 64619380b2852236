"""The JSON records of the API, which differ between `list` and `get` and between versions.

Keys that start with an underscore are there for list filters, and are never sent.
"""

from ipaddress import IPv4Network
from typing import Any

from vmflow.sandbox.decort.model import (
    GID,
    USER,
    Account,
    Compute,
    Disk,
    Extnet,
    Forward,
    Group,
    Image,
    Interface,
    Owner,
    Resource,
    Segment,
    Vins,
)
from vmflow.sandbox.decort.state import State

Record = dict[str, Any]

ACCESS = {"userGroupId": USER, "right": "ARCXDU", "type": "U", "status": "CONFIRMED", "guid": "", "explicit": True}
RESOURCE_TYPES = ["compute", "vins", "k8s", "lb", "flipgroup"]
DNS = ["192.0.2.53"]


def identity(item: Resource) -> Record:
    return {"id": item.id, "name": item.name, "status": item.status}


def _times(item: Resource) -> Record:
    return {"createdTime": item.created, "updatedTime": item.created, "deletedTime": item.deleted}


def _audit(item: Resource) -> Record:
    return _times(item) | {"createdBy": USER, "updatedBy": "", "deletedBy": USER if item.deleted else ""}


def _account_of(state: State, item: Compute | Disk | Group | Vins) -> Record:
    return {"accountId": item.account_id, "accountName": state.accounts[item.account_id].name}


def _place(state: State, item: Compute | Vins) -> Record:
    return _account_of(state, item) | {"rgId": item.rg_id, "rgName": state.groups[item.rg_id].name}


def _limits(state: State, owner: Owner) -> Record:
    units = ["CU_C", "CU_M", "CU_D", "CU_I", "CU_NP", "gpu_units", *([] if state.version == "3.8.6" else ["CU_DM"])]
    return {unit: float(owner.limits.get(unit, -1)) for unit in units}


def _resources(state: State, owner: Owner) -> Record:
    used = dict(zip(("cpu", "ram", "disksize", "extips"), state.usage(owner).values(), strict=True))
    return {"Current": used, "Reserved": used}


def _members(state: State, owner: Owner) -> tuple[list[Compute], list[int]]:
    vms = [vm for vm in state.listed(state.computes.values(), True) if owner.id in (vm.account_id, vm.rg_id)]
    vinses = [vins.id for vins in state.listed(state.vinses.values()) if owner.id in (vins.account_id, vins.rg_id)]
    return [vm for vm in vms if vm.status != "DESTROYED"], vinses


def _power_counts(vms: list[Compute]) -> Record:
    return {power.lower(): sum(vm.live and vm.tech_status == power for vm in vms) for power in ("STARTED", "STOPPED")}


def listed_account(item: Account) -> Record:
    return identity(item) | _times(item) | {"acl": [ACCESS], "_acl": USER}


def account(state: State, item: Account) -> Record:
    vms, vinses = _members(state, item)
    return {
        **listed_account(item),
        "resourceLimits": _limits(state, item),
        "computes": _power_counts(vms),
        "vins": vinses,
        "vinses": len(vinses),
        "resourceTypes": RESOURCE_TYPES,
        "company": "",
        "displayname": item.name,
        "DCLocation": "",
        **({"Resources": _resources(state, item)} if state.version == "3.8.6" else {}),
    }


def short_group(state: State, item: Group) -> Record:
    vms, vinses = _members(state, item)
    return {
        **identity(item),
        **_audit(item),
        "vinses": len(vinses),
        "Computes": _power_counts(vms),
        "Resources": _resources(state, item),
        "_vins": vinses,
        "_vms": [vm.id for vm in vms],
    }


def listed_group(state: State, item: Group) -> Record:
    vms, vinses = _members(state, item)
    return {
        **identity(item),
        **_account_of(state, item),
        **_audit(item),
        "gid": GID,
        "def_net_id": item.def_net_id,
        "def_net_type": item.def_net_type,
        "lockStatus": "UNLOCKED",
        "desc": item.desc,
        "secret": f"group-secret-{item.id}",
        "vms": [vm.id for vm in vms],
        "vins": vinses,
        "resourceLimits": _limits(state, item),
        "resourceTypes": RESOURCE_TYPES,
        "acl": [ACCESS],
    }


def group(state: State, item: Group) -> Record:
    return listed_group(state, item) | ({"Resources": _resources(state, item)} if state.version == "3.8.6" else {})


def _driver(architecture: str) -> str:
    return "KVM_X86" if architecture == "X86_64" else "KVM_PPC"


def _image(item: Image) -> Record:
    return identity(item) | {
        "size": item.size,
        "accountId": item.account_id,
        "sepId": 1,
        "linkTo": 0,
        "architecture": item.architecture,
        "type": "linux",
        "bootType": "bios",
        "pool": "vmstor",
        "desc": item.desc,
        "username": "",
        "bootable": True,
        "hotResize": item.hot_resize,
        "drivers": [_driver(item.architecture)],
    }


def listed_image(item: Image) -> Record:
    return _image(item) | {"cdrom": False, "virtual": False, "_public": not item.account_id, "_sepName": "main"}


def image(item: Image) -> Record:
    return _image(item) | {
        "enabled": True,
        "password": f"image-secret-{item.id}",
        "techStatus": "ALLOCATED",
        "version": "",
        "gid": GID,
        "sharedWith": [],
        "presentTo": [GID],
        "history": [],
    }


def _disk(item: Disk) -> Record:
    return identity(item) | {
        "sizeMax": item.size,
        "sizeUsed": 0.0,
        "accountId": item.account_id,
        "gid": GID,
        "sepId": item.sep_id,
        "imageId": item.image_id,
        "parentId": 0,
        "order": 0,
        "pciSlot": -1,
        "vmid": 0,
        "createdTime": item.created,
        "deletedTime": item.deleted,
        "desc": item.desc,
        "type": item.type,
        "techStatus": "ALLOCATED",
        "pool": item.pool,
        "role": "",
        "resId": f"volume-{item.id}",
        "shareable": False,
        "presentTo": [GID],
        "iotune": {"total_iops_sec": 2000},
        "acl": {},
        "snapshots": [],
    }


def disk(state: State, item: Disk) -> Record:
    holders = {str(item.compute_id): state.computes[item.compute_id].name} if item.compute_id else {}
    extra = {"computes": holders, "sepType": "DES", "devicename": "", "resName": f"volume-{item.id}"}
    return _disk(item) | _account_of(state, item) | extra


def listed_disk(state: State, item: Disk) -> Record:
    return disk(state, item) | {"machineId": 0, "machineName": ""}


def _attached_disk(item: Disk, slot: int) -> Record:
    access = {"diskPath": "", "iqn": "", "login": "storage", "passwd": f"disk-secret-{item.id}"}
    return _disk(item) | access | {"bootPartition": 0, "guid": item.id, "pciSlot": slot}


def _link_id(segment: Segment) -> int:
    """The VXLAN or VLAN number, which is never the segment's own id."""
    return segment.id + 307


def interface(state: State, vm: Compute, nic: Interface) -> Record:
    segment = state.segment(nic.net_type, nic.net_id)
    network, position = IPv4Network(segment.cidr), vm.interfaces.index(nic)
    return {
        "netType": nic.net_type,
        "netId": nic.net_id,
        "connType": "VXLAN" if nic.net_type == "VINS" else "VLAN",
        "connId": _link_id(segment),
        "ipAddress": nic.ip,
        "netMask": network.prefixlen,
        "defGw": str(network[1]),
        "mac": nic.mac,
        "name": f"vm-{vm.id}-{position}",
        "target": "",
        "type": "bridge",
        "guid": "",
        "pciSlot": 3 + position,
        "flipgroupId": 0,
        "enabled": True,
        "listenSsh": False,
        "vnfs": [],
        "qos": {"eRate": 0, "inRate": 0, "inBurst": 0, "guid": ""},
    }


def _compute_core(state: State, vm: Compute) -> Record:
    return {
        **identity(vm),
        **_place(state, vm),
        **_audit(vm),
        "cpus": vm.cpu,
        "ram": vm.ram,
        "techStatus": vm.tech_status,
        "affinityLabel": vm.affinity_label,
        "affinityRules": [{"guid": "", **rule} for rule in vm.affinity_rules],
        "antiAffinityRules": [{"guid": "", **rule} for rule in vm.anti_affinity_rules],
        "affinityWeight": 0,
        "registered": False,
        "userManaged": True,
    }


def _compute_details(state: State, vm: Compute, disks: list[Disk]) -> Record:
    return {
        "arch": vm.arch,
        "driver": _driver(vm.arch),
        "desc": vm.desc,
        "lockStatus": "UNLOCKED",
        "referenceId": f"vm-{vm.id}",
        "resName": f"vm-{vm.id}",
        "managerType": "",
        "imageId": vm.image_id,
        "bootdiskSize": next((item.size for item in disks if item.type == "B"), 0),
        "gid": GID,
        "guid": vm.id,
        **dict.fromkeys(("virtualImageId", "managerId", "cloneReference", "statelessSepId"), 0),
        "tags": vm.tags,
        "interfaces": [interface(state, vm, nic) for nic in vm.interfaces],
        "snapSets": snapshots(vm),
        "bootOrder": ["hd", "cdrom"],
        "pinned": False,
        "customFields": {},
        "clones": [],
        "vgpus": [],
    }


def short_compute(state: State, vm: Compute) -> Record:
    external = [nic.net_id for nic in vm.interfaces if nic.net_type == "EXTNET"]
    return _compute_core(state, vm) | {
        "totalDisksSize": sum(item.size for item in state.disks_of(vm)),
        "vinsConnected": len(vm.interfaces) - len(external),
        "_ips": [nic.ip for nic in vm.interfaces],
        "_extNetIds": external,
        "_extNetNames": [state.extnets[net_id].name for net_id in external],
    }


def listed_compute(state: State, vm: Compute) -> Record:
    disks = state.disks_of(vm)
    slots = [{"id": item.id, "pciSlot": slot} for slot, item in enumerate(disks, 12)]
    return short_compute(state, vm) | _compute_details(state, vm, disks) | {"disks": slots, "acl": []}


def _natable(state: State, vm: Compute) -> Record:
    keys = ("natableVinsId", "natableVinsIp", "natableVinsName", "natableVinsNetwork", "natableVinsNetworkName")
    if (gateway := state.gateway_of(vm)) is None:
        return dict(zip(keys, (0, "", "", "", ""), strict=True))
    item, nic = gateway
    address = nic.ip if state.guesses.natable_vins_ip == "vm" else item.ext_ip
    return dict(zip(keys, (item.id, address, item.name, _vins_network(state, item), item.name), strict=True))


def compute(state: State, vm: Compute) -> Record:
    disks = state.disks_of(vm)
    return {
        **_compute_core(state, vm),
        **_compute_details(state, vm, disks),
        **_natable(state, vm),
        "disks": [_attached_disk(item, slot) for slot, item in enumerate(disks, 12)],
        "osUsers": [{"guid": "", "login": "user", "password": vm.password, "pubkey": ""}] if vm.password else [],
        "userdata": vm.userdata or {},
        "imageName": state.images[vm.image_id].name,
        "virtualImageName": "",
        "ACL": {"accountAcl": [ACCESS | {"explicit": "true"}], "computeAcl": [], "rgAcl": [ACCESS]},
    }


def forward(rule: Forward) -> Record:
    return {
        "id": rule.id,
        "publicPortStart": rule.start,
        "publicPortEnd": rule.end,
        "localPort": rule.local_port,
        "vmId": rule.vm_id,
        "protocol": rule.protocol,
        "localIp": rule.local_ip,
    }


def nat_rules(state: State, item: Vins) -> list[Record]:
    return [forward(rule) | {"vmName": state.computes[rule.vm_id].name} for rule in item.forwards]


def _vins_network(state: State, item: Vins) -> str:
    return item.cidr if state.guesses.vins_network_has_prefix else item.cidr.partition("/")[0]


def _vins(state: State, item: Vins) -> Record:
    return identity(item) | _place(state, item) | {"vxlanId": _link_id(item), "network": _vins_network(state, item)}


def short_vins(state: State, item: Vins) -> Record:
    return _vins(state, item) | _audit(item) | {"externalIP": item.ext_ip}


def _reservations(state: State, segment: Segment) -> list[Record]:
    macs = {nic.ip: nic.mac for vm in state.connected(segment) for nic in vm.interfaces if nic.net_id == segment.id}
    return [
        {"ip": ip, "mac": macs.get(ip, ""), "type": "DHCP", "clientType": "compute" if vm_id else "vins", "vmId": vm_id}
        for ip, vm_id in state.taken(segment).items()
    ]


def vins(state: State, item: Vins) -> Record:
    network = IPv4Network(item.cidr)
    dhcp = {
        "network": str(network[0]),
        "netmask": network.prefixlen,
        "ip_start": str(network[2]),
        "ip_end": str(network[-2]),
        "default_gw": str(network[1]),
        "dns": DNS,
        "reservations": _reservations(state, item),
    }
    configs: dict[str, Record] = {"DHCP": dhcp, "NAT": {"rules": nat_rules(state, item)}}
    if item.ext_ip:
        outside = IPv4Network(state.extnets[item.ext_net_id].cidr)
        uplink = {"ext_netmask": outside.prefixlen, "default_gw": str(outside[1])}
        configs["GW"] = {"ext_net_id": item.ext_net_id, "ext_net_ip": item.ext_ip, **uplink}
    return {
        **_vins(state, item),
        **({} if state.version == "3.8.6" else _audit(item)),
        "netMask": network.prefixlen,
        "gid": GID,
        "defaultGW": str(network[1]),
        "desc": item.desc,
        "lockStatus": "UNLOCKED",
        "computes": [{"id": vm.id, "name": vm.name} for vm in state.connected(item)],
        "VNFDev": {"name": f"vnf-{item.id}"},
        "vnfs": {name: {"status": "ENABLED", "config": config} for name, config in configs.items()},
    }


def short_extnet(item: Extnet) -> Record:
    return identity(item) | {"ipcidr": item.cidr, "_vlanId": _link_id(item), "_vnfDevId": item.id}


def extnet(state: State, item: Extnet) -> Record:
    network, reservations = IPv4Network(item.cidr), _reservations(state, item)
    return short_extnet(item) | {
        "network": str(network[0]),
        "gateway": str(network[1]),
        "desc": item.desc,
        "prefix": network.prefixlen,
        "vlanId": _link_id(item),
        "free_ips": network.num_addresses - 2 - len(reservations),
        "gid": GID,
        "default": item.default,
        "dns": DNS,
        "sharedWith": [],
        "reservations": reservations,
        "excluded": [],
    }


def snapshots(vm: Compute) -> list[Record]:
    return [
        {"label": each.label, "guid": each.guid, "timestamp": each.timestamp, "disks": list(each.data)}
        for each in vm.snapshots
    ]
