"""Steps on snapshots, their states for the tables, and the data that disks hold."""

import uuid

from support.standins import CLAIMS, guest
from support.states import live, vm
from vmflow.core.marks import MANAGED
from vmflow.kube import objects

SNAPSHOTS, RESTORES = "virtualmachinesnapshots", "virtualmachinerestores"
CONSENT = {"allow_data_loss": True, "allow_restart": True}
_DATA = "sandbox.vmflow.io/data"
DB = vm(fields={"spec": guest({"dataVolume": {"name": "root"}}, {"dataVolume": {"name": "logs"}})})
TPM_STATE = {"metadata": {"name": "persistent-state-for-db-abcde"}}


def snapshot(name="before", vm="db", **options):
    return {"kubevirt_snapshot": {"name": name, "vm": vm, **options}}


def restore(**options):
    return {"kubevirt_restore": {"vm": "db", "snapshot": "before", **options}}


def taken(**status):
    """The snapshot `before` of `DB`."""
    manifest = {"metadata": {"name": "before", "annotations": {MANAGED: "true"}}, "spec": {"source": {"name": "db"}}}
    return live(objects.SNAPSHOTS, manifest, **{"phase": "Succeeded", "readyToUse": True, "sourceUID": "vm-1"} | status)


PARTIAL = taken(snapshotVolumes={"excludedVolumes": ["disk1"]})
CONTENT = {"spec": {"source": {"virtualMachine": DB}}}


def data_on(kube, *disks):
    def identity(disk):
        volume = kube.wait_until(CLAIMS, disk, lambda claim: claim["spec"]["volumeName"])["spec"]["volumeName"]
        found = kube.wait_until("persistentvolumes", volume, lambda it: it["metadata"]["annotations"][_DATA])
        return found["metadata"]["annotations"][_DATA]

    return [identity(disk) for disk in disks]


def write_to(kube, *disks):
    """As a guest would. Returns what they hold now."""
    data_on(kube, *disks)
    for disk in disks:
        volume = kube.get(CLAIMS, disk)["spec"]["volumeName"]
        kube.patch("persistentvolumes", volume, {"metadata": {"annotations": {_DATA: uuid.uuid4().hex}}})
    return data_on(kube, *disks)
