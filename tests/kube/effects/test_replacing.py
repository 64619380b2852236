"""Nothing goes until its replacement can be made, and nothing is stopped for a step that cannot run."""

import itertools

import pytest
from support.disk_world import blank, template, vm
from support.objects import config_map, k8s
from support.runs import plan_document
from support.snapshots import data_on
from support.standins import CLAIMS, VMS

URL = "https://images.example/a.img"


def replaced(name, source, **options):
    return {"kubevirt_dv": {"name": name, "size": "1Gi", "cdi_source": source, **options}}


async def test_the_disk_of_a_template_is_kept_and_a_failed_step_does_not_say_that_data_was_lost(world, kube):
    await world.make(db=vm("db", "root", run_strategy="Halted", data_volume_templates=[template("root")]))
    edited = [template("root", {"pvc": {"name": "typo", "namespace": kube.namespace}})]
    step = await world.one(vm("db", "root", data_volume_templates=edited), allow_data_loss=True)
    assert ("its replacement could not be made" in step.error, world.writes()) == (True, [])

    step = await world.one(vm("db", "root", data_volume_templates=[template("root", {"http": {"url": URL}})]))
    assert (step.status, step.notes, step.effects) == ("failed", [], [])


@pytest.mark.parametrize("kind", ["kubevirt_dv", "kubevirt_pvc", "template"])
async def test_a_new_source_that_fails_leaves_the_old_disk_and_nothing_else(world, kube, images, kind):
    def file(image):
        source = {"http": {"url": images.url(image)}}
        if kind == "template":
            return vm("db", "data", run_strategy="Halted", data_volume_templates=[template("data", source)])
        return {kind: {"name": "data", "size": "1Gi", "cdi_source": source}}

    await world.make(it=file("a.img"))
    before = world.claims(), data_on(kube, "data")

    step = await world.one(file("missing.img"), allow_data_loss=True)

    assert "the disk data is kept" in step.error and "404" in step.error
    assert ((world.claims(), data_on(kube, "data")), step.effects) == (before, [])


async def test_a_kill_at_any_write_leaves_a_filled_disk_and_the_rerun_keeps_what_the_file_does_not_say(world, kube):
    await world.make(data=blank("data", volume_mode="Block"))
    kube.patch("datavolumes", "data", {"metadata": {"labels": {"tier": "db"}}})
    for writes in itertools.count(1):
        step = replaced("data", {"http": {"url": f"{URL}?try={writes}"}})
        if not await world.killed_after(writes, step, allow_data_loss=True):
            break
        volumes = [each for each in kube.list("datavolumes") if "deletionTimestamp" not in each["metadata"]]
        assert "Succeeded" in [each.get("status", {}).get("phase") for each in volumes]
        assert (await world.one(step, allow_data_loss=True)).error is None
        claim = kube.get(CLAIMS, "data")
        assert (list(world.claims()), claim["spec"]["volumeMode"]) == (["data"], "Block")
        assert kube.get("datavolumes", "data")["metadata"]["labels"]["tier"] == "db"
        assert (await world.plan(step)).status == "unchanged"
    assert writes > 3


async def test_no_vm_is_stopped_for_a_replacement_that_cannot_run(world, kube):
    await world.make(data=blank("data"), db=vm("db", "data"))
    guest = world.guest("db")
    for source, flags, cause, other in [
        ({"http": {"url": URL}}, {}, "allow_data_loss", "first"),
        ({"pvc": {"name": "typo"}}, {"allow_data_loss": True}, "typo does not exist", "second"),
    ]:
        steps = {
            "stop": {"kubevirt_vm": {"name": "db", "state": "stopped"}},
            "data": {"needs": ["stop"], **replaced("data", source)},
            "start": {"needs": ["data"], "kubevirt_vm": {"name": "db", "state": "started"}},
            "other": k8s(config_map(other)),
        }
        planned = await plan_document(world.document(steps), **flags)
        assert "it will not be begun, because data cannot run" in planned.steps["stop"].notes

        kube.forget_requests()
        result = await world.run(steps, **flags)
        assert [result.steps[key].status for key in steps] == ["skipped", "failed", "skipped", "changed"]
        assert (cause in result.steps["data"].error, result.steps["data"].effects) == (True, [])
        assert (world.guest("db"), world.writes()) == (guest, [("create", "configmaps")])


async def test_with_consent_a_vm_is_stopped_for_a_disk_whose_source_an_earlier_step_makes(world, kube):
    await world.make(data=blank("data"), db=vm("db", "data"))
    before = world.claims()
    steps = {
        "gold": blank("gold"),
        "stop": {"kubevirt_vm": {"name": "db", "state": "stopped"}},
        "data": {"needs": ["stop"], **replaced("data", {"pvc": {"name": "gold"}})},
        "start": {"needs": ["data"], "kubevirt_vm": {"name": "db", "state": "started"}},
    }
    assert (await world.run(steps, allow_data_loss=True)).ok
    assert (world.claims()["data"] != before["data"], kube.get(VMS, "db")["status"]["ready"]) == (True, True)
