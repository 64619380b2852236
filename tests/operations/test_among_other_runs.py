"""Retention, repair, office hours, restores, rolls and evacuation respect each other's work."""

import asyncio
import json

import pytest
from support.clock import past_fail_after, past_the_deadline
from support.disk_world import World, blank, template, vm
from support.nodes import Nodes
from support.power import ENV, switch
from support.runs import RecordingListener, apply_document, container_disk, watched
from support.snapshots import CONSENT, SNAPSHOTS, restore, snapshot
from support.standins import VMIS, VMS

from vmflow import flows
from vmflow.engine.host import Host
from vmflow.operations.snapshots.request import scheduled_snapshots

DB = vm("db", "root", data_volume_templates=[template("root")], labels=ENV)


@pytest.fixture
def world(kube):
    return World(kube)


def rotate(kube, listener=None, **rules):
    host = Host()
    host.listeners += filter(None, [listener])
    request = {"namespaces": [kube.namespace], "selector": "env=dev", **rules}
    return scheduled_snapshots({}, **request).run(host)


async def test_a_snapshot_by_hand_removes_none_that_the_schedule_would_keep(world, kube):
    await world.make(db=DB)
    await rotate(kube, keep_daily=7)
    nightly = kube.names(SNAPSHOTS)
    await rotate(kube, keep_last=1)
    assert set(nightly) < set(kube.names(SNAPSHOTS))


async def test_a_run_that_waited_for_the_lock_keeps_what_was_unfinished_when_it_began(world, kube):
    await world.make(db=DB)
    kube.tune(hold_snapshot_readiness=True)
    async with watched(lambda heard: rotate(kube, heard, keep_last=5)) as (first, heard):
        await heard.hears("not ready to use yet", first)
        kube.forget_requests()
        second = asyncio.create_task(rotate(kube, keep_last=5))
        while not any(each.resource == SNAPSHOTS and each.verb == "list" for each in kube.requests()):
            await asyncio.sleep(0.05)
        kube.tune(hold_snapshot_readiness=False)
        await asyncio.gather(first, second)
    assert len(kube.names(SNAPSHOTS)) == 2


async def test_retention_keeps_the_snapshot_that_a_killed_restore_needs(world, kube):
    await world.make(db=DB)
    await rotate(kube, keep_last=1)
    (good,) = kube.names(SNAPSHOTS)
    kube.tune(hold_termination=True)
    document = world.document({"it": restore(snapshot=good)})
    async with watched(lambda heard: apply_document(document, [heard], **CONSENT)) as (run, heard):
        await heard.hears("shutting down", run)
    kube.tune(hold_termination=False)
    kube.wait_until_gone(VMIS, "db")

    await rotate(kube, keep_last=1)

    assert good in kube.names(SNAPSHOTS)
    assert ((await apply_document(document, **CONSENT)).ok, kube.get(VMS, "db")["status"]["ready"]) == (True, True)


async def test_neither_a_repair_nor_an_apply_starts_a_vm_under_a_live_restore(world, kube):
    await world.make(db=DB, before=snapshot())
    kube.tune(hold_termination=True)
    document = world.document({"it": restore()}, "ops")
    async with watched(lambda heard: apply_document(document, [heard], **CONSENT)) as (run, heard):
        await heard.hears("shutting down", run)
        own = world.document({"db": DB})
        await flows.check_drift(own, repair=True)
        waiting = RecordingListener()
        apply = asyncio.create_task(apply_document(own, [waiting]))
        await waiting.hears("another run is at work on it (a restore)", apply)
        assert kube.get(VMS, "db")["spec"]["runStrategy"] == "Halted"
        kube.tune(hold_termination=False)
        assert ((await run).ok, (await apply).ok) == (True, True)


async def test_the_morning_does_not_start_what_was_stopped_on_purpose_at_night(world, kube):
    matching = {"namespaces": [kube.namespace], "selector": "env=dev"}
    await world.make(db=vm("db", labels=ENV, state="started"))
    await switch("stop", **matching)
    await world.make(db=vm("db", labels=ENV, state="stopped"))
    await switch("start", **matching)
    assert (kube.get(VMS, "db")["spec"]["runStrategy"], kube.names(VMIS)) == ("Halted", [])


async def test_a_rerun_of_an_evacuation_takes_no_second_guest_down(world, kube):
    nodes = Nodes(kube)
    await world.make(**{f"{name}-root": blank(f"{name}-root") for name in "ab"})
    await world.make(**{name: vm(name, f"{name}-root") for name in "ab"})
    nodes.cordon(nodes.old)
    kube.tune(unschedulable="0/2 nodes are available: 1 Insufficient memory, 1 node(s) were unschedulable.")
    for _ in range(2):
        with past_fail_after("Insufficient memory"):
            steps = await nodes.evacuate(allow_restart=True)
        assert (sorted(step.status for step in steps.values()), len(nodes.guests_on(nodes.old))) == (
            ["failed", "skipped"],
            1,
        )


async def test_a_roll_begins_with_the_guest_that_never_reached_its_wait_level(world, kube):
    def fleet(image, **options):
        return {"web": {"count": 2, **vm("web-${{ item }}", disks=container_disk(image), wait_for="agent", **options)}}

    def hang(settings):
        annotations = {"sandbox.vmflow.io/settings": settings and json.dumps(settings)}
        kube.patch(VMS, "web-2", {"spec": {"template": {"metadata": {"annotations": annotations}}}})

    await world.make(**fleet("v1"))
    hang({"agent_seconds": None})
    async with watched(lambda heard: apply_document(world.document(fleet("v2")), [heard], **CONSENT)):
        await asyncio.to_thread(kube.wait_until, VMIS, "web-2", lambda vmi: "v2" in str(vmi["spec"]["volumes"]))
        await asyncio.to_thread(world.guest, "web-2")
    good = world.guest("web-1")

    with past_the_deadline("the guest agent has not connected"):
        result = await world.run(fleet("v3"), allow_restart=True)

    assert ([step.status for step in result.steps.values()], world.guest("web-1")) == (["skipped", "failed"], good)
