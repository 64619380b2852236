"""Data that a controller, the garbage collector or a clean-up would take along."""

import pytest
from support.clock import past_fail_after
from support.disk_world import blank, effects, mount, template, vm
from support.power import add_pool, preserving, wait_until_up
from support.runs import container_disk, web_set
from support.standins import CLAIMS, SETS, VMS, claim, data_volume
from support.waiting import eventually

from vmflow.engine.run import Run
from vmflow.engine.steps.runner import Locks
from vmflow.pipeline.load import load_pipeline
from vmflow.report.text import marks

POOLS = "virtualmachinepools"
BROKEN = {"kubevirt_vm": {"name": "web", "memory": "64Mi", "disks": container_disk("registry.example/missing")}}


def scale(kind, replicas, **options):
    return {"k8s_scale": {"kind": kind, "name": "farm", "replicas": replicas, **options}}


async def test_scaling_a_pool_in_takes_consent_for_the_disks_of_its_vms(world, kube):
    add_pool(kube, "farm", 3, template("root"))
    wait_until_up(kube, 3)
    planned = await world.plan(scale("VirtualMachinePool", 1))
    assert (planned.loses_data, effects(planned)) == (True, {("destroys_data", "farm"), ("interrupts_guest", "farm")})

    refused = await world.one(scale("VirtualMachinePool", 1))
    assert "the disks of 2 of its 3 replicas" in refused.error
    assert (refused.effects, marks(refused), world.writes()) == ([], [], [])

    assert (await world.one(scale("VirtualMachinePool", 1), allow_data_loss=True)).loses_data
    eventually(lambda: len(world.claims()) == 1, "two disks to go")


async def cleaned_up(world, **steps):
    """The result of these steps in a run that fails, and removes what it has made."""
    with past_fail_after("ImagePull"):
        return await world.run({**steps, "web": BROKEN}, clean_up=True)


async def after_a_late_patch(world, step, plural, name, spec):
    """Apply the step, while somebody patches its object between the step's own plan and its write."""
    patches = [{"spec": spec}]

    class Latecomer(Locks):
        async def admit(self):
            while patches:
                world.kube.patch(plural, name, patches.pop())

    async with Run(load_pipeline(world.document({"it": step}))) as run:
        return (await run.apply(locks=Latecomer())).steps["it"]


async def test_a_pool_is_scaled_in_without_consent_only_if_it_still_preserves_its_disks_at_the_write(world, kube):
    add_pool(kube, "farm", 2, template("root"))
    kube.patch(POOLS, "farm", {"spec": preserving("Offline")})
    wait_until_up(kube, 2)
    step = await after_a_late_patch(world, scale("VirtualMachinePool", 1), POOLS, "farm", preserving("Disabled"))
    assert ("consent with allow_data_loss" in step.error, kube.get(POOLS, "farm")["spec"]["replicas"]) == (True, 2)

    before = world.claims()
    kube.patch(POOLS, "farm", {"spec": preserving("Offline")})
    step = await world.one(scale("VirtualMachinePool", 1))
    assert (step.error, step.loses_data, world.claims()) == (None, False, before)


async def test_a_scale_out_that_has_become_a_scale_in_says_that_it_interrupts_guests(world, kube):
    await world.make(farm={"kubevirt_rs": web_set(kube.namespace, name="farm", replicas=0)})
    step = scale("VirtualMachineInstanceReplicaSet", 1, wait=False)
    assert effects(await after_a_late_patch(world, step, SETS, "farm", {"replicas": 2})) == {
        ("interrupts_guest", "farm")
    }


async def test_scaling_in_a_stateful_set_that_deletes_its_claims_takes_consent(world, kube):
    pod = {"metadata": {"labels": {"app": "farm"}}, "spec": {"containers": [{"name": "main", "image": "db"}]}}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": "farm"}}, "template": pod}
    spec |= {"volumeClaimTemplates": [claim("data")], "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}
    kube.create("statefulsets", {"metadata": {"name": "farm"}, "spec": spec})
    assert "whenScaled: Retain keeps them" in (await world.one(scale("StatefulSet", 1))).error
    assert world.writes() == []


@pytest.mark.parametrize("made_by", ["a step", "a template"])
async def test_a_clean_up_keeps_a_clone_that_has_become_the_only_copy(world, kube, made_by):
    await world.make(old=blank("old"))
    source = {"pvc": {"name": "old", "namespace": kube.namespace}}
    new = {"kubevirt_dv": {"name": "new", "size": "2Gi", "cdi_source": source}}
    if made_by == "a template":
        new = vm("db", "new", data_volume_templates=[template("new", source)])
    steps = {"new": new, "old": {"needs": ["new"], "kubevirt_dv": {"name": "old", "state": "absent"}}}

    result = await cleaned_up(world, **steps, scratch=blank("scratch"))
    assert "may be the only copy of its data" in result.steps["new"].notes[-1]
    kube.wait_until_gone(VMS, "web")
    eventually(lambda: list(world.claims()) == ["new"], world.claims)


async def test_a_clean_up_removes_a_clone_whose_original_is_still_there(world):
    await world.make(old=blank("old"))
    new = {"kubevirt_dv": {"name": "new", "cdi_source": {"pvc": {"name": "old"}}}}
    await cleaned_up(world, new=new)
    eventually(lambda: list(world.claims()) == ["old"], world.claims)


async def test_a_clean_up_keeps_a_new_disk_that_an_older_vm_has_come_to_mount(world):
    await world.make(root=blank("root"), db=vm("db", "root", state="stopped"))
    result = await cleaned_up(world, more=blank("more"), db=vm("db", "root", "more"))
    assert "in use by the VirtualMachine db" in result.steps["more"].notes[-1]
    assert sorted(world.claims()) == ["more", "root"]


async def test_a_list_without_the_boot_disk_takes_consent_and_keep_unlisted_adds_to_it(world):
    await world.make(root=blank("root"), new=blank("new"), db=vm("db", "root", run_strategy="Halted"))
    only_new = {"name": "db", "disks": [mount("more", "new")]}

    refused = await world.one({"kubevirt_vm": only_new})
    assert "/root (the VM boots from it); consent with allow_data_loss" in refused.error
    assert (refused.loses_data, world.writes()) == (True, [])

    additive = {"kubevirt_vm": {**only_new, "keep_unlisted": True}}
    assert [(await world.one(additive)).status for _ in range(2)] == ["changed", "unchanged"]
    assert world.mounted_by("db") == ["root", "new"]

    assert effects(await world.one({"kubevirt_vm": only_new}, allow_data_loss=True)) == {("detaches_disk", "root")}


async def test_the_unchanged_file_does_not_undo_a_restore(world, kube):
    file = vm("db", "root", run_strategy="Halted", data_volume_templates=[template("root")])
    await world.make(db=file)
    kube.create("datavolumes", data_volume("root-2", annotations={"restore.kubevirt.io/name": "db"}))
    places = ("/spec/dataVolumeTemplates/0/metadata/name", "/spec/template/spec/volumes/0/dataVolume/name")
    kube.patch(VMS, "db", [{"op": "replace", "path": each, "value": "root-2"} for each in places])

    step = await world.one(file)
    assert ("a restore put it there" in step.error, step.loses_data) == (True, True)
    assert (world.mounted_by("db"), world.writes()) == (["root-2"], [])


@pytest.fixture
async def cloned_from_afar(world, new_kube):
    """Makes a VM whose disk comes from another namespace, which then goes."""

    async def make(**options):
        afar = new_kube()
        afar.create("datavolumes", data_volume("gold"))
        afar.let_clone(world.kube.namespace)
        source = {"pvc": {"name": "gold", "namespace": afar.namespace}}
        await world.make(db=vm("db", "root", data_volume_templates=[template("root", source)], **options))
        world.kube.wait_until("datavolumes", "root", lambda volume: volume["status"]["claimName"])
        afar.delete("namespaces", afar.namespace)
        # Spares the test the namespace controller's pace.
        afar.http.put(afar.path("namespaces", afar.namespace, "finalize"), json={"metadata": {"name": afar.namespace}})
        afar.wait_until_gone("namespaces", afar.namespace)

    return make


async def test_a_vm_goes_and_its_disk_stays_though_the_source_of_the_clone_is_gone(world, kube, cloned_from_afar):
    await cloned_from_afar()
    before = world.claims()
    step = await world.one({"kubevirt_vm": {"name": "db", "state": "absent"}})
    assert (step.error, kube.names(VMS), world.claims()) == (None, [], before)
    assert "ownerReferences" not in kube.get(CLAIMS, "root")["metadata"]


async def test_nothing_is_changed_if_a_disk_cannot_be_freed_from_its_vm(world, kube, cloned_from_afar):
    kube.tune(hold_import=True)
    await cloned_from_afar(wait=False)
    step = await world.one({"kubevirt_vm": {"name": "db", "state": "absent"}})
    assert ("cannot be freed from the VM, so nothing was changed" in step.error, world.writes()) == (True, [])
