"""What a DECORT step refuses, and what it never sends twice."""

import asyncio

import pytest
from support.decort import EXTNET, IN_DEMO, NEW, VINS, WEB, Lab
from support.snapshots import CONSENT

DISK = {"name": "data", "account_name": "demo", "size": 5}
RESTORE = {"snapshot": "before", "vm": "web", **IN_DEMO}


@pytest.fixture
def lab():
    return Lab()


def networks(lab):
    return [nic.net_type for nic in lab.state.compute("web").interfaces]


async def test_a_pipeline_detaches_the_network_that_it_attached_and_says_so(lab):
    await lab.converge(NEW | {"networks": [VINS, EXTNET]}, name="shop")
    step = await lab.converge(NEW | {"networks": [VINS]}, name="shop")
    assert ([each.type for each in step.effects], networks(lab)) == (["detaches_network"], ["VINS"])


@pytest.mark.parametrize("name", ["shop", None])
@pytest.mark.parametrize(("keep_unlisted", "left"), [(True, ["VINS", "EXTNET"]), (False, ["VINS"])])
async def test_a_network_of_somebody_else_s_waits_for_keep_unlisted(lab, name, keep_unlisted, left):
    spec = NEW | {"networks": [VINS]}
    await lab.converge(spec, name=name)
    vm = lab.state.compute("web")
    vm.interfaces.append(lab.state.new_interface("EXTNET", 3, "", vm.interfaces))

    assert ("keep_unlisted" in (await lab.vm(spec, name=name, **CONSENT)).error, lab.writes) == (True, [])
    await lab.converge(spec | {"keep_unlisted": keep_unlisted}, name=name)
    assert networks(lab) == left


async def test_another_pipeline_may_power_a_vm_and_neither_resizes_nor_deletes_it(lab):
    await lab.converge(NEW, name="theirs")
    for change in ({"ram": 4096}, {"state": "absent"}):
        step = await lab.vm(WEB | change, name="shop", **CONSENT)
        assert ("managed by the pipeline theirs" in step.error, lab.writes) == (True, [])
    await lab.converge(WEB | {"state": "poweredoff"}, name="shop")


async def test_a_destroy_keeps_a_vm_that_was_made_by_hand(lab):
    lab.state.add_compute("web")
    step = await lab.vm(NEW, name="shop", destroy=True, allow_data_loss=True)
    assert ("nothing says that this pipeline made" in step.notes[0], lab.writes) == (True, [])


@pytest.mark.parametrize(
    ("more", "status"),
    [({}, "DELETED"), ({"permanently": True}, "DESTROYED"), ({"allow_data_loss": True}, "DESTROYED")],
)
async def test_absent_means_the_recycle_bin(lab, more, status):
    vm = lab.state.add_compute("web")
    await lab.converge(WEB | {"state": "absent"} | more)
    assert vm.status == status


async def test_a_change_to_an_option_that_cannot_be_read_back_is_told(lab):
    spec = NEW | {"ssh_key": "ssh-ed25519 AAAAold", "ssh_key_user": "ops"}
    await lab.converge(spec, name="shop")
    assert (await lab.vm(spec, name="shop")).pending == []
    (pending,) = (await lab.vm(spec | {"ssh_key": "ssh-ed25519 AAAAnew"}, name="shop")).pending
    assert pending.reason.startswith("ssh_key applies at creation only")


@pytest.mark.parametrize(
    ("kind", "spec", "call"),
    [
        ("decort_kvmvm", WEB | {"state": "restarted"}, "compute/reboot"),
        ("decort_restore", RESTORE, "compute/snapshotRollback"),
    ],
)
async def test_a_call_whose_effect_cannot_be_seen_is_not_sent_again(lab, kind, spec, call):
    lab.state.add_compute("web", tech_status="STARTED")
    await lab.converge({"name": "before", "vm": "web", **IN_DEMO}, "decort_snapshot")
    lab.sim.add_fault(call, status=504, when="after")
    step = await lab.one(kind, spec, **CONSENT)
    assert ("nothing shows whether" in step.error, lab.writes.count(call)) == (True, 1)
    if kind == "decort_restore":
        assert ("nothing shows whether" in (await lab.one(kind, spec, **CONSENT)).error, lab.writes) == (True, [])


async def test_a_write_may_take_longer_than_a_request_usually_may(lab):
    deliver, sent = lab.wire.handle_async_request, []

    async def slowly(request):
        if request.url.path.endswith("disks/create"):
            sent.append(request)
            await asyncio.sleep(1.5)
        return await deliver(request)

    lab.wire.handle_async_request = slowly
    lab.env["VMFLOW_REQUEST_TIMEOUT"] = "1"
    await lab.converge(DISK, "decort_disk")
    assert len(sent) == 1


async def test_of_two_runs_whose_locks_do_not_meet_the_later_takes_its_disk_back(lab):
    deliver = lab.wire.handle_async_request

    async def overtaken(request):
        if request.url.path.endswith("disks/create"):
            lab.state.add_disk("data", 5)
        return await deliver(request)

    lab.wire.handle_async_request = overtaken
    step = await lab.converge(DISK, "decort_disk")
    assert [each.id for each in lab.live("disks", "data")] == [step.outputs["id"]]
