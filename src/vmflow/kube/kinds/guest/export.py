"""What the exports and the status lines of VMs and replica sets have in common."""

from collections import defaultdict
from collections.abc import Iterable

from vmflow.core.listing import Search
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.diff.merge import by_name
from vmflow.kube.export import Exporter
from vmflow.kube.kinds.guest.manifest import SCALARS
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.guest.short_form import POD_INTERFACE, root_disk, topology
from vmflow.kube.kinds.guest.status import addresses_of
from vmflow.kube.listing import listed
from vmflow.kube.objects import VMIS, Object, dig, has_ended, owner_uid, put

GUEST = "spec.template.spec"

_DEFAULTS = {
    f"{GUEST}.architecture": "amd64",
    f"{GUEST}.domain.machine.type": "q35",
    f"{GUEST}.domain.resources": {},
    f"{GUEST}.domain.firmware": {},
    f"{GUEST}.domain.devices": {},
    "spec.template.metadata": {},
}


async def guests_by_owner(cluster: Cluster, search: Search) -> dict[str | None, list[Object]]:
    """A search for marks makes no request for them: it is about what there is, and not about addresses."""
    guests = defaultdict(list)
    at_hand = (guest for scope in search.scopes or () for guest in cluster.store(VMIS, scope.name).objects.values())
    for guest in at_hand if search.only_marked else await listed(cluster, VMIS, search):
        guests[owner_uid(guest)].append(guest)
    return guests


def addresses_among(guests: Iterable[Object]) -> list[str]:
    return [address for guest in guests if not has_ended(guest) for address in addresses_of(guest)]


def guest_exporter(owner: Object) -> Exporter:
    exporter = Exporter(owner, GUEST_RULES, _DEFAULTS)
    _extract_size(exporter)
    exporter.extract({option: f"{GUEST}.{path}" for option, path in SCALARS.items()})
    _extract_pairs(exporter, "disks", "volumes", "volume")
    _extract_pairs(exporter, "interfaces", "networks", "network")
    return exporter


def _extract_size(exporter: Exporter) -> None:
    cpu = dig(exporter.rest, f"{GUEST}.domain.cpu", {})
    if topology(cpu.get("sockets", -1)).items() <= cpu.items():
        exporter.options["cpu"], *_ = [exporter.take(f"{GUEST}.domain.cpu.{key}") for key in topology(1)]


def with_guest_memory(exporter: Exporter) -> None:
    """Beside `image` or `cpu`, the option `memory` stands for `memory.guest`, and a request has no option."""
    options = exporter.options
    if not (options.get("image") or options.get("cpu")):
        return
    if options["memory"]:
        put(exporter.rest, f"{GUEST}.{SCALARS['memory']}", options.pop("memory"))
    else:
        options["memory"] = exporter.take(f"{GUEST}.domain.memory.guest")


def take_root(exporter: Exporter, volume: Object) -> bool:
    """Take out the disk and the interface, if they are just what `image` would give."""
    options = exporter.options
    if (options.get("disks") or [])[:1] != [root_disk(volume)] or not options.get("interfaces"):
        return False
    options["disks"] = options["disks"][1:] or None
    options["interfaces"] = None if options["interfaces"] == [POD_INTERFACE] else options["interfaces"]
    return True


def _extract_pairs(exporter: Exporter, option: str, backings: str, key: str) -> None:
    """A device and what backs it are one item. If KubeVirt is left to add a device, both lists stay as they are."""
    paths = f"{GUEST}.domain.devices.{option}", f"{GUEST}.{backings}"
    devices, backing = (by_name(dig(exporter.rest, path, [])) for path in paths)
    if devices and backing is not None and backing.keys() <= devices.keys():
        for path in paths:
            exporter.take(path)
        exporter.options[option] = [
            {"name": name, **device}
            | ({key: {k: v for k, v in backing[name].items() if k != "name"}} if name in backing else {})
            for name, device in devices.items()
        ]
