"""Hand-written states of a cluster, for the tables of planners and verdicts."""

from support.standins import CDI, claim, data_volume, machine, replica_set
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.objects import CLAIMS, DATA_VOLUMES, VMI_SETS

BOUND = {"phase": "Bound", "capacity": {"storage": "1Gi"}}
READY = {"type": "Ready", "status": "True"}
AGENT = {"type": "AgentConnected", "status": "True"}
OURS = {"vmflow.io/managed": "true"}
URL = "https://images.example/a.img"
CLASSES = {
    name: {"metadata": {"name": name, "annotations": annotations}, **fields}
    for name, annotations, fields in [
        ("standard", {"storageclass.kubernetes.io/is-default-class": "true"}, {"allowVolumeExpansion": True}),
        ("fixed", {}, {}),
        ("local", {}, {"volumeBindingMode": "WaitForFirstConsumer"}),
    ]
}


def live(api, manifest, **status):
    metadata = {**manifest["metadata"], "namespace": "vms", "uid": api.plural}
    return {**manifest, "apiVersion": api.version, "kind": api.kind, "metadata": metadata, "status": status}


def going(obj):
    return obj | {"metadata": obj["metadata"] | {"deletionTimestamp": "2026-01-01T00:00:00Z"}}


def bare_claim(annotations=None, size="1Gi", phase="Bound", **spec):
    spec |= {"volumeName": "pv"} if phase != "Pending" else {}
    status = {"phase": phase, "capacity": {"storage": size}}
    return SeenDisk(live(CLAIMS, claim("disk", annotations, size, **spec), **status), classes=CLASSES)


def imported_claim(pod="Succeeded", url=URL, marks=OURS, notes=None, **options):
    """`notes` are CDI's annotations, without their prefix."""
    notes = {"import.source": "http", "import.endpoint": url, **({"pod.phase": pod} if pod else {}), **(notes or {})}
    return bare_claim(marks | {CDI + key: value for key, value in notes.items()}, **options)


def imported_volume(phase="Succeeded", source=None, marks=OURS, size="1Gi", storage_class="standard", **status):
    manifest = data_volume("disk", source or {"http": {"url": URL}}, size, marks, storageClassName=storage_class)
    binding = "Pending" if phase in ("WaitForFirstConsumer", "PendingPopulation", "Pending") else "Bound"
    owned = bare_claim(size=size, phase=binding, storageClassName=storage_class).claim
    owned["metadata"]["ownerReferences"] = [{"uid": DATA_VOLUMES.plural, "controller": True}]
    return SeenDisk(owned, live(DATA_VOLUMES, manifest, phase=phase, **status), CLASSES)


def failing(reason="Error", message="404 Not Found", restarts=1):
    """The status of a DataVolume between two attempts of its importer."""
    running = {"type": "Running", "status": "False", "reason": reason, "message": message}
    return {"phase": "ImportInProgress", "restartCount": restarts, "conditions": [running]}


def vm(strategy="Always", fields=None, **status):
    stored = machine(strategy, **(fields or {}))
    stored["metadata"] |= {"namespace": "vms", "uid": "vm-1", "generation": 2}
    return {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine", **stored, "status": status}


def vmi(phase="Running", *conditions, **status):
    return {
        "metadata": {"name": "db", "uid": "guest-1"},
        "status": {"phase": phase, "conditions": conditions, **status},
    }


def member(name="web1", condition=READY, **labels):
    return {"metadata": {"name": name, "labels": {"app": "web", **labels}}, "status": {"conditions": [condition]}}


def counted_set(replicas, counted=None, **fields):
    counted = replicas if counted is None else counted
    status = {"labelSelector": "app=web", "replicas": counted, "readyReplicas": counted}
    return live(VMI_SETS, replica_set(replicas, **fields), **status)
