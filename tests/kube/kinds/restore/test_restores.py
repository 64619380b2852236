"""`kubevirt_restore`."""

import itertools

import pytest
from support.clock import gives_up, past_fail_after, past_the_deadline
from support.disk_world import BLANK, World, blank, effects, mount, template, vm
from support.runs import succeed
from support.snapshots import CONSENT, RESTORES, data_on, restore, snapshot, write_to
from support.standins import CLAIMS, VMS

from vmflow import flows
from vmflow.core.marks import RESTORING

DB = vm("db", "root", data_volume_templates=[template("root")])
RAW = {
    "target": {"apiGroup": "kubevirt.io", "kind": "VirtualMachine", "name": "db"},
    "virtualMachineSnapshotName": "before",
}


@pytest.fixture
async def world(kube):
    world = World(kube)
    await world.make(db=DB, before=snapshot())
    return world


async def test_every_sort_of_disk_gets_its_data_back_once_and_the_pipeline_stays_true(kube):
    world, disks = World(kube), ("root", "data", "bare")
    machine = vm("db", "root", "data", data_volume_templates=[template("root")], run_strategy="Manual", state="started")
    machine["kubevirt_vm"]["disks"].append({"name": "bare", "volume": {"persistentVolumeClaim": {"claimName": "bare"}}})
    steps = {"data": blank("data"), "bare": {"kubevirt_pvc": {"name": "bare", **BLANK}}, "db": machine}
    await world.make(**steps, before=snapshot())
    then, guest = data_on(kube, *disks), world.guest("db")
    write_to(kube, *disks)

    assert "there is no snapshot" in (await world.one(restore(snapshot="typo"), **CONSENT)).error
    for consent in ({}, {"allow_data_loss": True}, {"allow_restart": True}):
        step = await world.one(restore(), **consent)
        assert ("allow_data_loss and allow_restart" in step.error, world.writes()) == (True, [])
    spec = {"namespace": kube.namespace, "vm": "db", "snapshot": "before"}
    step = await succeed(flows.kubevirt_restore, spec, **CONSENT)
    assert effects(step) == {("interrupts_guest", "db"), *(("destroys_data", disk) for disk in disks)}
    assert (data_on(kube, *disks), world.guest("db") != guest) == (then, True)
    assert "ownerReferences" not in kube.get(CLAIMS, "bare")["metadata"]
    assert {step.status for step in (await world.plans(steps)).steps.values()} == {"unchanged"}

    now = write_to(kube, *disks)
    kube.forget_requests()
    assert ((await world.one(restore(), **CONSENT)).status, world.writes()) == ("unchanged", [])
    kube.delete(RESTORES, step.outputs["name"])
    kube.wait_until_gone(RESTORES, step.outputs["name"])
    assert ((await world.one(restore(), **CONSENT)).status, data_on(kube, *disks)) == ("unchanged", now)
    assert ((await world.one(restore(name="again"), **CONSENT)).error, data_on(kube, *disks)) == (None, then)


@pytest.mark.parametrize("strategy", ["Always", pytest.param("Manual", marks=pytest.mark.slow)])
async def test_a_rerun_after_a_kill_at_any_write_neither_restores_twice_nor_leaves_it_stopped(kube, strategy):
    world = World(kube)
    kube.tune(vmi_start_seconds=0, vmi_termination_seconds=0)
    await world.make(
        db={"kubevirt_vm": DB["kubevirt_vm"] | {"run_strategy": strategy, "state": "started"}}, it=snapshot()
    )
    then = data_on(kube, "root")
    for writes in itertools.count(1):
        write_to(kube, "root")
        kube.forget_requests()
        if not await world.killed_after(writes, step := restore(name=f"try-{writes}"), **CONSENT):
            break
        assert (await world.one(step, **CONSENT)).error is None
        machine = kube.get(VMS, "db")
        assert (data_on(kube, "root"), world.writes().count(("create", RESTORES))) == (then, 1)
        assert (machine["spec"]["runStrategy"], machine["status"]["ready"]) == (strategy, True)
        assert RESTORING not in machine["metadata"]["annotations"]
    assert writes > 3


async def test_the_vms_own_step_finishes_a_restore_that_was_cut_short(world, kube):
    assert await world.killed_after(RESTORES, restore(), **CONSENT)
    step = await world.one(DB)
    assert (step.error, kube.get(VMS, "db")["status"]["ready"]) == (None, True)
    assert (await world.one(restore(), **CONSENT)).status == "unchanged"


async def test_the_vm_is_not_stopped_while_something_else_uses_its_disk(world, kube):
    volumes = [{"name": "disk", "persistentVolumeClaim": {"claimName": "root"}}]
    pod = {"containers": [{"name": "main", "image": "backup"}], "volumes": volumes}
    kube.create("pods", {"metadata": {"name": "backup"}, "spec": pod})
    await gives_up("is in use by the pod backup", world.one(restore(), **CONSENT))
    assert world.writes() == []


async def test_a_guest_that_does_not_stop_is_given_its_power_back_and_nothing_is_restored(world, kube):
    kube.tune(hold_termination=True)
    with past_the_deadline("its guest is shutting down"):
        step = await world.one(restore(), **CONSENT)
    assert ("its guest is shutting down" in step.error, effects(step)) == (True, {("interrupts_guest", "db")})
    assert (kube.get(VMS, "db")["spec"]["runStrategy"], kube.names(RESTORES)) == ("Always", [])


async def test_a_restore_that_is_under_way_is_left_to_finish_and_keeps_its_snapshot(world, kube):
    then = data_on(kube, "root")
    write_to(kube, "root")
    kube.tune(hold_restore=True)
    assert await world.killed_after(RESTORES, restore(), **CONSENT)
    kube.wait_until_gone(CLAIMS, "root")
    with past_the_deadline(""):
        assert "rerun to finish" in (await world.one(restore(), **CONSENT)).notes[-1]
    await gives_up("in use by the unfinished restore", world.one(snapshot(state="absent")))
    kube.tune(hold_restore=False)
    assert ((await world.one(restore())).error, data_on(kube, "root")) == (None, then)
    assert kube.get(VMS, "db")["status"]["ready"]


async def test_a_newer_disk_is_kept_where_a_raw_restore_would_destroy_it(world, kube):
    more = {
        "disks": [mount("root", "root"), mount("new", "new")],
        "data_volume_templates": [*map(template, ["root", "new"])],
    }
    await world.make(db={"kubevirt_vm": DB["kubevirt_vm"] | more})
    raw = {"apiVersion": "snapshot.kubevirt.io/v1beta1", "kind": "VirtualMachineRestore", "metadata": {"name": "raw"}}
    step = {"k8s": {"definition": raw | {"spec": RAW | {"targetReadinessPolicy": "StopTarget"}}}}
    assert effects(await world.plan(step)) == {
        ("destroys_data", "root"),
        ("destroys_data", "new"),
        ("interrupts_guest", "db"),
    }
    assert ("allow_data_loss" in (await world.one(step)).error, world.writes()) == (True, [])

    before, step = world.claims()["new"], await world.one(restore(), **CONSENT)
    assert (("detaches_disk", "new") in effects(step), world.mounted_by("db")) == (True, ["root"])
    assert world.claims()["new"] == before


@pytest.mark.main_scenario
async def test_a_deleted_vm_comes_back(world, kube):
    then = data_on(kube, "root")
    await world.one({"kubevirt_vm": {"name": "db", "state": "absent"}}, allow_data_loss=True)
    step = await world.one(restore())
    assert (step.action, step.error, data_on(kube, "root")) == ("create", None, then)
    assert (await world.one(restore())).status == "unchanged"


@pytest.mark.parametrize("killed_after", [pytest.param(None, marks=pytest.mark.slow), RESTORES])
async def test_on_storage_whose_snapshots_need_their_source_the_data_comes_back_all_the_same(kube, killed_after):
    world = World(kube)
    kube.tune(snapshots_need_source=True)
    await world.make(db=DB, before=snapshot())
    then = data_on(kube, "root")
    write_to(kube, "root")
    if killed_after:
        assert await world.killed_after(killed_after, restore(), **CONSENT)

    with past_fail_after("the source volume is gone"):
        step = await world.one(restore(), **CONSENT)

    assert (step.error, data_on(kube, "root"), list(world.claims())) == (None, then, ["root"])
    assert kube.get(VMS, "db")["status"]["ready"]
