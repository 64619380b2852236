"""The `power` flow, on the Prefect server."""

import uuid
from datetime import timedelta

import pytest
from support.clock import past_the_deadline
from support.power import ENV, add_machine, add_set, mark_of, wait_until_up
from support.schedules import run_as_scheduled
from support.standins import SETS, VMIS, VMS

from vmflow.blocks import DecortCredentials
from vmflow.core.errors import InvalidInput, RunFailed
from vmflow.deployments.catalogue import catalogue
from vmflow.flowrun.schedules import DEFAULTS
from vmflow.flows import power
from vmflow.operations.power.request import OfficeHoursRequest
from vmflow.sandbox.decort import Simulator


@pytest.fixture
def office(kube):
    return {"namespaces": [kube.namespace], "selector": "env=dev"}


async def test_one_run_stops_both_platforms_and_one_starts_them(kube, office):
    add_set(kube, "web", 2)
    add_machine(kube, "cache")
    with Simulator() as sim:
        db = sim.state.add_compute("db", tech_status="STARTED", networks=[("VINS", 20)], tags={**ENV, "tier": "db"})
        block = f"office-{uuid.uuid4().hex[:8]}"
        await DecortCredentials(controller_url=sim.url, jwt=sim.issue_token(600)).save(block)
        both = {**office, "tags": ENV, "account_name": "demo", "decort_connection": block, "groups": ["tier=db"]}

        plan = await power("stop", **both, dry_run=True)
        assert (plan.changed, kube.writes(), sim.writes) == (True, [], [])

        stopped = await power("stop", **both)
        assert [step.kind for step in stopped.steps.values()] == ["kubevirt_rs", "kubevirt_vm", "decort_kvmvm"]
        assert (kube.names(VMIS), db.tech_status) == ([], "STOPPED")

        await power("start", **both)
        assert (len(kube.names(VMIS)), db.tech_status) == (3, "STARTED")
        assert mark_of(kube, SETS, "web") is mark_of(kube, VMS, "cache") is None


async def test_a_stuck_vm_makes_the_run_red(kube, office):
    add_machine(kube, "stuck")
    wait_until_up(kube, 1)
    kube.tune(hold_termination=True)
    with past_the_deadline("its guest is"):
        state = await power("stop", **office, return_state=True)
    assert state.is_failed()
    with pytest.raises(RunFailed, match=r"stuck.*timed out"):
        await state.aresult()


async def test_too_many_matches_are_refused_before_any_write(kube, office):
    add_set(kube, "a", 1)
    add_set(kube, "b", 1)
    with pytest.raises(InvalidInput, match="max_targets"):
        await power("stop", **office, max_targets=1)
    assert kube.writes() == []


async def test_last_nights_stop_does_not_fire_in_the_morning(kube, office):
    add_set(kube, "web", 1)
    state = await run_as_scheduled(power, timedelta(hours=14), action="stop", **office)
    assert (state.name, kube.requests()) == ("Skipped", [])


def test_the_shipped_schedules_stop_and_start_the_same_things():
    (entry,) = (entry for entry in catalogue() if entry.flow == "power")
    evening, morning = (
        OfficeHoursRequest.parse(each.parameters | DEFAULTS["power", each.slug]) for each in entry.schedules
    )
    assert (evening.action, morning.action, evening.matched) == ("stop", "start", morning.matched)
