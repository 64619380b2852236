"""A disk is not deleted from under anything that uses it."""

import pytest
from support.disk_world import World, blank, template, vm
from support.power import add_pool
from support.standins import SETS, VMIS, VMS, data_volume, guest, in_phase, machine, replica_set

from vmflow.engine.run import Run
from vmflow.engine.steps.runner import Locks
from vmflow.kube.effects.attachments import disks_taken_by
from vmflow.kube.effects.writes import Create
from vmflow.pipeline.load import load_pipeline

MOUNT = {"persistentVolumeClaim": {"claimName": "image"}}
ABSENT = {"kubevirt_dv": {"name": "image", "state": "absent"}}


def add_pod(kube):
    spec = {"containers": [{"name": "main", "image": "backup"}], "volumes": [{"name": "disk", **MOUNT}]}
    kube.create("pods", {"metadata": {"name": "backup"}, "spec": spec})


def add_scheduling_guest(kube):
    kube.tune(unschedulable=True)
    kube.create(VMIS, {"metadata": {"name": "late"}, "spec": guest(MOUNT)})
    kube.wait_until(VMIS, "late", in_phase("Scheduling"))


def add_empty_pool(kube):
    add_pool(kube, "farm", 0)
    template = {"spec": {"template": {"spec": guest({"ephemeral": MOUNT})}}}
    kube.patch("virtualmachinepools", "farm", {"spec": {"virtualMachineTemplate": template}})


def add_clone(kube, namespace=None):
    kube.tune(hold_import=True)
    kube.create(
        "datavolumes", data_volume("copy", {"pvc": {"name": "image", "namespace": namespace or kube.namespace}})
    )


USERS = {
    "the pod backup": add_pod,
    "the guest late": add_scheduling_guest,
    "the VirtualMachine db": lambda kube: kube.create(VMS, machine("Halted", guest(MOUNT))),
    "the VirtualMachineInstanceReplicaSet web": lambda kube: kube.create(SETS, replica_set(0, guest(MOUNT))),
    "the VirtualMachinePool farm": add_empty_pool,
    "the unfinished clone": add_clone,
}


@pytest.mark.parametrize("user", USERS)
async def test_it_stays_and_its_user_is_named(world, kube, user):
    await world.make(image=blank("image"))
    USERS[user](kube)
    assert any(f"is in use by {user}" in note for note in (await world.plan(ABSENT)).notes)
    assert f"is in use by {user}" in (await world.one({"kubevirt_dv": {**ABSENT["kubevirt_dv"], "wait": False}})).error
    assert f"is in use by {user}" in (await world.one(blank("image"), destroy=True, allow_data_loss=True)).error
    assert world.writes() == []


async def test_a_clone_in_another_namespace_counts(world, kube, new_kube):
    await world.make(image=blank("image"))
    add_clone(afar := new_kube(), kube.namespace)
    assert f"the unfinished clone {afar.namespace}/copy" in (await world.one(ABSENT)).error


async def test_somebody_else_s_stopped_vm_holds_up_a_replacement_too(world, kube):
    await world.make(gold=blank("gold"), image=blank("image"))
    kube.create(VMS, machine("Halted", guest(MOUNT)))
    step = await world.one(blank("image", cdi_source={"pvc": {"name": "gold"}}), allow_data_loss=True)
    assert ("in use by the VirtualMachine db" in step.error, world.writes()) == (True, [])


async def test_a_vm_is_not_deleted_with_a_disk_that_another_mounts(world, kube):
    file = vm("first", "image", data_volume_templates=[template("image")])
    await world.make(first=file)
    kube.create(VMS, machine("Halted", guest(MOUNT)))
    step = await world.one(file, destroy=True, allow_data_loss=True)
    assert ("in use by the VirtualMachine db" in step.error, world.writes()) == (True, [])


async def test_what_the_same_run_removes_first_does_not_count(world):
    steps = {"image": blank("image"), "db": vm("db", "image")}
    await world.make(**steps)
    async with Run(load_pipeline(world.document(steps)), destroy=True, allow_data_loss=True) as run:
        assert (await run.plan()).steps["image"].notes == []
        assert (await run.apply()).ok
    assert world.claims() == {}


async def test_a_user_that_turns_up_after_the_plan_is_seen_before_the_write(world, kube):
    class Latecomer(Locks):
        async def admit(self):
            add_pod(kube)

    await world.make(image=blank("image"))
    async with Run(load_pipeline(world.document({"it": ABSENT}))) as run:
        assert "the pod backup" in (await run.apply(locks=Latecomer())).steps["it"].error
    assert world.writes() == []


async def test_a_login_that_may_not_look_deletes_nothing_and_is_told_what_it_lacks(world, kube):
    await world.make(image=blank("image"))
    disks = {
        "apiGroups": ["", "cdi.kubevirt.io"],
        "resources": ["persistentvolumeclaims", "datavolumes"],
        "verbs": ["*"],
    }
    login = kube.service_account_kubeconfig([disks])
    (note,) = (await world.plan(ABSENT, login=login)).notes
    assert "this login may not list" in note and "VirtualMachines" in note
    assert note in (await world.one(ABSENT, login=login, allow_data_loss=True)).error
    assert list(world.claims()) == ["image"]


def test_a_disk_that_only_a_template_names_is_taken_too():
    manifest = machine(spec=guest(MOUNT), dataVolumeTemplates=[template("spare")]) | {"kind": "VirtualMachine"}
    manifest["metadata"]["namespace"] = "vms"
    assert [str(each) for each in disks_taken_by(Create(manifest))] == ["vms/image", "vms/spare"]


@pytest.mark.parametrize("strategy", ["Always", "RerunOnFailure"])
async def test_of_two_new_vms_only_one_gets_a_disk_to_write_to(kube, strategy):
    world = World(kube)
    await world.make(data=blank("data"))
    steps = {name: vm(name, "data", run_strategy=strategy, wait=False) for name in ("a", "b")}
    errors = [step.error for step in (await world.run(steps)).steps.values() if step.error]
    [made] = kube.names("virtualmachines")
    assert [f"disk {kube.namespace}/data is in use by the" in each and f" {made};" in each for each in errors] == [True]
