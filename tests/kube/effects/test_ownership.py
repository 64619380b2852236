"""Whose an object is, and what follows from that."""

import json

import pytest
from support.disk_world import blank, template, vm
from support.power import add_pool
from support.runs import apply_document, apply_step, web_set
from support.standins import SETS, VMS, machine

from vmflow.errors import InvalidInput

DB = {"kubevirt_vm": {"name": "db", "memory": "64Mi"}}
MANAGERS = {
    "the Helm release shop": {"annotations": {"meta.helm.sh/release-name": "shop"}},
    "Helm": {"labels": {"app.kubernetes.io/managed-by": "Helm"}},
    "the Argo CD application shop": {"annotations": {"argocd.argoproj.io/tracking-id": "shop:kubevirt.io/VM:vms/db"}},
    "the Flux Kustomization apps": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}},
    "a newer vmflow": {"annotations": {"vmflow.io/owner": '{"version": 2}'}},
}


def add_vm(kube, **metadata):
    kube.create(VMS, machine("Halted") | {"metadata": {"name": "db", **metadata}})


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


async def test_an_unnamed_file_and_a_single_flow_record_no_owner_and_cannot_adopt(world, kube):
    unnamed = {key: value for key, value in world.document({"db": DB}).items() if key != "name"}
    await apply_document(unnamed)
    await apply_step("kubevirt_pvc", {"name": "data", "namespace": kube.namespace, "size": "1Gi"})
    assert (owner_of(kube, VMS, "db"), owner_of(kube, "persistentvolumeclaims", "data")) == (None, None)
    with pytest.raises(InvalidInput, match="give the file a name"):
        await apply_document(unnamed, adopt=True)


@pytest.mark.parametrize("manager", MANAGERS)
async def test_destroy_keeps_what_is_somebody_else_s_and_names_its_manager(world, kube, manager):
    add_vm(kube, **MANAGERS[manager])
    step = await world.one(DB, destroy=True, allow_data_loss=True)
    assert (step.status, f"is managed by {manager};" in step.notes[0], world.writes()) == ("unchanged", True, [])


async def test_destroy_keeps_a_member_of_a_pool(world, kube):
    add_pool(kube, "farm", 1)
    kube.wait_until(VMS, "farm-0")
    step = await world.one({"kubevirt_vm": {"name": "farm-0", "memory": "64Mi"}}, destroy=True)
    assert ("managed by the VirtualMachinePool farm" in step.notes[0], world.writes()) == (True, [])


async def test_apply_updates_it_and_absent_deletes_it_each_with_a_note(world, kube):
    await world.make("theirs", db={"kubevirt_vm": {**DB["kubevirt_vm"], "run_strategy": "Halted"}})
    note = "it is managed by the pipeline theirs, which may undo this"
    assert note in (await world.one({"kubevirt_vm": {"name": "db", "memory": "128Mi"}})).notes
    assert (await world.one(DB, destroy=True)).status == "unchanged"
    assert owner_of(kube, VMS, "db") == "theirs"
    assert (note in (await world.one({"kubevirt_vm": {"name": "db", "state": "absent"}})).notes, kube.names(VMS)) == (
        True,
        [],
    )


async def test_an_object_with_no_mark_or_a_copied_one_is_destroyed_with_a_note(world, kube):
    await world.make("theirs", first={"kubevirt_vm": {"name": "first", "memory": "64Mi", "run_strategy": "Halted"}})
    add_vm(kube, **{key: kube.get(VMS, "first")["metadata"][key] for key in ("labels", "annotations")})
    step = await world.one(DB, destroy=True)
    assert (step.notes, kube.names(VMS)) == (
        ["it bears no owner's mark, and is removed because the file describes it"],
        ["first"],
    )


async def test_adopting_marks_it_once_and_touches_no_guest(world, kube):
    await world.make("theirs", db=DB, data=blank("data"))
    kube.patch(VMS, "db", {"metadata": MANAGERS["Helm"]})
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


async def test_a_step_that_only_adjusts_adopts_nothing_and_destroy_can_adopt(world, kube):
    add_vm(kube, **MANAGERS["Helm"])
    assert (await world.one({"kubevirt_vm": {"name": "db", "state": "stopped"}}, adopt=True)).status == "unchanged"
    assert ((await world.one(DB, destroy=True, adopt=True)).notes, kube.names(VMS)) == (["adopted from Helm"], [])


async def test_a_manager_that_comes_after_the_mark_counts(world, kube):
    await world.make(db=DB)
    kube.patch(VMS, "db", {"metadata": MANAGERS["the Helm release shop"]})
    assert (await world.one(DB, destroy=True)).status == "unchanged"


async def test_a_vm_goes_without_a_disk_of_another_pipeline_that_its_template_names(world):
    await world.make("theirs", root=blank("root"))
    file = vm("db", "root", data_volume_templates=[template("root")])
    await world.make(db=file)
    step = await world.one(file, destroy=True, allow_data_loss=True)
    assert (step.action, step.loses_data, list(world.claims())) == ("delete", False, ["root"])
    assert "the disk root is kept: it is managed by the pipeline theirs" in step.notes


async def test_replacing_their_disk_takes_consent_even_while_it_is_empty_and_leaves_it_theirs(world, kube):
    await world.make("theirs", data={"kubevirt_dv": {"name": "data", "size": "1Gi", "cdi_source": {"upload": True}}})
    assert "managed by the pipeline theirs; consent with allow_data_loss" in (await world.one(blank("data"))).error
    assert (await world.one(blank("data"), allow_data_loss=True)).action == "replace"
    assert owner_of(kube, "datavolumes", "data") == "theirs"
