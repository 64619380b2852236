"""A disk is not deleted from under anything that uses it."""

from support.clock import gives_up, past_fail_after
from support.disk_world import blank, template, vm
from support.standins import VMS, data_volume, guest, machine

from vmflow.engine.run import Run
from vmflow.engine.steps.runner import Locks
from vmflow.pipeline.load import load_pipeline

MOUNT = {"persistentVolumeClaim": {"claimName": "image"}}
ABSENT = {"kubevirt_dv": {"name": "image", "state": "absent"}}


def add_pod(kube):
    spec = {"containers": [{"name": "main", "image": "backup"}], "volumes": [{"name": "disk", **MOUNT}]}
    kube.create("pods", {"metadata": {"name": "backup"}, "spec": spec})


async def test_it_stays_and_its_user_is_named(world, kube):
    await world.make(image=blank("image"))
    add_pod(kube)
    cause = "is in use by the pod backup"
    assert cause in (await world.plan(ABSENT)).notes[0]
    await gives_up(cause, world.one({"kubevirt_dv": {**ABSENT["kubevirt_dv"], "wait": False}}))
    await gives_up(cause, world.one(blank("image"), destroy=True, allow_data_loss=True))
    await gives_up(cause, world.one(blank("image", cdi_source={"upload": True}), allow_data_loss=True))
    assert world.writes() == []


async def test_a_clone_in_another_namespace_counts(world, kube, new_kube):
    await world.make(image=blank("image"))
    afar = new_kube()
    afar.tune(hold_import=True)
    afar.create("datavolumes", data_volume("copy", {"pvc": {"name": "image", "namespace": kube.namespace}}))
    await gives_up(f"the unfinished clone {afar.namespace}/copy", world.one(ABSENT))


async def test_a_vm_is_not_deleted_with_a_disk_that_another_mounts(world, kube):
    file = vm("first", "image", run_strategy="Halted", data_volume_templates=[template("image")])
    await world.make(first=file)
    kube.create(VMS, machine("Halted", guest(MOUNT)))
    await gives_up("in use by the VirtualMachine db", world.one(file, destroy=True, allow_data_loss=True))
    assert world.writes() == []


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
        with past_fail_after("the pod backup"):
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


async def test_of_two_new_vms_only_one_gets_a_disk_to_write_to(world, kube):
    await world.make(data=blank("data"))
    steps = {name: vm(name, "data", run_strategy="RerunOnFailure", wait=False) for name in ("a", "b")}
    with past_fail_after("is in use by the"):
        errors = [step.error for step in (await world.run(steps)).steps.values() if step.error]
    [made] = kube.names("virtualmachines")
    assert [f"disk {kube.namespace}/data is in use by the" in each and f" {made};" in each for each in errors] == [True]
