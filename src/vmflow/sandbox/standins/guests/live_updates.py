"""What the VM controller hands to a running guest, and when it asks for a restart instead."""

import copy

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.objects import Json, condition_of, dig, is_hotpluggable
from vmflow.sandbox.standins.quantities import value_of

_PLACEMENT = ("nodeSelector", "affinity", "tolerations")


def _disks(spec: Json) -> list[Json]:
    return dig(spec, "domain", "devices", "disks") or []


def _hotpluggable(spec: Json) -> dict[str, Json]:
    return {volume["name"]: volume for volume in spec.get("volumes", []) if is_hotpluggable(volume)}


def restart_reason(started_from: Json, wanted: Json, vmi: Json, *, updates_live: bool) -> str:
    is_staged = not updates_live and resized_and_placed(started_from, wanted) != started_from
    if is_staged or _fixed_part(started_from, wanted) != _fixed_part(wanted, started_from):
        return "a non-live-updatable field was changed in the template spec"
    cpu, memory = (vmi["spec"]["domain"].get(section, {}) for section in ("cpu", "memory"))
    sockets, guest = dig(wanted, "domain", "cpu", "sockets"), dig(wanted, "domain", "memory", "guest")
    if sockets and sockets > cpu["maxSockets"]:
        return "CPU sockets updated in template spec to a value higher than what's available"
    # Without a topology, the template's count is taken for 0, and the guest has been given 1.
    lacks_topology = "cpu" in wanted["domain"] and not wanted["domain"]["cpu"].keys() & {"sockets", "cores", "threads"}
    if (sockets and sockets < cpu["sockets"]) or (lacks_topology and updates_live):
        return "Reduction of CPU socket count requires a restart"
    if not guest or not dig(vmi, "status", "memory") or value_of(guest) == value_of(memory["guest"]):
        return ""
    if condition_of(vmi, "LiveMigratable").get("status") != "True":
        return "memory updated in template spec. Memory-hotplug is only available for migratable VMs"
    if "maxGuest" not in memory:
        return "memory updated in template spec. Memory-hotplug is not available for this VM configuration"
    if value_of(guest) < value_of(vmi["status"]["memory"]["guestAtBoot"]):
        return "memory updated in template spec to a value lower than what the VM started with"
    if value_of(guest) > value_of(memory["maxGuest"]):
        return "memory updated in template spec to a value higher than what's available"
    return ""


def _fixed_part(spec: Json, other: Json) -> Json:
    """What a running guest cannot take. A CD-ROM drive counts, unless it comes with a medium that is plugged in."""
    spec, plugged = copy.deepcopy(spec), _hotpluggable(spec)
    domain, others = spec["domain"], {disk["name"] for disk in _disks(other)}
    if "cpu" in domain and "cpu" in other["domain"]:
        domain["cpu"].pop("sockets", None)
    domain.setdefault("memory", {}).pop("guest", None)
    domain["devices"]["disks"] = [
        disk for disk in _disks(spec) if disk["name"] not in plugged or ("cdrom" in disk and disk["name"] in others)
    ]
    spec["volumes"] = [volume for volume in spec.get("volumes", []) if volume["name"] not in plugged]
    return {name: value for name, value in spec.items() if name not in _PLACEMENT}


def resized_and_placed(spec: Json, wanted: Json) -> Json:
    spec = {name: value for name, value in copy.deepcopy(spec).items() if name not in _PLACEMENT}
    for section, field in (("cpu", "sockets"), ("memory", "guest")):
        if value := dig(wanted, "domain", section, field):
            spec["domain"].setdefault(section, {})[field] = value
    return spec | {name: wanted[name] for name in _PLACEMENT if name in wanted}


def with_plugged_volumes(vmi: Json, wanted: Json) -> Json:
    """The guest's spec. A volume that changes leaves first, and comes back once its status has gone too."""
    spec, plugged = copy.deepcopy(vmi["spec"]), _hotpluggable(wanted)
    leaving = {name for name, volume in _hotpluggable(spec).items() if plugged.get(name) != volume}
    known = {each["name"] for each in (*spec.get("volumes", []), *vmi["status"].get("volumeStatus", []))}
    coming = plugged.keys() - known
    if not (leaving or coming):
        return dict(spec)
    drives = {disk["name"]: disk for disk in _disks(wanted)}
    disks = [each for each in _disks(spec) if each["name"] not in leaving or "cdrom" in drives.get(each["name"], {})]
    for name in sorted(coming - {disk["name"] for disk in disks}):
        if dig(drives.get(name), "disk", "bus") == "sata":
            raise ApiError(422, f"hotplugged Disk {name} does not use a scsi or virtio bus")
        disks += [drives[name]] if name in drives else []
    staying = [volume for volume in spec.get("volumes", []) if volume["name"] not in leaving]
    spec["volumes"] = staying + [plugged[name] for name in sorted(coming)]
    spec["domain"]["devices"]["disks"] = disks
    return dict(spec)
