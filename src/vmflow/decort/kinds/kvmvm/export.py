"""A live VM as options, from the lists that all VMs share. So it leaves out port forwards, which take a call each."""

from typing import Any

from vmflow.core.listing import Link, Search
from vmflow.core.marks import HOST_KEY, OFFICE_HOURS_MARK, RESTORED, RESTORING, ROLLBACK_SENT
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.records import Compute, Interface
from vmflow.decort.kinds.kvmvm.plan import DEFAULT_DESCRIPTION, STOPPED, read_mark
from vmflow.decort.listing import coverage
from vmflow.decort.spec import by_id

_OUR_TAGS = (OFFICE_HOURS_MARK, RESTORING, ROLLBACK_SENT, RESTORED, HOST_KEY)


async def vm_options(cloud: Cloud, vm: Compute) -> dict[str, Any]:
    images, disks = await cloud.images(vm.account_id), {disk.id: disk for disk in await cloud.disks(vm.account_id)}
    name = next((image.name for image in images if image.id == vm.image_id), None)
    is_unique = sum(image.name == name for image in images) == 1
    attached = [disks[each.id] for each in vm.disks if each.id in disks]
    description, owed = read_mark(vm)
    is_off_for_good = vm.tech_status == STOPPED and OFFICE_HOURS_MARK not in vm.tags and not owed
    options = {
        "name": vm.name,
        **(await coverage(cloud, Search(None))).group_options(vm.rg_id),
        "state": "poweredoff" if is_off_for_good else None,
        "cpu": vm.cpus,
        "ram": vm.ram,
        **({"image_name": name} if is_unique else {"image_id": vm.image_id}),
        "boot_disk": vm.bootdisk_size,
        "networks": [_network(each) for each in vm.interfaces if each.net_type in ("VINS", "EXTNET")],
        "data_disks": [Link(by_id("decort_disk", each.id), "id", each.id) for each in attached if each.type == "D"],
        "tags": {key: value for key, value in vm.tags.items() if not key.startswith(_OUR_TAGS)},
        "annotation": None if description == DEFAULT_DESCRIPTION else description.strip(),
        "affinity_label": vm.affinity_label,
        "aff_rule": [rule.model_dump() for rule in vm.affinity_rules],
        "aaff_rule": [rule.model_dump() for rule in vm.anti_affinity_rules],
    }
    return {option: value for option, value in options.items() if value}


def _network(interface: Interface) -> dict[str, Any]:
    link = Link(by_id("decort_vins", interface.net_id), "id", interface.net_id)
    return {"type": interface.net_type, "id": link if interface.net_type == "VINS" else interface.net_id}
