"""What a running guest reports of its CPUs, its memory and its volumes. A change of size takes a migration."""

from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.helper_pods import ensure_launcher, ensure_pod
from vmflow.sandbox.standins.objects import (
    Json,
    claim_names,
    condition,
    dig,
    is_hotpluggable,
    key_of,
    phase_of,
    timestamp,
    uid_of,
    without_empty,
)
from vmflow.sandbox.standins.settings import Settings


def size_status(controller: Controller, vmi: Json, settings: Settings) -> tuple[Json, list[Json]]:
    """The fields and the conditions."""
    domain, status = vmi["spec"]["domain"], vmi.get("status", {})
    topology = {name: domain["cpu"][name] for name in ("sockets", "cores", "threads") if name in domain["cpu"]}
    guest = dig(domain, "memory", "guest")
    at_boot = dict.fromkeys(("guestAtBoot", "guestCurrent", "guestRequested"), guest) if guest else {}
    fields = {"currentCPUTopology": status.get("currentCPUTopology", topology), "memory": status.get("memory", at_boot)}
    changes = {
        "HotVCPUChange": fields["currentCPUTopology"] != topology,
        "HotMemoryChange": fields["memory"].get("guestRequested") != guest,
    }
    migratable = _migratable(controller, vmi)
    if any(changes.values()) and migratable["status"] == "True" and settings.migrates_for_changes:
        what = f"migration to {topology} and {guest}"
        fields["migrationState"] = {"startTimestamp": controller.notes(vmi).setdefault(what, timestamp())}
        if controller.waited(vmi, what, settings.migration_seconds) and not settings.hold_migration:
            fields["migrationState"] |= {"completed": True, "endTimestamp": timestamp()}
            fields["currentCPUTopology"] = topology
            fields["memory"] = at_boot and {**fields["memory"], "guestCurrent": guest, "guestRequested": guest}
            changes = {}
    return fields, [migratable, *(condition(kind, True) for kind, is_pending in changes.items() if is_pending)]


def _migratable(controller: Controller, vmi: Json) -> Json:
    claims = (controller.cluster.claims.get(key_of(vmi)[0], name) for name in claim_names(vmi["spec"]))
    if all("ReadWriteMany" in claim["spec"]["accessModes"] for claim in claims if claim):
        return condition("LiveMigratable", True)
    return condition("LiveMigratable", False, "DisksNotLiveMigratable", "cannot migrate VMI: PVC is not shared")


async def volume_statuses(controller: Controller, vmi: Json, settings: Settings) -> list[Json]:
    before = {entry["name"]: entry for entry in dig(vmi, "status", "volumeStatus") or []}
    entries = []
    for volume in vmi["spec"].get("volumes", []):
        entry = before.pop(volume["name"], {"name": volume["name"], "target": ""})
        if is_hotpluggable(volume) and entry.get("phase") != "Ready":
            progress = await _attach(controller, vmi, volume, settings)
            entry = {"name": volume["name"], "target": "", "hotplugVolume": {}, **progress}
        entries.append(entry)
    for name, entry in before.items():
        controller.notes(vmi).pop(f"since plugging {name}", None)
        if settings.hold_hotplug or not controller.waited(vmi, f"unplugging {name}", settings.hotplug_seconds):
            entries.append({**entry, "phase": "Detaching", "reason": "SuccessfulDelete"})
    return sorted(entries, key=lambda entry: entry["name"])


async def _attach(controller: Controller, vmi: Json, volume: Json, settings: Settings) -> Json:
    cluster, (name,) = controller.cluster, claim_names({"volumes": [volume]})
    claim, data_volume = (store.get(key_of(vmi)[0], name) for store in (cluster.claims, cluster.data_volumes))
    if claim is None:
        return {"phase": "Pending", "reason": "FailedPvcNotFound", "message": "Unable to determine PVC name"}
    claim = await cluster.consume(claim)
    if phase_of(claim) != "Bound" or (data_volume and phase_of(data_volume) != "Succeeded"):
        return {"phase": phase_of(claim), "reason": "PVCNotReady", "message": f"PVC is in phase {phase_of(claim)}"}
    pod = f"hp-volume-{uid_of(claim)[:5]}"
    if settings.attach_error and (launcher := await ensure_launcher(cluster, vmi)):
        await ensure_pod(cluster, launcher, pod, [{"persistentVolumeClaim": {"claimName": name}}])
    is_held = settings.hold_hotplug or settings.attach_error
    is_ready = controller.waited(vmi, f"plugging {volume['name']}", settings.hotplug_seconds) and not is_held
    return without_empty(
        {
            "hotplugVolume": {"attachPodName": pod},
            "phase": "Ready" if is_ready else "AttachedToNode",
            "reason": "VolumeReady" if is_ready else "SuccessfulCreate",
            "message": f"Created hotplug attachment pod {pod}, for volume {volume['name']}",
            "target": "sdb" * is_ready,
        }
    )
