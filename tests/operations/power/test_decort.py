"""Office hours on the simulated cloud, with the engine alone."""

import pytest
from support.clock import past_the_deadline
from support.decort import GUESSES, Killed, Lab
from support.power import ENV, switch

from vmflow.core.errors import InvalidInput
from vmflow.core.marks import OFFICE_HOURS_MARK, OPT_OUT


@pytest.fixture(params=GUESSES)
def lab(request):
    return Lab(guesses=GUESSES[request.param])


def add(lab, name, tech_status="STARTED", tags=None, **fields):
    tags = {**ENV, **(tags or {})}
    return lab.state.add_compute(name, tech_status=tech_status, networks=[("VINS", 20)], tags=tags, **fields)


async def power(lab, action, **request):
    lab.sim.requests.clear()
    with lab.plugged_in():
        return await switch(action, **{"tags": ENV, "account_name": "demo", **request})


def errors(result):
    return {step.outputs.get("name", key): step.error for key, step in result.steps.items() if step.error}


@pytest.mark.parametrize("version", ["3.8.6", "3.8.8", "4.6"])
async def test_it_starts_only_what_it_stopped(version):
    lab = Lab(version)
    web = add(lab, "web")
    others = [add(lab, "off", "STOPPED"), add(lab, "paused", "PAUSED"), add(lab, "exempt", tags={OPT_OUT: "yes"})]
    others.append(add(lab, "prod", tags={"env": "prod"}))

    assert ((await power(lab, "stop", dry_run=True)).changed, lab.writes) == (True, [])
    assert (await power(lab, "stop")).ok
    assert lab.writes == ["compute/tagAdd", "compute/stop"]
    assert (web.tech_status, web.tags[OFFICE_HOURS_MARK]) == ("STOPPED", "v1-started")
    assert ((await power(lab, "stop")).changed, lab.writes) == (False, [])

    assert (await power(lab, "start")).ok
    assert lab.writes == ["compute/start", "compute/tagRemove"]
    assert (web.tech_status, web.tags) == ("STARTED", ENV)
    assert [vm.tech_status for vm in others] == ["STOPPED", "PAUSED", "STARTED", "STARTED"]
    assert ((await power(lab, "start")).changed, lab.writes) == (False, [])


@pytest.mark.parametrize("writes", [1, 2])
@pytest.mark.parametrize("killed", ["stop", "start"])
async def test_a_killed_run_is_finished_by_the_next(lab, killed, writes):
    web = add(lab, "web")
    for action, goal in (("stop", "STOPPED"), ("start", "STARTED")):
        if action == killed:
            lab.wire.die_after = writes
            with pytest.raises(BaseExceptionGroup) as raised:
                await power(lab, action)
            assert raised.group_contains(Killed)
        assert (await power(lab, action)).ok
        assert (web.tech_status, OFFICE_HOURS_MARK in web.tags) == (goal, action == "stop")


@pytest.mark.parametrize("lost", ["compute/tagAdd", "compute/stop", "compute/start", "compute/tagRemove"])
async def test_a_write_whose_answer_is_lost_is_not_sent_again(lab, lost):
    web = add(lab, "web")
    lab.sim.add_fault(lost, status=504, when="after")
    sent = []
    for action in ("stop", "start"):
        assert (await power(lab, action)).ok
        sent += lab.writes
    assert (sent.count(lost), web.tech_status, web.tags) == (1, "STARTED", ENV)


async def test_a_vm_that_somebody_started_only_loses_its_mark(lab):
    web = add(lab, "web", tags={OFFICE_HOURS_MARK: "v1-started"})
    assert (await power(lab, "start")).ok
    assert (lab.writes, web.tags) == (["compute/tagRemove"], ENV)


async def test_a_vm_that_is_stuck_from_the_outset_holds_up_only_the_later_group_until_its_deadline():
    lab = Lab()
    add(lab, "a-stuck", "MIGRATING")
    sibling, db = add(lab, "sibling"), add(lab, "db", tags={"tier": "db"})

    assert (await power(lab, "stop", dry_run=True)).ok
    with past_the_deadline("it is MIGRATING"):
        result = await power(lab, "stop", groups=["tier=db"])
    assert list(errors(result)) == ["a-stuck"]
    assert "it is MIGRATING" in errors(result)["a-stuck"]
    stops = [int(write.params["computeId"]) for write in lab.sim.writes if write.path == "compute/stop"]
    assert stops == [sibling.id, db.id]


async def test_a_vm_that_has_failed_or_has_a_newer_mark_keeps_it(lab):
    failed, newer = (
        add(lab, "failed", "DOWN", {OFFICE_HOURS_MARK: "v1-started"}),
        add(lab, "newer", "STOPPED", {OFFICE_HOURS_MARK: "v2-x"}),
    )
    first, second = errors(await power(lab, "start")).values()
    assert ("DOWN" in first, "cannot read" in second) == (True, True)
    assert (OFFICE_HOURS_MARK in failed.tags, OFFICE_HOURS_MARK in newer.tags, lab.writes) == (True, True, [])


async def test_only_the_named_account_and_resource_group_are_searched(lab):
    add(lab, "web")
    add(lab, "beside", rg_id=lab.state.add_group("other", account_id=7).id)
    add(lab, "foreign", rg_id=lab.state.add_group("demo", account_id=8).id)

    async def names(**place):
        return [step.outputs["name"] for step in (await power(lab, "stop", dry_run=True, **place)).steps.values()]

    assert await names() == ["beside", "web"]
    assert await names(rg_name="demo") == ["web"]
    with pytest.raises(InvalidInput, match=r"rg_name: .*did you mean demo"):
        await names(rg_name="dem")
