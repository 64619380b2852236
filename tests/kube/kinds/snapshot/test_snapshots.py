"""`kubevirt_snapshot`."""

import pytest
from support.clock import gives_up
from support.disk_world import World, blank, template, vm
from support.objects import config_map, k8s
from support.recordings import recorded
from support.runs import apply_document, succeed, watched
from support.snapshots import CONSENT, SNAPSHOTS, data_on, restore, snapshot, write_to
from support.standins import VMIS, VMS

from vmflow import flows


@pytest.fixture
async def world(kube):
    world = World(kube)
    disks = {"data_volume_templates": [template("root")], "cloud_init_nocloud": {"userData": "#x"}}
    await world.make(db=vm("db", "root", wait_for="agent", **disks))
    return world


@pytest.mark.main_scenario
async def test_green_is_ready_to_use_and_a_rerun_takes_no_other(world, kube):
    kube.tune(hold_snapshot_readiness=True)
    spec = {"name": "before", "namespace": kube.namespace, "vm": "db"}
    async with watched(succeed(flows.kubevirt_snapshot, spec)) as (run, heard):
        await heard.hears("not ready to use yet", run)
        kube.tune(hold_snapshot_readiness=False)
        step = await run
    assert (step.outputs["consistency"], step.notes) == ("quiesced", ["the guest was quiesced through its agent"])
    ours, real = kube.get(SNAPSHOTS, "before")["status"], recorded("snapshot-db")["snap"]["status"]
    for status in (ours, real):
        status["conditions"] = [(each["type"], each["status"], each["reason"]) for each in status["conditions"]]
    assert all(ours[key] == real[key] for key in ("phase", "readyToUse", "conditions"))

    kube.forget_requests()
    assert ((await world.one(snapshot())).status, world.writes()) == ("unchanged", [])
    kube.delete("volumesnapshots", kube.names("volumesnapshots")[0])
    kube.wait_until(SNAPSHOTS, "before", lambda it: not it["status"]["readyToUse"])
    await gives_up(") missing", world.one(snapshot()))


async def test_a_disk_that_cannot_be_snapshotted_fails_by_name_and_stays_as_it_is_in_a_restore(kube):
    world = World(kube)
    kube.tune(agent_seconds=None)
    await world.make(root=blank("root"), logs=blank("logs", storage_class_name="fixed"), db=vm("db", "root", "logs"))
    step = await world.one(snapshot())
    assert ("the disk logs cannot be snapshotted (No VolumeSnapshotClass" in step.error, world.writes()) == (True, [])

    step = await world.one(snapshot(allow_partial=True))
    assert (step.error, step.outputs["consistency"], step.notes[-1]) == (None, "crash", "it lacks the disk logs")
    assert "it lacks the disk logs" in (await world.one(snapshot())).error

    await world.one(vm("db", "root", "logs", run_strategy="Halted"))
    root, logs = *data_on(kube, "root"), write_to(kube, "root", "logs")[1]
    assert "it lacks the disk logs" in (await world.one(restore(), **CONSENT)).error
    step = await world.one(restore(allow_partial=True), allow_data_loss=True)
    assert (step.notes, data_on(kube, "root", "logs")) == (["the disk logs stays as it is"], [root, logs])
    assert (kube.get(VMS, "db")["spec"]["runStrategy"], kube.names(VMIS)) == ("Halted", [])


async def test_a_drivers_error_is_quoted_and_does_not_keep_the_vm_locked(world, kube):
    kube.tune(snapshot_error="no space for snapshots")
    await gives_up("no space for snapshots", world.one(snapshot()))
    kube.wait_until_gone(SNAPSHOTS, "before")
    assert "snapshotInProgress" not in kube.get(VMS, "db")["status"]

    await world.one(snapshot(wait=False, wait_timeout=1))
    kube.wait_until(SNAPSHOTS, "before", lambda it: it["status"]["phase"] == "Failed")
    kube.tune(snapshot_error="")
    step = await world.one(snapshot())
    assert (step.action, step.error, step.loses_data) == ("replace", None, False)


async def test_it_waits_its_turn_behind_another_and_names_a_disk_that_is_not_there(world, kube):
    kube.tune(hold_snapshot=True)
    await world.one(snapshot("first", wait=False))
    kube.wait_until(VMS, "db", lambda it: it["status"]["snapshotInProgress"])
    async with watched(lambda heard: apply_document(world.document({"it": snapshot()}), [heard])) as watching:
        await watching[1].hears('snapshot "first" in progress', watching[0])
        kube.tune(hold_snapshot=False)
        assert (await watching[0]).ok

    await world.one(vm("lacking", "typo", run_strategy="Halted"))
    await gives_up("volume doesnt exist", world.one(snapshot("other", vm="lacking")))


async def test_a_snapshot_outlives_its_vm_and_goes_only_with_consent(world, kube):
    steps = {"it": snapshot()}
    await world.run(steps, name="backups")
    kube.delete(VMS, "db")
    kube.wait_until_gone(VMS, "db")
    assert (await world.one(snapshot())).status == "unchanged"

    others = {"other": k8s(config_map("other"))}
    for kept in (await world.run(steps, "backups", destroy=True), await world.run(others, "backups", prune=True)):
        assert (kept.ok, kube.names(SNAPSHOTS)) == (True, ["before"])
    pruned = await world.run(others, "backups", prune=True, allow_data_loss=True)
    assert (pruned.ok, kube.names(SNAPSHOTS)) == (True, [])
