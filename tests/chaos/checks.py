"""The invariants. They read the servers directly, and know the example pipeline by heart: nothing here is vmflow's."""

import copy
import signal

from support.standins import CDI, CLAIMS, SETS, VMIS, VMS

VOLUMES = "datavolumes"
WORKERS = ("worker-billing", "worker-orders", "worker-search")
REPLICAS = 3
LONGEST_CHAIN = 3  # the data disk, the database, the web tier
GRACE = 60
"""Seconds beyond `wait_timeout`, for what comes before a wait begins: retried requests, and Prefect's own retries."""

_BOOKKEEPING = ("resourceVersion", "managedFields", "generation")  # A VMI's status moves its generation.
_TABLES = ("accounts", "groups", "images", "policies", "extnets", "vinses", "disks", "computes")


def look(world):
    """Everything on both platforms, by kind and by name or id."""
    state = world.cloud.state
    with state.lock:
        seen = {(table, key): copy.deepcopy(item) for table in _TABLES for key, item in getattr(state, table).items()}
    for plural in (VMIS, VOLUMES, CLAIMS, SETS, VMS, "secrets"):
        seen |= {(plural, item["metadata"]["name"]): item for item in world.kube.list(plural)}
    return seen


def harm(before, now):
    """What was there before the run, and is gone or different."""
    for key, item in before.items():
        if key not in now:
            yield f"the bystander {_label(key)} was deleted"
        elif _substance(now[key]) != _substance(item):
            yield f"the bystander {_label(key)} was changed"


def shortfalls(before, now, storage_class):
    """Each way in which what was added is not exactly what the file asks for, and ready."""
    added = {key: item for key, item in now.items() if key not in before}
    named = [(CLAIMS, "base-image"), (SETS, "web"), *((kind, name) for kind in (VOLUMES, CLAIMS) for name in WORKERS)]
    found = {key: added.pop(key, None) for key in named}
    guests = _take(added, VMIS, lambda vmi: vmi["metadata"].get("labels", {}).get("app") == "web")
    machines = _take(added, "computes", lambda vm: vm.name == "shop-postgres")
    data_disks = _take(added, "disks", lambda disk: disk.name == "shop-pgdata")
    _take(added, "disks", lambda disk: disk.type == "B" and disk.compute_id in [vm.id for vm in machines])

    problems = [f"{_label(key)} is not in the file" for key in added]
    counts = [(_label(key), int(item is not None), 1) for key, item in found.items()]
    counts += [("shop-postgres", len(machines), 1), ("shop-pgdata", len(data_disks), 1)]
    counts += [("guests of web", len(guests), REPLICAS)]
    if miscounted := [f"{label}: there are {count}, not {due}" for label, count, due in counts if count != due]:
        return problems + miscounted

    facts = [*_disk_facts(found, storage_class), *_database_facts(machines[0], data_disks[0])]
    facts += _web_facts(found[SETS, "web"], guests, machines[0])
    return problems + [f"{label} is {actual!r}, not {due!r}" for label, actual, due in facts if actual != due]


def green_status(storage_class):
    """On `local`, the disks that no VM uses stay pending."""
    return 3 if storage_class == "local" else 0


def misconduct(ended, wait_timeout, *, killed=False, green=0):
    """What is wrong with how a process ended, whatever it achieved."""
    if ended.status not in (green, 1) and not (killed and ended.status == -signal.SIGKILL):
        yield f"it exited with {ended.status}"
    if "Traceback" in ended.stderr + ended.stdout:
        yield "a traceback reached the terminal"
    if ended.seconds >= run_deadline(wait_timeout):
        yield f"it outlived its deadline of {run_deadline(wait_timeout)} s"
    for key, step in ended.steps.items():
        if step["seconds"] > wait_timeout + GRACE:
            yield f"{key} outlived its deadline of {wait_timeout} s, at {step['seconds']} s"
        if "unexpected " in (step["error"] or ""):
            yield f"{key} met a bug: {step['error']}"


def run_deadline(wait_timeout):
    return LONGEST_CHAIN * wait_timeout + GRACE


def _disk_facts(found, storage_class):
    base = found[CLAIMS, "base-image"]
    notes = base["metadata"].get("annotations", {})
    yield "base-image: source", notes.get(f"{CDI}import.endpoint"), "https://images.example/ubuntu-22.04.qcow2"
    yield "base-image: import", notes.get(f"{CDI}pod.phase"), "Succeeded"
    yield "base-image: phase", _at(base, "status.phase"), "Bound"
    yield "base-image: size", _at(base, "spec.resources.requests.storage"), "10Gi"
    yield "base-image: class", _at(base, "spec.storageClassName"), storage_class
    for name in WORKERS:
        volume = found[VOLUMES, name]
        yield f"{name}: source", _at(volume, "spec.source.pvc.name"), "base-image"
        yield f"{name}: size", _at(volume, "spec.storage.resources.requests.storage"), "20Gi"
        yield f"{name}: class", _at(volume, "spec.storage.storageClassName"), storage_class
        # On `local`, a disk that no VM uses is as ready as it can be once it waits for one.
        phase = _at(volume, "status.phase")
        deferred = storage_class == "local" and phase in ("WaitForFirstConsumer", "PendingPopulation")
        yield f"{name}: phase", phase, phase if deferred else "Succeeded"


def _database_facts(vm, disk):
    yield "shop-postgres: state", (vm.status, vm.tech_status), ("ENABLED", "STARTED")
    yield "shop-postgres: boots", vm.boots, 1
    yield "shop-postgres: group, image, CPUs and RAM", (vm.rg_id, vm.image_id, vm.cpu, vm.ram), (31, 55, 2, 4096)
    yield "shop-postgres: networks", [(each.net_type, each.net_id) for each in vm.interfaces], [("VINS", 20)]
    yield "shop-postgres: tags", vm.tags, {"role": "database"}
    yield "shop-postgres: description", vm.desc.partition(" [vmflow-")[0], "Created by vmflow"
    yield "shop-pgdata: account and size", (disk.account_id, disk.size), (7, 200)
    yield "shop-pgdata: attachment", (disk.status, disk.compute_id), ("ASSIGNED", vm.id)


def _web_facts(web, guests, database):
    yield "web: replicas", _at(web, "spec.replicas"), REPLICAS
    address = database.interfaces[0].ip if database.interfaces else None
    for owner, spec in [(web, _at(web, "spec.template.spec")), *((guest, guest["spec"]) for guest in guests)]:
        name = owner["metadata"]["name"]
        volumes = {kind: source for volume in spec["volumes"] for kind, source in volume.items()}
        yield f"{name}: memory", _at(spec, "domain.resources.requests.memory"), "512Mi"
        yield f"{name}: image", _at(volumes, "containerDisk.image"), "registry.example/shop/web:1"
        yield f"{name}: database", (_at(volumes, "cloudInitNoCloud.userData") or "").split()[-1:], [address]
    for guest in guests:
        conditions = {each["type"]: each["status"] for each in _at(guest, "status.conditions") or []}
        state = _at(guest, "status.phase"), conditions.get("Ready"), _at(guest, "metadata.deletionTimestamp")
        yield f"{guest['metadata']['name']}: state", state, ("Running", "True", None)


def _take(objects, kind, wanted):
    return [objects.pop(key) for key in list(objects) if key[0] == kind and wanted(objects[key])]


def _substance(item):
    """All but what controllers report."""
    if not isinstance(item, dict):
        return item
    metadata = {key: value for key, value in item["metadata"].items() if key not in _BOOKKEEPING}
    return {**item, "metadata": metadata, "status": None}


def _at(item, path):
    for key in path.split("."):
        item = (item or {}).get(key)
    return item


def _label(key):
    return f"{key[0]}/{key[1]}"
