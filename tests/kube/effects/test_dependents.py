"""Who counts as a user of a disk, and whose an object is."""

import pytest
from support.scene import disk, judged, mounting, pod, pool, thing, vm
from support.standins import data_volume, guest, replica_set

from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.writes import Delete
from vmflow.kube.objects import DATA_VOLUMES, VMI_SETS, VMIS, VMS

VOLUME, CLAIM = disk("image")
ON_TOP = guest({"ephemeral": {"persistentVolumeClaim": {"claimName": "image"}}})


def clone(phase, **place):
    spec = data_volume("copy", {"pvc": {"name": "image", "namespace": "vms"}})["spec"]
    return thing(DATA_VOLUMES, "copy", spec, {"phase": phase}, **place)


USERS = {
    "the pod backup": pod("backup", "image"),
    "the guest late": thing(VMIS, "late", mounting("image"), {"phase": "Scheduling"}),
    "the guest db": thing(VMIS, "db", mounting("image"), {"phase": "Running"}),
    "the VirtualMachine db": vm("db", "image", of=None),
    "the VirtualMachineInstanceReplicaSet web": thing(VMI_SETS, "web", replica_set(0, mounting("image"))["spec"]),
    "the VirtualMachinePool farm": pool(0, virtualMachineTemplate={"spec": {"template": {"spec": ON_TOP}}}),
    "the unfinished clone vms/copy": clone("CloneInProgress"),
    "the unfinished clone afar/copy": clone("CloneInProgress", namespace="afar"),
}
REMOVALS = {
    "absent": (Delete(VOLUME), {}),
    "destroyed": (Delete(VOLUME), {"destroy": True, "allow_data_loss": True}),
    "replaced": (Delete(VOLUME, replacement=VOLUME), {"allow_data_loss": True}),
}


@pytest.mark.parametrize("removal", REMOVALS)
@pytest.mark.parametrize("user", USERS)
async def test_a_disk_stays_and_its_user_is_named(user, removal):
    write, flags = REMOVALS[removal]
    verdict = await judged(write, CLAIM, USERS[user], **flags)
    assert verdict.plan.notes == [f"disk vms/image is in use by {user}; it is not touched while that lasts"]
    assert verdict.says(f"is in use by {user}; stop or remove that first")


@pytest.mark.parametrize("removal", REMOVALS)
async def test_a_finished_clone_and_the_users_of_other_disks_do_not_count(removal):
    write, flags = REMOVALS[removal]
    verdict = await judged(write, CLAIM, clone("Succeeded"), pod("backup", "other"), vm("db", "other"), **flags)
    assert (verdict.refusal, verdict.plan.notes) == ("", [])


@pytest.mark.parametrize(("others", "refusal"), [([], ""), ([vm("db", "image")], "in use by the VirtualMachine db")])
async def test_a_vm_is_deleted_with_its_disk_unless_another_mounts_that(others, refusal):
    first = vm("first", "image", templates=["image"])
    verdict = await judged(Delete(first), *disk("image", owner=first), *others, destroy=True, allow_data_loss=True)
    assert verdict.says(refusal)


async def test_what_the_login_may_not_list_could_hide_a_user():
    verdict = await judged(Delete(VOLUME), CLAIM, hidden=[VMS], allow_data_loss=True)
    assert verdict.says("this login may not list VirtualMachines")


MANAGERS = {
    "the Helm release shop": {"annotations": {"meta.helm.sh/release-name": "shop"}},
    "Helm": {"labels": {"app.kubernetes.io/managed-by": "Helm"}},
    "the Argo CD application shop": {"annotations": {"argocd.argoproj.io/tracking-id": "shop:kubevirt.io/VM:vms/db"}},
    "the Flux Kustomization apps": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}},
    "a newer vmflow": {"annotations": {"vmflow.io/owner": '{"version": 2}'}},
}
MARK_OF_ANOTHER_VM = {key: vm("first")["metadata"][key] for key in ("labels", "annotations")}


@pytest.mark.parametrize(
    ("db", "why"),
    [
        *(
            (overlaid(vm("db", of=marked), {"metadata": metadata}), f"is managed by {manager};")
            for manager, metadata in MANAGERS.items()
            for marked in (None, "shop")
        ),
        (vm("db", owner=pool(1)), "is managed by the VirtualMachinePool farm;"),
        (vm("db", of="theirs"), "is managed by the pipeline theirs;"),
        (vm("db", of=None), "nothing says that this pipeline made"),
        (vm("db", of=None, **MARK_OF_ANOTHER_VM), "nothing says that this pipeline made"),
    ],
)
async def test_destroy_keeps_what_is_not_its_own_unless_it_adopts(db, why):
    kept = await judged(Delete(db), destroy=True, allow_data_loss=True)
    assert (kept.plan.action, kept.says(why)) == ("none", True), kept
    assert (await judged(Delete(db), destroy=True, adopt=True)).says("")
