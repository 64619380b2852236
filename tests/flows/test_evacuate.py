"""The `evacuate` flow."""

import json

import pytest
from support.clock import past_fail_after, past_the_deadline
from support.disk_world import World, blank, vm
from support.nodes import Nodes
from support.runs import watched, web_set
from support.standins import CLAIMS, VMIS, guest, in_phase
from support.waiting import eventually

from vmflow import flows
from vmflow.core.errors import InvalidInput

MIGRATIONS = "virtualmachineinstancemigrations"


@pytest.fixture
def nodes(kube):
    return Nodes(kube)


async def test_guests_migrate_a_few_at_a_time_and_done_is_running_elsewhere(kube, nodes, cli):
    world = World(kube)
    await world.make(**{name: vm(name) for name in "abc"})
    guests = [world.guest(name) for name in "abc"]
    plan = json.loads(cli("evacuate", nodes.old, "--dry-run", "--json").stdout)
    assert (len(plan["steps"]), "is not cordoned" in plan["warnings"][0], kube.writes()) == (3, True, [])

    nodes.cordon(nodes.old)
    kube.tune(hold_migration=True)
    async with watched(flows.evacuate(nodes.old)) as (run, heard):
        for name in "ab":
            await heard.hears(f"/{name}]: its migration is Running", run)
        assert len(kube.names(MIGRATIONS)) == 2
        kube.tune(hold_migration=False)
        result = await run
    assert (result.warnings, {step.outputs["node"] for step in result.steps.values()}) == ([], {nodes.new})
    assert ([world.guest(name) for name in "abc"], await nodes.evacuate()) == (guests, {})


async def test_those_that_cannot_migrate_are_named_and_restarted_only_with_consent_and_a_chance(kube, nodes, cli):
    world, disks = World(kube), {name: blank(name) for name in ("db-root", "set-root", "local", "bare-root")}
    members = web_set(kube.namespace, disks=[{"name": "root", "volume": {"dataVolume": {"name": "set-root"}}}])
    await world.make(
        **disks, db=vm("db", "db-root"), tied=vm("tied", "local"), web={"kubevirt_rs": members}, ok=vm("ok")
    )
    kube.create(VMIS, {"metadata": {"name": "bare"}, "spec": guest({"dataVolume": {"name": "bare-root"}})})
    kube.wait_until(VMIS, "bare", in_phase("Running"))
    only_here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [nodes.old]}]}
    volume = kube.get(CLAIMS, "local")["spec"]["volumeName"]
    kube.patch(
        "persistentvolumes", volume, {"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [only_here]}}}}
    )

    plan = cli("evacuate", nodes.old, "--dry-run", "--allow-restart", "--json")
    errors = {step["outputs"]["name"]: step["error"] for step in json.loads(plan.stdout)["steps"].values()}
    assert (plan.returncode, errors["ok"], "it cannot migrate" in errors["db"]) == (1, None, True)
    steps = await nodes.evacuate(allow_restart=True)
    assert (steps["ok"].error, "cordon the node first" in steps["db"].error) == (None, True)
    nodes.cordon(nodes.old)
    steps = await nodes.evacuate()
    assert (
        "cannot migrate (DisksNotLiveMigratable: cannot migrate VMI: PVC is not shared); allow_r" in steps["db"].error
    )
    assert nodes.guests_on(nodes.new) == ["ok"]

    steps = await nodes.evacuate(allow_restart=True)
    assert "the disk local is on this node's own storage" in steps["tied"].error
    assert "no VM or replica set that would start it again" in steps["bare"].error
    assert (nodes.guests_on(nodes.old), len(nodes.guests_on(nodes.new))) == (["bare", "tied"], 3)


async def test_a_migration_that_fails_or_has_nowhere_to_go_says_why_and_a_rerun_finishes(kube, nodes):
    await World(kube).make(db=vm("db"))
    nodes.cordon(nodes.new)
    with past_fail_after("0/2 nodes are available"):
        step = (await nodes.evacuate())["db"]
    assert "0/2 nodes are available: 1 node(s) didn't match pod anti-affinity rules, 1 node(s) were" in step.error
    eventually(lambda: not kube.names(MIGRATIONS), "the migration to be cancelled")

    nodes.cordon(nodes.new, False)
    kube.tune(migration_error="the network dropped")
    assert "runs on where it was: the network dropped" in (await nodes.evacuate())["db"].error

    kube.tune(migration_error="", hold_migration=True)
    kube.create(MIGRATIONS, {"metadata": {"name": "theirs"}, "spec": {"vmiName": "db"}})
    kube.wait_until(MIGRATIONS, "theirs", in_phase("Running"))
    kube.forget_requests()
    with past_the_deadline(""):
        step = (await nodes.evacuate())["db"]
    assert ("theirs is under way already" in step.notes[0], "timed out" in step.error, kube.writes()) == (
        True,
        True,
        [],
    )


async def test_a_misspelt_node_does_not_pass_for_an_empty_one(nodes):
    with pytest.raises(InvalidInput, match="there is no node typo"):
        await nodes.evacuate(node="typo")
