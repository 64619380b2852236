"""A pipeline takes away what it wrote and has left its file, and nothing of anybody else's."""

from dataclasses import replace

import pytest
from support.disk_world import blank, effects, mount, vm
from support.objects import config_map, deployment, k8s
from support.runs import apply_step, container_disk
from support.standins import VMS, data_volume

from vmflow import flows
from vmflow.core.marks import RECORD
from vmflow.engine.run import Run
from vmflow.pipeline.load import load_pipeline

LAN = {"name": "lan", "network": {"multus": {"networkName": "lan"}}}
POD = {"name": "default", "masquerade": {}, "network": {"pod": {}}}
GUEST = "/spec/template/spec"


def db(*disks, **options):
    return vm("db", *disks, run_strategy="Halted", **options)


def plug(kube, disk):
    additions = {"volumes": {"dataVolume": {"name": disk}}, "domain/devices/disks": {}}
    kube.patch(
        VMS,
        "db",
        [{"op": "add", "path": f"{GUEST}/{at}/-", "value": {"name": disk, **it}} for at, it in additions.items()],
    )


@pytest.fixture
async def with_two_disks(world):
    await world.make(**{name: blank(name) for name in ("root", "data")}, db=db("root", "data"))


@pytest.mark.usefixtures("with_two_disks")
async def test_its_own_disk_and_network_are_detached_as_effects_of_the_plan(world):
    await world.make(db=db("root", "data", interfaces=[POD, LAN]))
    edited = db("root", interfaces=[POD])
    planned = await world.plan(edited)
    assert [(each.type, "data" in each.target or "lan" in each.target) for each in planned.effects] == [
        ("detaches_disk", True),
        ("detaches_network", True),
    ]
    assert ((await world.one(edited)).effects, world.mounted_by("db")) == (planned.effects, ["root"])


@pytest.mark.usefixtures("with_two_disks")
async def test_a_disk_that_somebody_else_attached_stays_until_the_step_says_what_is_meant(world, kube):
    kube.create("datavolumes", data_volume("theirs"))
    plug(kube, "theirs")
    step = await world.one(db("root", "data"), allow_data_loss=True, allow_restart=True)
    assert ("it has the disk theirs" in step.error, "keep_unlisted" in step.error, world.writes()) == (True, True, [])

    assert effects(await world.one(db("root", keep_unlisted=True))) == {("detaches_disk", "data")}
    assert world.mounted_by("db") == ["root", "theirs"]
    assert effects(await world.one(db("root", keep_unlisted=False))) == {("detaches_disk", "theirs")}


@pytest.mark.parametrize("disks", [[], [mount("data1", "data")]], ids=["an empty list", "one item"])
async def test_a_run_with_no_name_has_no_record_and_so_detaches_nothing_unasked(kube, disks):
    spec = {"name": "web", "namespace": kube.namespace, "memory": "64Mi", "run_strategy": "Halted"}
    await apply_step("kubevirt_vm", spec | {"disks": container_disk("cirros")})
    kube.forget_requests()
    assert "it has the disk root" in (await apply_step("kubevirt_vm", spec | {"disks": disks})).error
    assert (kube.writes(), RECORD in kube.get(VMS, "web")["metadata"]["annotations"]) == ([], False)


@pytest.mark.usefixtures("with_two_disks")
async def test_an_object_of_an_earlier_release_gets_its_record_without_a_difference(world, kube):
    kube.patch(VMS, "db", {"metadata": {"annotations": {RECORD: None}}}, manager="vmflow")
    assert "it has the disk data1" in (await world.one(db("root"))).error
    assert (await world.one(db("root", "data"))).status == "unchanged"
    assert effects(await world.one(db("root"))) == {("detaches_disk", "data")}


@pytest.mark.usefixtures("with_two_disks")
async def test_a_repair_detaches_nothing(world):
    document = world.document({"db": db("root", keep_unlisted=False)})
    assert effects((await flows.check_drift(document, repair=True)).steps["db"]) == {("detaches_disk", "data")}
    async with Run(replace(load_pipeline(document), is_repair=True)) as run:
        assert "which a repair never does" in (await run.apply()).steps["db"].error
    assert world.writes() == []


async def test_fields_and_entries_that_have_left_the_file_go_and_those_of_others_stay(world, kube):
    def steps(names):
        env = [{"name": name, "value": "1"} for name in names]
        return {"map": k8s(config_map("m", **dict.fromkeys(names, "1"))), "app": k8s(deployment("a", env=env))}

    await world.make(**steps("AB"))
    kube.patch("configmaps", "m", {"data": {"C": "1"}})
    kube.patch("deployments", "a", [{"op": "add", "path": f"{GUEST}/containers/0/env/-", "value": {"name": "C"}}])

    await world.make(**steps("A"))

    (container,) = kube.get("deployments", "a")["spec"]["template"]["spec"]["containers"]
    assert (list(kube.get("configmaps", "m")["data"]), [each["name"] for each in container["env"]]) == (["A", "C"],) * 2
    assert (not (await world.run(steps("A"))).changed, world.writes()) == (True, [])


@pytest.mark.parametrize("replaces_a_disk", [False, True])
async def test_another_file_under_the_name_of_an_upload_is_a_replacement(world, kube, tmp_path, replaces_a_disk):
    image = tmp_path / "golden.img"
    step = {"kubevirt_dv": {"name": "golden", "size": "1Gi", "cdi_source": {"upload": {"path": str(image)}}}}
    image.write_bytes(b"january")
    if replaces_a_disk:
        await world.make(None, it=blank("golden"))
    await world.make(it={"kubevirt_dv": step["kubevirt_dv"] | {"allow_data_loss": replaces_a_disk}})
    assert (await world.plan(step)).status == "unchanged"

    image.write_bytes(b"february")
    assert "allow_data_loss" in (await world.one(step)).error
    assert ((await world.one(step, allow_data_loss=True)).error, (await world.plan(step)).status) == (None, "unchanged")
