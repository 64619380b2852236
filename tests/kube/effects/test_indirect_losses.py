"""Data that a controller, the garbage collector or a clean-up would take along."""

import pytest
from support.disk_world import blank, effects, mount, template, vm
from support.power import add_pool, wait_until_up
from support.runs import container_disk, web_set
from support.standins import CLAIMS, SETS, VMS, claim, data_volume
from support.waiting import eventually

from vmflow.engine.run import Run
from vmflow.engine.steps.runner import Locks
from vmflow.pipeline.load import load_pipeline
from vmflow.report.text import marks

POOLS = "virtualmachinepools"
RESTORED = "restore-3d28ded4-cf47-4032-a894-86224b481557"
BROKEN = {"kubevirt_vm": {"name": "web", "memory": "64Mi", "disks": container_disk("registry.example/missing")}}


def preserving(preservation):
    return {"scaleInStrategy": {"proactive": {"statePreservation": preservation}}}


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


@pytest.mark.parametrize("preservation", ["Offline", "Online"])
async def test_a_pool_that_preserves_its_disks_is_scaled_in_without_consent(world, kube, preservation):
    add_pool(kube, "farm", 2, template("root"))
    kube.patch(POOLS, "farm", {"spec": preserving(preservation)})
    wait_until_up(kube, 2)
    before = world.claims()
    step = await world.one(scale("VirtualMachinePool", 1))
    assert (step.error, step.loses_data, world.claims()) == (None, False, before)


async def test_it_preserves_only_the_disks_of_templates(world, kube):
    add_pool(kube, "farm", 1, template("root"))
    kube.patch(POOLS, "farm", {"spec": preserving("Offline")})
    wait_until_up(kube, 1)
    owner = {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine", "name": "farm-0"}
    hanging = claim("cache")
    hanging["metadata"]["ownerReferences"] = [owner | {"uid": kube.get(VMS, "farm-0")["metadata"]["uid"]}]
    kube.create(CLAIMS, hanging)
    refused = await world.one(scale("VirtualMachinePool", 0))
    assert (f"and not disk {kube.namespace}/cache); consent" in refused.error, world.writes()) == (True, [])


async def after_a_late_patch(world, step, plural, name, spec):
    """Apply the step, while somebody patches its object between the step's own plan and its write."""
    patches = [{"spec": spec}]

    class Latecomer(Locks):
        async def admit(self):
            while patches:
                world.kube.patch(plural, name, patches.pop())

    async with Run(load_pipeline(world.document({"it": step}))) as run:
        return (await run.apply(locks=Latecomer())).steps["it"]


async def test_a_pool_that_stops_preserving_its_disks_just_before_the_write_is_not_scaled_in(world, kube):
    add_pool(kube, "farm", 2, template("root"))
    kube.patch(POOLS, "farm", {"spec": preserving("Offline")})
    wait_until_up(kube, 2)
    step = await after_a_late_patch(world, scale("VirtualMachinePool", 1), POOLS, "farm", preserving("Disabled"))
    assert ("consent with allow_data_loss" in step.error, kube.get(POOLS, "farm")["spec"]["replicas"]) == (True, 2)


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


async def test_deleting_an_owner_takes_consent_for_the_disk_that_would_go_with_it(world, kube):
    web = {"kubevirt_rs": web_set(kube.namespace, replicas=0)}
    await world.make(web=web)
    owner = {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstanceReplicaSet", "name": "web"}
    hanging = claim("cache")
    hanging["metadata"]["ownerReferences"] = [owner | {"uid": kube.get(SETS, "web")["metadata"]["uid"]}]
    kube.create(CLAIMS, hanging)

    refused = await world.one({"kubevirt_rs": {"name": "web", "state": "absent"}})
    assert f"it destroys the data of disk {kube.namespace}/cache; consent with allow_data_loss" in refused.error
    assert effects(await world.one(web, destroy=True, allow_data_loss=True)) == {("destroys_data", "cache")}


@pytest.mark.parametrize("made_by", ["a step", "a template"])
async def test_a_clean_up_keeps_a_clone_that_has_become_the_only_copy(world, kube, made_by):
    await world.make(old=blank("old"))
    source = {"pvc": {"name": "old", "namespace": kube.namespace}}
    new = {"kubevirt_dv": {"name": "new", "size": "2Gi", "cdi_source": source}}
    if made_by == "a template":
        new = vm("db", "new", data_volume_templates=[template("new", source)])
    steps = {"new": new, "old": {"needs": ["new"], "kubevirt_dv": {"name": "old", "state": "absent"}}}

    result = await world.run({**steps, "scratch": blank("scratch"), "web": BROKEN}, clean_up=True)
    assert "may be the only copy of its data" in result.steps["new"].notes[-1]
    kube.wait_until_gone(VMS, "web")
    eventually(lambda: list(world.claims()) == ["new"], world.claims)


async def test_a_clean_up_removes_a_clone_whose_original_is_still_there(world):
    await world.make(old=blank("old"))
    new = {"kubevirt_dv": {"name": "new", "cdi_source": {"pvc": {"name": "old"}}}}
    await world.run({"new": new, "web": BROKEN}, clean_up=True)
    eventually(lambda: list(world.claims()) == ["old"], world.claims)


async def test_a_clean_up_keeps_a_new_disk_that_an_older_vm_has_come_to_mount(world):
    await world.make(root=blank("root"), db=vm("db", "root", state="stopped"))
    result = await world.run({"more": blank("more"), "db": vm("db", "root", "more"), "web": BROKEN}, clean_up=True)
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


async def test_another_disk_under_the_boot_entry_and_other_detaches_are_only_marked(world):
    await world.make(**{name: blank(name) for name in "abc"}, db=vm("db", "a", "b", run_strategy="Halted"))
    step = await world.one(vm("db", "c"))
    assert (step.error, step.loses_data) == (None, False)
    assert effects(step) == {("detaches_disk", "a"), ("detaches_disk", "b")}


@pytest.mark.parametrize(
    ("entry", "name", "annotations"),
    [(0, f"{RESTORED}-root", {}), (1, f"{RESTORED}-data", {}), (0, "db-root-2", {"restore.kubevirt.io/name": "db"})],
)
async def test_the_unchanged_file_does_not_undo_a_restore(world, kube, entry, name, annotations):
    file = vm("db", "root", "data", run_strategy="Halted", data_volume_templates=[template("root"), template("data")])
    await world.make(db=file)
    kube.create("datavolumes", data_volume(name, annotations=annotations))
    restore = [
        {"op": "replace", "path": f"/spec/dataVolumeTemplates/{entry}/metadata/name", "value": name},
        {"op": "replace", "path": f"/spec/template/spec/volumes/{entry}/dataVolume/name", "value": name},
    ]
    kube.patch(VMS, "db", restore)

    step = await world.one(file)
    assert ("a restore put it there" in step.error, step.loses_data) == (True, True)
    assert (world.mounted_by("db")[entry], world.writes()) == (name, [])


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
