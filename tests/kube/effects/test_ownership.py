"""Whose an object is, and what follows from that."""

import json

from support.disk_world import blank, effects, template, vm
from support.runs import apply_document, apply_step, web_set
from support.standins import SETS, VMS, machine

DB = {"kubevirt_vm": {"name": "db", "memory": "64Mi"}}
HELM = {"labels": {"app.kubernetes.io/managed-by": "Helm"}}


def add_vm(kube, manager="vmflow", **metadata):
    kube.create(VMS, machine("Halted") | {"metadata": {"name": "db", **metadata}}, manager=manager)


def owner_of(kube, plural, name):
    mark = kube.get(plural, name)["metadata"].get("annotations", {}).get("vmflow.io/owner")
    return mark and json.loads(mark)["pipeline"]


async def test_a_named_pipeline_marks_what_it_creates_and_the_mark_never_shows(world, kube):
    steps = {"data": blank("data"), "db": DB, "web": {"kubevirt_rs": web_set(kube.namespace)}}
    created = await world.make("Shop / тест", **steps)
    (label,) = {kube.get(VMS, "db")["metadata"]["labels"]["vmflow.io/pipeline"]}
    for plural, name in (("datavolumes", "data"), (VMS, "db"), (SETS, "web")):
        assert (kube.names(plural, f"vmflow.io/pipeline={label}"), owner_of(kube, plural, name)) == (
            [name],
            "Shop / тест",
        )
    assert not any(key in repr(created) for key in ("vmflow.io/pipeline", "vmflow.io/owner"))
    assert (not (await world.run(steps, "Shop / тест")).changed, world.writes()) == (True, [])


async def test_an_unnamed_file_and_a_single_flow_record_no_owner(world, kube):
    unnamed = {key: value for key, value in world.document({"db": DB}).items() if key != "name"}
    await apply_document(unnamed)
    await apply_step("kubevirt_pvc", {"name": "data", "namespace": kube.namespace, "size": "1Gi"})
    assert (owner_of(kube, VMS, "db"), owner_of(kube, "persistentvolumeclaims", "data")) == (None, None)


async def test_another_pipeline_may_power_it_and_neither_rewrites_nor_deletes_it(world, kube):
    await world.make("theirs", root=blank("root"), db=vm("db", "root", run_strategy="Manual"))
    for options in ({"memory": "128Mi"}, {"disks": [], "keep_unlisted": False}, {"state": "absent"}):
        step = await world.one({"kubevirt_vm": {"name": "db", **options}}, allow_data_loss=True, allow_restart=True)
        assert ("managed by the pipeline theirs" in step.error, "adopt" in step.error) == (True, True)
    assert world.writes() == []

    assert (await world.one({"kubevirt_vm": {"name": "db", "state": "started"}})).error is None
    assert (owner_of(kube, VMS, "db"), world.mounted_by("db")) == ("theirs", ["root"])


async def test_a_single_step_takes_nothing_from_a_pipeline_s_vm_unless_it_adopts(world, kube):
    await world.make(
        "theirs", root=blank("root"), db=vm("db", "root", run_strategy="Halted"), web=vm("web", run_strategy="Halted")
    )
    for options in ({"name": "db", "disks": [], "keep_unlisted": False}, {"name": "web", "state": "absent"}):
        spec = {"namespace": kube.namespace, "allow_data_loss": True, **options}
        kube.forget_requests()
        assert "managed by the pipeline theirs" in (await apply_step("kubevirt_vm", spec)).error
        assert world.writes() == []
        assert (await apply_step("kubevirt_vm", spec | {"adopt": True})).status == "changed"


async def test_destroy_and_prune_keep_an_object_whose_mark_was_copied_from_its_namesake(world, kube):
    await world.make(it=vm("db", run_strategy="Halted"))
    marks = {key: kube.get(VMS, "db")["metadata"][key] for key in ("labels", "annotations")}
    await world.one({"kubevirt_vm": {"name": "db", "state": "absent"}})
    add_vm(kube, "kubectl-create", **marks)
    kube.forget_requests()

    step = await world.one(DB, destroy=True, allow_data_loss=True)
    assert (await world.run({"other": {"kubevirt_vm": {"name": "no", "state": "absent"}}}, prune=True)).ok

    assert (step.status, world.writes()) == ("unchanged", [])
    assert "nothing says that this pipeline made" in step.notes[0]
    assert ((await world.one(DB, destroy=True, adopt=True)).action, kube.names(VMS)) == ("delete", [])


async def test_an_unnamed_file_destroys_only_what_vmflow_made(world, kube):
    add_vm(kube)
    steps = {"db": DB, "made": {"kubevirt_vm": {"name": "made", "memory": "64Mi", "run_strategy": "Halted"}}}
    unnamed = {key: value for key, value in world.document(steps).items() if key != "name"}
    await apply_document(unnamed | {"steps": {"made": steps["made"]}})
    assert ((await apply_document(unnamed, destroy=True)).ok, kube.names(VMS)) == (True, ["db"])


async def test_adopting_marks_it_once_and_touches_no_guest(world, kube):
    await world.make("theirs", db=DB, data=blank("data"))
    kube.patch(VMS, "db", {"metadata": HELM})
    guest, steps = world.guest("db"), {"db": DB, "data": blank("data")}

    adopted = await world.run(steps, adopt=True)
    assert [(change.before, change.after) for change in adopted.steps["db"].changes] == [
        ("the pipeline theirs", "shop")
    ]
    assert (owner_of(kube, VMS, "db"), owner_of(kube, "datavolumes", "data"), world.guest("db")) == (
        "shop",
        "shop",
        guest,
    )
    assert not (await world.run(steps, adopt=True)).changed
    assert (await world.one(DB, "theirs", destroy=True)).status == "unchanged"
    assert ((await world.one(DB, destroy=True)).notes, kube.names(VMS)) == ([], [])


async def test_destroy_keeps_what_is_somebody_else_s_until_it_adopts_and_a_step_that_only_adjusts_adopts_nothing(
    world, kube
):
    add_vm(kube, **HELM)
    kept = await world.one(DB, destroy=True, allow_data_loss=True)
    assert (kept.status, "is managed by Helm;" in kept.notes[0], world.writes()) == ("unchanged", True, [])
    assert (await world.one({"kubevirt_vm": {"name": "db", "state": "stopped"}}, adopt=True)).status == "unchanged"
    assert ((await world.one(DB, destroy=True, adopt=True)).notes, kube.names(VMS)) == (["adopted from Helm"], [])


async def test_a_template_does_not_take_the_disk_of_another_pipeline(world):
    await world.make("theirs", root=blank("root"))
    step = await world.one(vm("db", "root", data_volume_templates=[template("root")]), allow_data_loss=True)
    assert ("the pipeline theirs" in step.error, effects(step), world.writes()) == (True, set(), [])


async def test_a_vm_goes_without_a_disk_that_another_pipeline_has_adopted(world):
    file = vm("db", "root", run_strategy="Halted", data_volume_templates=[template("root")])
    await world.make(db=file)
    assert (await world.one(blank("root"), "theirs", adopt=True)).error is None
    step = await world.one(file, destroy=True, allow_data_loss=True)
    assert (step.action, step.loses_data, list(world.claims())) == ("delete", False, ["root"])
    assert "the disk root is kept: it is managed by the pipeline theirs" in step.notes


async def test_their_disk_is_not_replaced_even_while_it_is_empty(world, kube):
    await world.make("theirs", data={"kubevirt_dv": {"name": "data", "size": "1Gi", "cdi_source": {"upload": True}}})
    assert "managed by the pipeline theirs" in (await world.one(blank("data"), allow_data_loss=True)).error
    assert (await world.one(blank("data"), allow_data_loss=True, adopt=True)).action == "replace"
    assert owner_of(kube, "datavolumes", "data") == "shop"
