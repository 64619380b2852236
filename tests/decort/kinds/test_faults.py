"""Lost answers and killed runs."""

import itertools

import pytest
from support.clock import Clock
from support.decort import EXTNET, IN_DEMO, NEW, RULE, VINS, WEB, Killed, Lab, description, environment
from support.runs import apply_document

from vmflow.decort import resource, tracker
from vmflow.decort.api import cloud, lookups
from vmflow.sandbox.decort import Guesses

CREATIONS = {
    "decort_kvmvm": ("kvmx86/create", "computes", NEW),
    "decort_disk": ("disks/create", "disks", {"name": "web", "account_name": "demo", "size": 5}),
    "decort_vins": ("vins/createInRG", "vinses", {"name": "web", **IN_DEMO}),
    "decort_rg": ("rg/create", "groups", {"name": "web", "account_name": "demo"}),
}


def show_after_two_more_lists(lab, call):
    """Ends the hiding by the count of looks, not by the clock."""
    answer = lab.wire.handle_async_request

    async def watch(request):
        if call in lab.calls:
            since = lab.sim.requests[lab.calls.index(call) :]
            if sum(each.path.endswith("/list") and "page" not in each.params for each in since) >= 3:
                lab.state.advance(3600)
        return await answer(request)

    lab.wire.handle_async_request = watch


@pytest.fixture
def hurried(monkeypatch):
    """The time for which a step looks for what a failed call may have made runs out after its second look."""
    clock, verdict = Clock(monkeypatch, resource, tracker, cloud, lookups), resource.waiting

    def waiting(reason):
        clock.advance(60 * ("; looking " in reason))
        return verdict(reason)

    monkeypatch.setattr(resource, "waiting", waiting)


@pytest.mark.parametrize("kind", CREATIONS)
async def test_a_create_that_answers_504_and_shows_late_makes_exactly_one(lab, kind):
    call, table, spec = CREATIONS[kind]
    lab.sim.add_fault(call, status=504, hide=600)
    show_after_two_more_lists(lab, call)
    result = await lab.converge(spec, kind)
    [made] = lab.live(table, "web")
    assert (result.action, result.outputs["id"], lab.first_writes.count(call)) == ("create", made.id, 1)


@pytest.mark.parametrize("kind", CREATIONS)
async def test_a_create_that_failed_without_effect_is_sent_again(lab, hurried, kind):
    call, table, spec = CREATIONS[kind]
    lab.sim.add_fault(call, status=503)
    await lab.converge(spec, kind)
    assert (len(lab.live(table, "web")), lab.first_writes.count(call)) == (1, 2)


async def test_a_rerun_finds_the_vm_that_a_killed_run_created_and_lists_do_not_show_yet(lab):
    lab.sim.add_fault("kvmx86/create", hide=600)
    await killed_after(lab, 1, {"it": {"decort_kvmvm": NEW}})
    lab.sim.requests.clear()
    show_after_two_more_lists(lab, "kvmx86/create")
    await lab.converge(NEW)
    assert lab.state.compute("web").tech_status == "STARTED"


async def killed_after(lab, writes, steps, **flags):
    """Whether the run got as far as that write."""
    lab.wire.die_after = writes
    try:
        assert (await lab.run(steps, **flags)).ok
    except BaseExceptionGroup as group:
        assert group.subgroup(Killed)
        return True
    lab.wire.die_after = None
    return False


def creation(lab):
    return {
        **NEW,
        "networks": [VINS, EXTNET],
        "data_disks": [lab.state.add_disk("data").id],
        "port_forwards": [{"ext_port": 2222, "int_port": 22}],
        "tags": {"role": "web"},
        "aff_rule": [RULE],
        "annotation": "ours",
    }


def shrink(lab):
    lab.state.add_compute("web", cpu=4, ram=2048, tech_status="STARTED", desc="ours")
    return {**creation(lab), "allow_restart": True}


def assert_complete(lab):
    vm = lab.state.compute("web")
    assert (vm.status, vm.tech_status, vm.cpu, description(vm)) == ("ENABLED", "STARTED", 2, "ours")
    assert (len(vm.interfaces), len(lab.state.disks_of(vm)), len(lab.state.vinses[20].forwards)) == (2, 2, 1)
    assert (vm.tags, vm.affinity_rules) == ({"role": "web"}, [RULE])


@pytest.mark.parametrize(("scenario", "writes"), [(creation, 9), (shrink, 11)])
async def test_a_run_killed_after_each_write_is_finished_by_the_next(guesses, scenario, writes):
    for nth in itertools.count(1):
        lab = Lab(guesses=guesses)
        spec = scenario(lab)
        if not await killed_after(lab, nth, {"it": {"decort_kvmvm": spec}}):
            break
        await lab.converge(spec)
        assert_complete(lab)
    assert nth == writes + 1


@pytest.mark.parametrize("when", ["before", "after"])
async def test_a_502_at_each_write_is_got_over_in_the_same_run(guesses, hurried, when):
    for nth in range(1, 10):
        lab = Lab(guesses=guesses)
        fault = lab.sim.add_fault(nth_write=nth, status=502, when=when)
        await lab.converge(creation(lab))
        assert fault.struck == 1
        assert_complete(lab)


@pytest.mark.parametrize("call", ["compute/restore", "compute/enable", "compute/start"])
async def test_a_restore_whose_answer_is_lost_still_ends_running(call):
    lab = Lab()
    vm = lab.state.add_compute("web", status="DELETED")
    fault = lab.sim.add_fault(call, status=504, when="after")
    await lab.converge(WEB)
    assert (fault.struck, vm.status, vm.tech_status) == (1, "ENABLED", "STARTED")


async def test_a_restore_killed_after_each_write_is_finished_by_the_next(lab):
    await lab.converge({**NEW, "annotation": "ours"})
    vm = lab.state.compute("web")
    for nth in itertools.count(1):
        await lab.vm(NEW, destroy=True)
        assert vm.status == "DELETED"
        if not await killed_after(lab, nth, {"it": {"decort_kvmvm": NEW}}):
            break
        await lab.converge(NEW)
        assert (vm.status, vm.tech_status, description(vm)) == ("ENABLED", "STARTED", "ours")
    assert nth > 3


async def test_a_vm_that_a_person_stopped_stays_stopped(lab):
    await lab.converge(NEW)
    vm = lab.state.compute("web")
    vm.tech_status = "STOPPED"
    await lab.converge({**NEW, "tags": {"a": "b"}})
    assert vm.tech_status == "STOPPED"


async def test_an_environment_killed_after_each_write_is_finished_by_the_next(guesses):
    for nth in itertools.count(1):
        lab = Lab("4.6", guesses)
        if not await killed_after(lab, nth, environment()):
            break
        assert (await lab.run(environment())).ok
        made = [("groups", "shop"), ("vinses", "net"), ("disks", "data"), ("computes", "db")]
        assert [len(lab.live(table, name)) for table, name in made] == [1, 1, 1, 1]
        assert lab.state.compute("db").tech_status == "STARTED"
    assert nth == 10


async def test_one_refused_vm_fails_the_run_and_not_the_others(lab):
    lab.state.groups[31].limits["CU_C"] = 4
    result = await lab.run({"web": {"count": 3, "decort_kvmvm": {**NEW, "name": "web-${{ item }}"}}})
    assert sorted(step.status for step in result.steps.values()) == ["changed", "changed", "failed"]
    assert lab.writes.count("kvmx86/create") == 2


async def test_clean_up_removes_only_what_the_run_created(lab):
    old = lab.state.add_disk("data", size=50, account_id=8)
    lab.sim.add_fault("compute/start", status=400, body="no node has room")
    result = await lab.run(environment(), clean_up_on_failure=True)
    assert "no node has room" in result.steps["db"].error
    assert (lab.live("computes", "db"), lab.live("vinses", "net"), lab.live("groups", "shop")) == ([], [], [])
    assert old.status == "CREATED"


async def test_a_call_that_the_platform_refuses_has_changed_nothing():
    lab = Lab()
    lab.state.accounts[next(iter(lab.state.accounts))].limits["CU_D"] = 1
    with lab.plugged_in():
        result = await apply_document(
            {"steps": {"it": {"decort_disk": {"name": "data", "account_name": "demo", "size": 10}}}}
        )
    assert (result.ok, result.changed, lab.writes) == (False, False, ["disks/create"])


async def test_a_group_without_the_storage_policy_is_named_with_the_remedy():
    lab = Lab("4.6", Guesses(new_groups_have_policies=False))
    steps = {
        "group": {"decort_rg": {"name": "new", "account_name": "demo"}},
        "vm": {"decort_kvmvm": {**NEW, "rg_name": "new"}},
    }
    with lab.plugged_in():
        result = await apply_document({"steps": steps})
    assert "must be attached to its resource group, which vmflow cannot do" in result.steps["vm"].error
