"""What a VirtualMachineRestore does to a VM's disks, whichever step makes it."""

import pytest
from support.scene import disk, judged, pod, thing, vm
from support.snapshots import CONSENT

from vmflow.kube.effects.writes import Create
from vmflow.kube.objects import RESTORES, SNAPSHOT_CONTENTS, SNAPSHOTS, VOLUME_SNAPSHOTS

THEN = vm("db", "root", strategy="Always", templates=["root"])
GROWN = vm("db", "root", "new", strategy="Always", templates=["root", "new"])
BACKUP = {"volumeSnapshotName": "volume-root", "persistentVolumeClaim": {"metadata": {"name": "root"}}}
SNAPSHOT = [
    thing(SNAPSHOTS, "before", status={"virtualMachineSnapshotContentName": "content"}),
    thing(SNAPSHOT_CONTENTS, "content", {"source": {"virtualMachine": THEN}, "volumeBackups": [BACKUP]}),
    *disk("root", owner=THEN),
]
COPY = thing(VOLUME_SNAPSHOTS, "volume-root", status={"readyToUse": True})
ROOT_IS_LOST = ("destroys_data", "root")


def restore(keeps_templates_disks=False, **spec):
    spec |= {"target": {"name": "db"}, "virtualMachineSnapshotName": "before"}
    return Create(thing(RESTORES, "raw", spec), keeps_templates_disks)


@pytest.mark.parametrize(
    ("write", "now", "effects"),
    [
        (restore(volumeRestorePolicy="InPlace"), THEN, {ROOT_IS_LOST}),
        (restore(True, volumeRestorePolicy="InPlace"), GROWN, {ROOT_IS_LOST, ("detaches_disk", "new")}),
        (
            restore(targetReadinessPolicy="StopTarget"),
            GROWN,
            {ROOT_IS_LOST, ("destroys_data", "new"), ("interrupts_guest", "db")},
        ),
    ],
)
async def test_its_effects_take_consent(write, now, effects):
    around = [now, COPY, *SNAPSHOT, *disk("new", owner=now)]
    unasked = await judged(write, *around)
    assert (unasked.effects, unasked.says("consent with allow_data_loss")) == (effects, True)
    assert (await judged(write, *around, **CONSENT)).says("")


@pytest.mark.parametrize(
    ("around", "refusal"),
    [([COPY, pod("backup", "root")], "is in use by the pod backup"), ([], "vms/volume-root does not exist")],
)
async def test_no_consent_helps_where_a_disk_is_in_use_or_its_copy_is_gone(around, refusal):
    assert (await judged(restore(volumeRestorePolicy="InPlace"), THEN, *SNAPSHOT, *around, **CONSENT)).says(refusal)
