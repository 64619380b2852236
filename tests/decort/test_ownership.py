"""Whose a DECORT object is, and the gate before its deletion."""

import pytest
from support.clock import past_fail_after
from support.decort import EXTNET, NEW, VINS, WEB, Lab, environment

from vmflow.engine.run import Run
from vmflow.engine.steps.runner import Locks
from vmflow.pipeline.load import load_pipeline

DISK = {"name": "data", "account_name": "demo", "size": 10}


async def as_pipeline(lab, name, steps, locks=None, **flags):
    lab.sim.requests.clear()
    with lab.plugged_in():
        async with Run(load_pipeline({"name": name, "steps": steps}), **flags) as run:
            return await run.apply(locks=locks or Locks())


async def test_each_kind_is_kept_from_another_pipeline_s_destroy_unless_that_adopts(lab):
    created = await as_pipeline(lab, "shop [α]", environment())
    assert "vmflow-owner" not in created.to_json()
    assert not (await as_pipeline(lab, "shop [α]", environment())).changed

    kept = await as_pipeline(lab, "other", environment(), destroy=True, allow_data_loss=True)
    assert ["managed by the pipeline shop [α]" in step.notes[0] for step in kept.steps.values()] == [True] * 4
    assert (kept.ok, lab.writes) == (True, [])

    gone = await as_pipeline(lab, "other", environment(), destroy=True, allow_data_loss=True, adopt=True)
    assert [(step.action, step.error) for step in gone.steps.values()] == [("delete", None)] * 4


async def test_the_mark_outlives_a_new_description_a_restart_and_the_recycle_bin(lab):
    await as_pipeline(lab, "shop", {"vm": {"decort_kvmvm": NEW}})
    for options in ({"annotation": "new", "cpu": 1}, {"annotation": ""}, {"state": "absent", "permanently": False}, {}):
        assert (await lab.vm({**WEB, **options}, name="shop", allow_restart=True)).error is None
    assert "managed by the pipeline shop" in (await lab.vm(NEW, destroy=True)).notes[0]


async def test_a_description_that_was_copied_owns_nothing(lab):
    await as_pipeline(lab, "shop", {"vm": {"decort_kvmvm": {**NEW, "name": "original"}}})
    lab.state.add_compute("web", desc=lab.state.compute("original").desc)
    step = await lab.vm(NEW, name="shop", destroy=True)
    assert (step.action, "nothing says that this pipeline made" in step.notes[0]) == ("none", True)


async def test_nor_does_one_that_was_copied_to_a_later_vm_of_the_same_name(lab):
    await lab.vm(NEW, name="shop")
    lab.state.compute("web").created += 86400
    assert ((await lab.vm(NEW, name="shop", destroy=True)).action, lab.writes) == ("none", [])


async def test_a_vm_is_adopted_by_one_call_and_a_disk_says_that_it_cannot_be(lab):
    lab.state.add_compute("web", cpu=2, ram=2048, tech_status="STARTED", desc="front end")
    lab.state.add_disk("data")
    steps = {"vm": {"decort_kvmvm": NEW}, "disk": {"decort_disk": DISK}}
    result = await as_pipeline(lab, "shop", steps, adopt=True)
    assert (result.ok, lab.writes) == (True, ["compute/update"])
    assert lab.state.compute("web").desc.startswith("front end [vmflow-owner v2 shop ")
    assert result.steps["disk"].notes[0].startswith("not adopted")
    assert not (await as_pipeline(lab, "shop", steps, adopt=True)).changed


async def test_a_disk_that_is_attached_after_the_plan_is_not_even_asked_to_go():
    lab = Lab()
    disk, vm = lab.state.add_disk("data"), lab.state.add_compute("web")

    class Latecomer(Locks):
        async def admit(self):
            disk.compute_id, disk.status = vm.id, "ASSIGNED"

    absent = {"it": {"decort_disk": {**DISK, "state": "absent"}}}
    with past_fail_after("is in use by the VM web"):
        step = (await as_pipeline(lab, "shop", absent, Latecomer())).steps["it"]
    assert ("is in use by the VM web" in step.error, lab.writes) == (True, [])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"state": "absent"}, {"interrupts_guest", "detaches_disk"}),
        ({"state": "absent", "allow_data_loss": True}, {"destroys_data", "interrupts_guest", "detaches_disk"}),
        ({"state": "absent", "permanently": False}, {"interrupts_guest", "detaches_disk"}),
        ({"state": "poweredoff"}, {"interrupts_guest"}),
        ({"data_disks": []}, {"detaches_disk"}),
        ({"tags": {"role": "web"}}, set()),
    ],
)
async def test_a_plan_lists_its_effects(options, expected):
    lab = Lab()
    lab.state.add_disk("data", compute_id=lab.state.add_compute("web", tech_status="STARTED").id, status="ASSIGNED")
    step = await lab.vm({**WEB, **options}, dry_run=True)
    assert ({effect.type for effect in step.effects}, step.target) == (expected, "VM demo/demo/web")


async def test_keep_unlisted_makes_the_lists_additive(lab):
    first, second = (lab.state.add_disk(name).id for name in "ab")
    await lab.converge(
        {**NEW, "networks": [VINS], "data_disks": [first], "port_forwards": [{"ext_port": 1, "int_port": 1}]}
    )
    more = {"networks": [EXTNET], "data_disks": [second], "port_forwards": [{"ext_port": 2, "int_port": 2}]}
    await lab.converge({**WEB, **more, "keep_unlisted": True})
    assert lab.first_writes == ["compute/netAttach", "compute/diskAttach", "compute/pfwAdd"]
