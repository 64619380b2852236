"""What storing a VM takes away from its guest, and which disks it takes from others."""

import pytest
from support.scene import disk, judged, thing, vm
from support.standins import guest

from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.attachments import disks_taken_by
from vmflow.kube.effects.writes import Create, Update
from vmflow.kube.objects import VMS

RESTORED = "restore-3d28ded4-cf47-4032-a894-86224b481557"
BY_A_RESTORE = {"annotations": {"restore.kubevirt.io/name": "db"}}
DISKS = [*disk("a"), *disk("b"), *disk("c"), *disk("a-2", **BY_A_RESTORE)]


def db(**entries):
    volumes = [{"name": entry, "dataVolume": {"name": name}} for entry, name in entries.items()]
    return thing(VMS, "db", {"runStrategy": "Halted", "template": {"spec": guest() | {"volumes": volumes}}})


@pytest.mark.parametrize(
    ("before", "after", "detached", "refusal"),
    [
        (db(root="a"), db(root="a", more="b"), [], ""),
        (db(root="a", more="b"), db(root="a"), ["b"], ""),
        (db(root="a", more="b"), db(root="c"), ["a", "b"], ""),
        (db(root="a"), db(more="b"), ["a"], "vms/a (the VM boots from it); consent with allow_data_loss"),
        (db(root=f"{RESTORED}-a"), db(root="a"), [f"{RESTORED}-a"], "a restore put it there"),
        (db(root="a", more=f"{RESTORED}-b"), db(root="a", more="b"), [f"{RESTORED}-b"], "a restore put it there"),
        (db(root="a-2"), db(root="a"), ["a-2"], "a restore put it there"),
    ],
)
async def test_which_detach_takes_consent_and_that_a_repair_makes_none(before, after, detached, refusal):
    unasked = await judged(Update(before, after), *DISKS)
    assert unasked.effects == {("detaches_disk", name) for name in detached}
    assert (unasked.says(refusal), unasked.plan.loses_data) == (True, bool(refusal))
    assert (await judged(Update(before, after), *DISKS, allow_data_loss=True)).says("")
    repair = await judged(Update(before, after), *DISKS, repair=True, allow_data_loss=True)
    assert repair.says("which a repair never does" if detached else "")


async def test_a_misspelt_boot_disk_is_not_stored():
    verdict = await judged(Update(db(root="a"), db(root="typo")), *DISKS, allow_data_loss=True)
    assert verdict.refusal.endswith("there is no disk typo")


def test_a_disk_that_only_a_template_names_is_taken_too():
    assert [*map(str, disks_taken_by(Create(vm("db", "image", templates=["spare"]))))] == ["vms/image", "vms/spare"]


SHARED = {"spec": {"template": {"spec": {"domain": {"devices": {"disks": [{"name": "disk0", "shareable": True}]}}}}}}
NEW, IN_USE = vm("db", "root"), "disk vms/root is in use by the VirtualMachine first"


@pytest.mark.parametrize(
    ("new", "around", "refusal"),
    [
        (NEW, [*disk("root"), vm("first", "root", strategy="Always")], IN_USE),
        (NEW, [*disk("root"), vm("first", "root", strategy="RerunOnFailure")], IN_USE),
        (NEW, [*disk("root"), vm("first", "root")], ""),
        (overlaid(NEW, SHARED), [*disk("root"), vm("first", "root", strategy="Always")], ""),
        (NEW, disk("root", of="theirs"), ""),
        (vm("db", "root", templates=["root"]), disk("root", of="theirs"), "managed by the pipeline theirs"),
    ],
)
async def test_two_guests_never_share_a_writable_disk_and_no_template_takes_another_s(new, around, refusal):
    assert (await judged(Create(new), *around, allow_data_loss=True)).says(refusal)
