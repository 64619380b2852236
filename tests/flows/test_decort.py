"""Through real flows and a real Prefect server, with the simulator on a socket."""

import asyncio
import re
import uuid

import pytest
from support.checkout import ROOT
from support.decort import NEW, VINS

from vmflow import flows, tasks
from vmflow.blocks import DecortCredentials
from vmflow.core.errors import RunFailed
from vmflow.kinds import KINDS, kind_named
from vmflow.sandbox.decort import Simulator

MANUAL = (ROOT / "docs" / "decort.md").read_text()


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def sim(sandbox, monkeypatch):
    with Simulator("4.6") as simulator:
        for name, value in simulator.env.items():
            monkeypatch.setenv(name, value)
        yield simulator


async def test_the_manuals_pipeline_builds_and_destroys_an_environment(sim, write_pipeline):
    path = write_pipeline(example("yaml").replace("name: shop\n", f"name: shop-{uuid.uuid4().hex}\n", 1))
    built = await flows.run_pipeline(path)
    vm = sim.state.compute("db")
    assert (vm.tech_status, built.steps["db"].outputs["private_ips"]) == ("STARTED", ["10.7.0.10"])

    destroyed = await flows.destroy_pipeline(path, allow_data_loss=True)
    assert {step.action for step in destroyed.steps.values()} == {"delete"}
    assert (vm.status, sim.state.groups[vm.rg_id].status) == ("DESTROYED", "DESTROYED")


async def test_the_flow_takes_a_block_retries_a_task_and_fails_with_the_cause(sim, monkeypatch):
    name = f"decort-{uuid.uuid4().hex}"
    await DecortCredentials(controller_url=sim.url, user=sim.user, password=sim.password).save(name)
    monkeypatch.delenv("DECORT_CONTROLLER_URL")
    sim.add_fault("compute/netAttach", status=504, when="after")

    result = await flows.decort_kvmvm({**NEW, "networks": [VINS]}, connection=name)
    vm = sim.state.compute("web")
    assert (result.changed, vm.tech_status, len(vm.interfaces)) == (True, "STARTED", 1)
    with pytest.raises(RunFailed, match="allow_restart"):
        await flows.decort_kvmvm({**NEW, "cpu": 1}, connection=name)


async def test_two_runs_at_once_create_one_disk(sim):
    sim.controller.latency = 0.05
    spec = {"name": "data", "account_name": "demo", "size": 5}
    pipeline = {"name": f"other-{uuid.uuid4().hex}", "steps": {"data": {"decort_disk": spec}}}
    results = await asyncio.gather(flows.decort_disk(spec), flows.run_pipeline(pipeline))
    assert sorted(result.changed for result in results) == [False, True]
    assert [request.path for request in sim.writes] == ["disks/create"]


async def test_the_manuals_own_flow_composes_the_tasks(sim, capsys):
    names = {"__name__": "manual"}
    exec(example("python"), names)
    result = await names["one_vm"]({**NEW, "networks": [VINS], "tags": {"role": "web"}})
    assert (result.outputs["tech_status"], len(result.outputs["private_ips"])) == ("STARTED", 1)
    assert str(result.outputs["private_ips"]) in capsys.readouterr().out.splitlines()


def test_every_stage_is_a_public_task_and_every_kind_a_flow():
    for kind in (name for name in KINDS if name.startswith("decort_")):
        assert kind in flows.__all__
        assert set(kind_named(kind).stages) <= set(tasks.__all__)
