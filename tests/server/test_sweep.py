"""A worker finds dead runs with no help from events. This server has no automations."""

import asyncio
import uuid

import pytest
from prefect import get_client

from vmflow.flowrun.watching import HEARTBEAT
from vmflow.server.sweep import Sweep, sweep_for_ever

pytestmark = pytest.mark.xdist_group("deployments")


@pytest.fixture
def new_run(api):
    api.delete_automations()
    flow = api.call("POST", "/flows/", name=f"swept-{uuid.uuid4().hex}")["id"]
    of = {"flow_id": flow, "deployment_id": api.call("POST", "/deployments/", name="swept", flow_id=flow)["id"]}

    def new_run(state, tags=("vmflow",), labels=None):
        labels = {HEARTBEAT: "first"} if labels is None else labels
        return api.call("POST", "/flow_runs/", **of, state={"type": state}, tags=tags, labels=labels)["id"]

    yield new_run
    api.call("DELETE", f"/flows/{flow}")


@pytest.fixture
async def sweep(sandbox):
    async with get_client() as client:
        yield Sweep(client, silence=1e-6)


async def test_it_takes_what_is_silent_or_crashed_and_has_promised_to_be_heard(api, new_run, sweep):
    runs = {
        "silent": new_run("RUNNING"),
        "never began": new_run("PENDING"),
        "crashed": new_run("CRASHED"),
        "alive": new_run("RUNNING"),
        "suspended": new_run("PAUSED"),
        "running under an older release": new_run("RUNNING", labels={}),
        "crashed under an older release": new_run("CRASHED", labels={}),
        "another tool's": new_run("RUNNING", tags=[]),
    }
    await sweep.look()
    assert [len(api.states(run)) for run in runs.values()] == [1] * len(runs)
    api.call("PATCH", f"/flow_runs/{runs['alive']}/labels", **{HEARTBEAT: "second"})
    await sweep.look()
    assert {name: moves for name, run in runs.items() if (moves := api.states(run)[1:])} == {
        "silent": ["Crashed"],
        "never began": ["Crashed"],
        "crashed": ["AwaitingRerun"],
    }


async def test_it_runs_one_again_three_times(api, new_run, sweep):
    run = new_run("CRASHED")
    for _ in range(4):
        await sweep.look()
        await sweep.look()
        if api.run(run)["state_type"] == "SCHEDULED":
            assert api.run(run)["next_scheduled_start_time"]
            api.steer(run, "set_state", state={"type": "CRASHED"})
    assert api.states(run) == [*["Crashed", "AwaitingRerun"] * 3, "Crashed", "Failed"]
    assert api.run(run)["state"]["message"].startswith("It has crashed 4 times")


async def test_a_look_that_breaks_is_logged_and_is_not_the_last(sandbox, monkeypatch, caplog):
    outcomes = iter([ValueError("an answer that is no JSON"), asyncio.CancelledError()])

    async def look(_):
        raise next(outcomes)

    monkeypatch.setattr(Sweep, "look", look)
    monkeypatch.setattr("vmflow.server.sweep._SECONDS_BETWEEN", 0)
    with pytest.raises(asyncio.CancelledError):
        await sweep_for_ever()
    assert "an answer that is no JSON" in caplog.text
