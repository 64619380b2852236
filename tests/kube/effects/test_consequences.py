"""What a write to a workload, an owner or a volume would take along, and the consent that this takes."""

import pytest
from support.power import preserving
from support.scene import disk, judged, pool, thing, vm
from support.standins import claim, data_volume, guest, replica_set

from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.writes import Create, Delete, Update
from vmflow.kube.objects import CLAIMS, CONFIG_MAPS, SECRETS, STATEFUL_SETS, VMI_SETS, VMIS, VOLUMES

LOSES, INTERRUPTS = ("destroys_data", "farm"), ("interrupts_guest", "farm")


def edit(live, **spec):
    return Update(live, overlaid(live, {"spec": spec}))


def member_of(farm, *more):
    """A VM of the pool with the disk of its template, and with claims that it merely owns."""
    member = vm("farm-0", "root", strategy="Always", templates=["root"], owner=farm)
    return [member, *disk("root", owner=member), *(thing(CLAIMS, name, owner=member) for name in more)]


@pytest.mark.parametrize(
    ("strategy", "more", "refusal"),
    [
        ({}, [], "the disks of 2 of its 3 replicas; scaleInStrategy.proactive.statePreservation: Offline keeps them"),
        (preserving("Disabled"), [], "consent with allow_data_loss"),
        (preserving("Offline"), [], ""),
        (preserving("Online"), [], ""),
        ({"scaleInStrategy": {"unmanaged": {}}}, [], ""),
        (preserving("Offline"), ["cache"], "keeps only those of templates, and not disk vms/cache); consent"),
    ],
)
async def test_scaling_a_pool_in(strategy, more, refusal):
    farm = pool(3, "root", **strategy)
    unasked = await judged(edit(farm, replicas=1), *member_of(farm, *more))
    assert unasked.says(refusal), unasked
    assert unasked.effects == {INTERRUPTS, *[LOSES] * bool(refusal)}
    assert (await judged(edit(farm, replicas=1), *member_of(farm, *more), allow_data_loss=True)).says("")


@pytest.mark.parametrize(("policy", "refusal"), [("Delete", "whenScaled: Retain keeps them"), ("Retain", "")])
async def test_scaling_a_stateful_set_in(policy, refusal):
    spec = {"volumeClaimTemplates": [claim("data")], "persistentVolumeClaimRetentionPolicy": {"whenScaled": policy}}
    assert (await judged(edit(thing(STATEFUL_SETS, "farm", spec | {"replicas": 2}), replicas=1))).says(refusal)


@pytest.mark.parametrize(("strategy", "refusal"), [({}, "allow_data_loss"), ({"unmanaged": {}}, "")])
async def test_another_disk_template_in_a_pool(strategy, refusal):
    farm = pool(1, "root", updateStrategy=strategy)
    other = {"spec": {"dataVolumeTemplates": [data_volume("root", {"http": {"url": "https://images.example/b.img"}})]}}
    verdict = await judged(edit(farm, virtualMachineTemplate=other), *member_of(farm), allow_restart=True)
    assert (verdict.says(refusal), LOSES in verdict.effects) == (True, bool(refusal))


@pytest.mark.parametrize(("phase", "refusal"), [("Released", "allow_data_loss"), ("Bound", "")])
async def test_letting_a_volume_be_deleted(phase, refusal):
    volume = thing(VOLUMES, "pv", {"persistentVolumeReclaimPolicy": "Retain"}, {"phase": phase})
    assert (await judged(edit(volume, persistentVolumeReclaimPolicy="Delete"))).says(refusal)


WEB, APP = thing(VMI_SETS, "web", replica_set(0)["spec"]), thing(CONFIG_MAPS, "app")
DATABASE = thing(SECRETS, "database", owner=APP)


@pytest.mark.parametrize("owners", [[WEB], [APP, DATABASE]], ids=["a set", "owners of any kind"])
async def test_deleting_an_owner_takes_consent_for_the_disk_that_would_go_with_it(owners):
    around = [*owners[1:], thing(CLAIMS, "cache", owner=owners[-1])]
    assert (await judged(Delete(owners[0]), *around)).says(
        "it destroys the data of disk vms/cache; consent with allow_data_loss"
    )
    allowed = await judged(Delete(owners[0]), *around, destroy=True, allow_data_loss=True)
    assert (allowed.refusal, ("destroys_data", "cache") in allowed.effects) == ("", True)


@pytest.mark.parametrize(
    ("pet", "refusal"),
    [
        (
            {"labels": {"app": "web"}},
            "/pet (the selector matches it, so the set may delete it); consent with allow_restart",
        ),
        ({"labels": {"app": "db"}}, ""),
        ({"labels": {"app": "web"}, "owner": vm("pet")}, ""),
    ],
)
async def test_a_new_set_would_adopt_and_delete_a_guest_that_runs_alone(pet, refusal):
    verdict = await judged(Create(WEB), thing(VMIS, "pet", guest(), **pet))
    assert (verdict.says(refusal), verdict.plan.needs_restart) == (True, bool(refusal))
