"""`snapshot_before_change`, `rollback_on_failure` and `keep_source`."""

import re

import pytest
from support.clock import past_fail_after
from support.disk_world import World, blank, effects, template, vm
from support.runs import fail
from support.snapshots import CONSENT, SNAPSHOTS, data_on, write_to
from support.standins import VMIS, VMS

from vmflow import flows


def db(image="good", **options):
    options["wait_for"] = "agent"
    step = vm("db", "root", data_volume_templates=[template("root")], snapshot_before_change=True, **options)
    step["kubevirt_vm"]["disks"].append({"name": "tools", "volume": {"containerDisk": {"image": image}}})
    return step


@pytest.fixture
async def world(kube):
    world = World(kube)
    await world.make(db=db())
    return world


async def test_only_a_change_that_restarts_the_guest_takes_a_snapshot_and_takes_it_first(world, kube):
    await world.one(db(labels={"tier": "db"}), **CONSENT)
    await world.one(db("better"))
    assert kube.names(SNAPSHOTS) == []
    kube.forget_requests()
    step = await world.one(db("best", rollback_on_failure=True), **CONSENT)
    assert (step.error, step.loses_data, [step.outputs["snapshot"]]) == (None, False, kube.names(SNAPSHOTS))
    assert world.writes()[:2] == [("create", SNAPSHOTS), ("patch", VMS)]
    assert (await world.plan(db("best"), **CONSENT)).status == "unchanged"


async def test_a_guest_that_does_not_come_up_fails_the_step_which_names_the_snapshot(world, kube):
    broken = db("missing", rollback_on_failure=True)
    with past_fail_after("ImagePull"):
        step = await world.one(broken, allow_restart=True)
    (name,) = kube.names(SNAPSHOTS)
    assert f"not rolled back, which takes allow_data_loss; the snapshot {name} is from before" in step.error
    kube.forget_requests()
    with past_fail_after("ImagePull"):
        again = await world.one(broken, **CONSENT)
    assert (f"the snapshot {name} is from before its last restart" in again.error, world.writes()) == (True, [])


async def test_with_consent_it_is_rolled_back_and_runs_again_and_the_step_is_still_red(world, kube):
    then, broken = write_to(kube, "root"), db("missing", rollback_on_failure=True)
    await world.one(broken)  # It is stored, and so gets into the snapshot.
    assert ("destroys_data", "root") in effects(await world.plan(broken, **CONSENT))
    with past_fail_after("ImagePull"):
        step = await fail(flows.kubevirt_vm, broken["kubevirt_vm"] | {"namespace": kube.namespace}, **CONSENT)
    assert ("Image" in step.error, "it was rolled back to the snapshot db-before-change-" in step.error) == (True, True)
    assert (data_on(kube, "root"), step.loses_data, step.outputs["phase"]) == (then, True, "Running")
    assert (await world.plan(db())).status == "unchanged"


async def test_an_old_guest_that_is_slow_to_come_back_is_restored_and_not_up_yet(world, kube):
    then = write_to(kube, "root")
    kube.tune(guest_crashes=True)
    with past_fail_after("CrashLoop"):
        step = await world.one(db("better", rollback_on_failure=True), **CONSENT)
    assert re.search("it was restored to the snapshot db-.*, and is not up yet", step.error), step.error
    assert (data_on(kube, "root"), step.outputs["phase"] == "Running") == (then, False)


async def test_without_a_snapshot_nothing_is_changed(world, kube):
    guest = world.guest("db")
    kube.tune(snapshot_error="the pool is full")
    with past_fail_after("the pool is full"):
        step = await world.one(db("better"), **CONSENT)
    assert ("for lack of a snapshot" in step.error, "the pool is full" in step.error) == (True, True)
    assert ((await world.plan(db())).status, world.guest("db")) == ("unchanged", guest)

    await world.make(logs=blank("logs", storage_class_name="fixed"), web=vm("web", "logs"))
    step = await world.one(vm("web", "logs", memory="128Mi", snapshot_before_change=True), **CONSENT)
    assert ("the disk logs cannot be snapshotted" in step.error, world.writes()) == (True, [])


async def test_with_keep_source_a_new_image_reaches_only_new_vms(kube):
    def fleet(count, month, **options):
        name, source = "web-${{ item }}", {"http": {"url": f"https://images.example/{month}.qcow2"}}
        return {"web": {"count": count, **vm(name, name, data_volume_templates=[template(name, source)], **options)}}

    world = World(kube)
    await world.make(**fleet(1, "may"))
    before = world.claims(), kube.list(VMIS)[0]["metadata"]["uid"]
    assert "set keep_source: true" in (await world.run(fleet(1, "june"))).steps["web[1]"].error
    june = fleet(2, "june", keep_source=True)
    result = await world.run(june, **CONSENT)
    assert (result.ok, any(step.loses_data or step.effects for step in result.steps.values())) == (True, False)
    assert (before[0].items() < world.claims().items(), world.guest("web-1")) == (True, before[1])
    assert [each["spec"]["source"]["http"]["url"][23:-6] for each in kube.list("datavolumes")] == ["may", "june"]
    assert not (await world.plans(june)).changed


async def test_a_run_with_no_name_replaces_no_disk_of_a_pipeline_s_vm(world):
    before = world.claims()
    step = db()
    step["kubevirt_vm"]["data_volume_templates"] = [template("root", {"http": {"url": "https://images.example/a.img"}})]
    refused = await world.one(step, None, **CONSENT)
    assert ("managed by the pipeline shop" in refused.error, world.claims()) == (True, before)
