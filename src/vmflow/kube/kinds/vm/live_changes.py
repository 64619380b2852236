"""Which edits a running guest can take, and whether it has taken them. No I/O."""

import math
from collections.abc import Collection, Container
from fractions import Fraction
from typing import NamedTuple

from vmflow.core.waiting import READY, Verdict, fault, waiting
from vmflow.kube.abilities import Abilities
from vmflow.kube.diff.merge import by_name, differences, overlaid
from vmflow.kube.diff.quantity import MEBIBYTE, amount
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.objects import Object, condition, dig, explain, holds

_GUEST = "spec.template.spec"
_SOCKETS, _MEMORY = "domain.cpu.sockets", "domain.memory.guest"
_PLACEMENT = ("nodeSelector", "affinity", "tolerations")
_CLAIM_NAMES = ("dataVolume.name", "persistentVolumeClaim.claimName")


class Size(NamedTuple):
    """None is whatever the guest has."""

    cpus: int | None
    memory: Fraction | None


def size_of_new_type(old: Object | None, new: Object | None) -> Size | None:
    """What another instance type means for a guest. None if one is unknown, or if they differ in more than size."""
    if old is None or new is None:
        return None
    sizeless = {"cpu": {"guest": None}, "memory": {"guest": None}}
    is_alike = overlaid(old["spec"], sizeless) == overlaid(new["spec"], sizeless)
    return Size(dig(new, "spec.cpu.guest"), amount(dig(new, "spec.memory.guest"))) if is_alike else None


def edits_of_guest(vm: Object, desired: Object) -> list[str]:
    """The fields of what a guest is started from that differ."""
    before, after = (
        {**dig(each, _GUEST, {}), **{key: dig(each, f"spec.{key}") for key in ("instancetype", "preference")}}
        for each in (vm, desired)
    )
    whole = {path: path for path in (_SOCKETS, _MEMORY, "domain.devices.disks", *_PLACEMENT)}
    return [each.field for each in differences(before, after, whole, GUEST_RULES)]


def takes_restart(vm: Object, desired: Object, vmi: Object, new_type: Size | None, abilities: Abilities) -> bool:
    """Foresees KubeVirt's answer."""
    # KubeVirt overlooks the sockets only where the template had a `cpu` to begin with.
    live = [*_PLACEMENT, *([_SOCKETS] if dig(vm, f"{_GUEST}.domain.cpu") is not None else []), _MEMORY]
    live = [*live, *(["instancetype"] if new_type else [])] if abilities.changes_live else []
    live += _pluggable_fields(vm, desired) if abilities.plugs_disks else []
    edits = edits_of_guest(vm, desired)
    if edits and holds(vm, "RestartRequired"):  # Whyever it was set, KubeVirt then follows no edit.
        return True
    if any(not field.startswith(tuple(live)) for field in edits):
        return True
    resizes = new_type or _SOCKETS in edits or _MEMORY in edits
    is_taken_out = any(field in edits and not dig(desired, f"{_GUEST}.{field}") for field in (_SOCKETS, _MEMORY))
    return bool(resizes) and (is_taken_out or not _can_grow_to(new_type or _size_in(desired, vmi), vmi))


def _pluggable_fields(vm: Object, desired: Object) -> list[str]:
    """A medium can be ejected, but its drive cannot be taken out."""
    before, after = _volumes(dig(vm, _GUEST)), _volumes(dig(desired, _GUEST))
    drives = [by_name(dig(each, f"{_GUEST}.domain.devices.disks")) or {} for each in (vm, desired)]
    fields = []
    for name in before.keys() | after.keys():
        if all(_is_hotpluggable(each[name]) for each in (before, after) if name in each):
            loses_drive = "cdrom" in drives[0].get(name, {}) and name not in drives[1]
            fields += [f"volumes[{name}]", *([] if loses_drive else [f"domain.devices.disks[{name}]"])]
    return fields


def _can_grow_to(size: Size, vmi: Object) -> bool:
    has, cpu = _size_now(vmi), dig(vmi, "spec.domain.cpu", {})
    most_cpus = _cpus({**cpu, "sockets": cpu.get("maxSockets") or cpu.get("sockets")})
    least_memory = amount(dig(vmi, "status.memory.guestAtBoot")) or has.memory or 0
    most_memory = amount(dig(vmi, "spec.domain.memory.maxGuest")) or 0
    fits_cpus = size.cpus is None or (has.cpus or 0) <= size.cpus <= most_cpus
    fits_memory = size.memory is None or size.memory == has.memory or least_memory <= size.memory <= most_memory
    return fits_cpus and fits_memory and not (_shortfall(size, has) and why_it_cannot_migrate(vmi))


def pending_size(vm: Object, vmi: Object, new_type: Size | None) -> str | None:
    """What the guest still lacks of the CPUs and the memory that it is to have."""
    handed_over = Size(_cpus(dig(vmi, "spec.domain.cpu", {})), amount(dig(vmi, f"spec.{_MEMORY}")))
    wanted = new_type or (_size_in(vm, vmi) if _was_edited(vm) else handed_over)
    has = _size_now(vmi)
    is_changing = holds(vmi, "HotVCPUChange") or holds(vmi, "HotMemoryChange")
    return _shortfall(wanted, has) or _shortfall(handed_over, has) or ("is being resized" if is_changing else None)


def why_only_a_restart(vm: Object, vmi: Object, new_type: Size | None) -> str | None:
    """Where KubeVirt does not say so, or does not say so yet."""
    if (pending := pending_size(vm, vmi, new_type)) and (stuck := why_it_cannot_migrate(vmi)):
        return f"it {pending}, and cannot migrate to get that ({stuck})"
    if not _was_edited(vm) or dig(vm, "spec.updateVolumesStrategy") == "Migration":
        return None
    mounted = _volumes(vmi.get("spec"))
    for name, volume in _volumes(dig(vm, _GUEST)).items():
        can_be_plugged = _is_hotpluggable(volume) and (name not in mounted or _is_hotpluggable(mounted[name]))
        if not can_be_plugged and (disk := _disk_of(volume)) and disk != _disk_of(mounted.get(name)):
            return f"it does not have the disk {disk}"
    return None


def why_not_plugged(vm: Object, vmi: Object, unplugged: Collection[str]) -> str | None:
    """Where KubeVirt plugs no disk from a template."""
    wanted, mounted = _volumes(dig(vm, _GUEST)), _volumes(vmi.get("spec"))
    for name in (*wanted, *unplugged):
        is_pluggable = _is_hotpluggable(wanted.get(name) or mounted.get(name))
        if is_pluggable and _disk_of(wanted.get(name)) != _disk_of(mounted.get(name)):
            return f"this cluster does not hot-plug the volume {name} from a template"
    return None


def comes_with_every_guest(vm: Object) -> bool:
    """Of `RestartRequired`. KubeVirt sets it on a new guest whose CPU has no topology, so no restart clears it."""
    is_unedited = dig(vm, "status.observedGeneration") == dig(vm, "metadata.generation", 0)
    # An edit of these two is not one of the template, and the observed generation catches up with it.
    is_sized_elsewhere = dig(vm, "spec.instancetype") or (
        dig(vm, "spec.preference") and "socket" not in condition(vm, "RestartRequired").get("message", "")
    )
    return is_unedited and not is_sized_elsewhere


def size_verdict(vm: Object, vmi: Object, new_type: Size | None) -> Verdict:
    """KubeVirt resizes a guest by migrating it, and only where the cluster is set up to."""
    if pending := pending_size(vm, vmi, new_type):
        state = dig(vmi, "status.migrationState", {})
        has_ref = len(dig(vmi, "status.activePods", {})) > 1
        if has_ref or (state and not (state.get("completed") or state.get("failed"))):
            return waiting(f"its guest {pending}; it is migrating to get that")
        failure = (
            f"the last one failed: {state.get('failureReason') or 'no reason given'}" if state.get("failed") else ""
        )
        why = f"that takes a live migration, and {failure or 'none has begun'}"
        return fault(f"its guest {pending}; {why}; allow_restart restarts it instead")
    at_boot, current, requested = (
        amount(dig(vmi, f"status.memory.guest{key}")) for key in ("AtBoot", "Current", "Requested")
    )
    if at_boot and current and requested and max(at_boot, current) < requested:
        return fault(
            f"its guest has taken up only {_mebibytes(current)} of the {_mebibytes(requested)} that it was given"
        )
    return READY


def volumes_verdict(vm: Object, vmi: Object, unplugged: Container[str], *, awaits_restart: bool) -> Verdict:
    """Ready once each hotpluggable volume is `Ready` in the guest, and those that were `unplugged` have left it."""
    wanted, mounted = _volumes(dig(vm, _GUEST)), _volumes(vmi.get("spec"))
    entries = by_name(dig(vmi, "status.volumeStatus")) or {}
    for name in {**wanted, **mounted, **entries}:
        entry, volume = entries.get(name, {}), wanted.get(name)
        progress = ": ".join(filter(None, [entry.get("phase"), explain(entry)]))
        if "hotplugVolume" in entry and name not in mounted:
            return waiting(f"volume {name} is still being unplugged: {progress}")
        if name in mounted and not _is_hotpluggable(mounted[name]):
            continue
        is_asked_for = _is_hotpluggable(volume) or (volume is None and name in unplugged)
        if is_asked_for and _disk_of(volume) != _disk_of(mounted.get(name)) and not awaits_restart:
            return fault(f"KubeVirt has not passed the change of volume {name} on to the guest")
        if _is_hotpluggable(volume) and name in mounted and entry.get("phase") != "Ready":
            state = fault if entry.get("reason", "").startswith(("Failed", "Err")) else waiting
            return state(f"volume {name} is not in the guest yet" + (f": {progress}" if progress else ""))
    return READY


def unplugged_by(vm: Object | None, desired: Object | None) -> frozenset[str]:
    return frozenset(_volumes(dig(vm, _GUEST)).keys() - _volumes(dig(desired, _GUEST)).keys())


def _was_edited(vm: Object) -> bool:
    """Since its guest started. Otherwise the guest may differ from the template only by a webhook's doing."""
    return bool(dig(vm, "status.observedGeneration", math.inf) < dig(vm, "metadata.generation", 0))


def why_it_cannot_migrate(vmi: Object) -> str | None:
    entry = condition(vmi, "LiveMigratable")
    return (explain(entry) or "no reason given") if entry.get("status") == "False" else None


def _size_in(vm: Object, vmi: Object) -> Size:
    sockets = dig(vm, f"{_GUEST}.{_SOCKETS}")
    cpus = _cpus({**dig(vmi, "spec.domain.cpu", {}), "sockets": sockets}) if sockets else None
    return Size(cpus, amount(dig(vm, f"{_GUEST}.{_MEMORY}")))


def _size_now(vmi: Object) -> Size:
    topology = dig(vmi, "status.currentCPUTopology") or dig(vmi, "spec.domain.cpu", {})
    return Size(_cpus(topology), amount(dig(vmi, "status.memory.guestRequested") or dig(vmi, f"spec.{_MEMORY}")))


def _shortfall(wanted: Size, has: Size) -> str | None:
    if wanted.cpus and wanted.cpus != has.cpus:
        return f"has {has.cpus} of its {wanted.cpus} CPUs"
    if wanted.memory and has.memory and wanted.memory != has.memory:
        return f"has {_mebibytes(has.memory)} of its {_mebibytes(wanted.memory)} of memory"
    return None


def _cpus(topology: Object) -> int:
    return math.prod(topology.get(level) or 1 for level in ("sockets", "cores", "threads"))


def _mebibytes(size: Fraction) -> str:
    return f"{round(size / MEBIBYTE)} MiB"


def _volumes(guest: Object | None) -> dict[str, Object]:
    return by_name(dig(guest, "volumes")) or {}


def _is_hotpluggable(volume: Object | None) -> bool:
    return any(dig(volume, f"{source}.hotpluggable") for source in ("dataVolume", "persistentVolumeClaim"))


def _disk_of(volume: Object | None) -> str | None:
    return next(filter(None, (dig(volume, path) for path in _CLAIM_NAMES)), None)
