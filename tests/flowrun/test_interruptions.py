"""Runs that are cancelled or killed, in processes of their own."""

import asyncio
import contextlib
import json
import os
import signal
import socket

import pytest
from prefect.exceptions import TerminationSignal
from prefect.utilities.engine import capture_sigterm
from support.runs import lock_of
from support.safety import disk, machine, pipeline_of, process, unique
from support.waiting import PATIENCE, eventually

from vmflow.engine.locks.lock import stored_name
from vmflow.engine.run import Run
from vmflow.engine.signals import stop, stopped_by_sigterm
from vmflow.engine.steps.runner import Listener
from vmflow.flows import run_pipeline
from vmflow.pipeline.load import load_pipeline

SERVE = """
import sys
from prefect import serve
from prefect.types.entrypoint import EntrypointType
from vmflow.flows import run_pipeline

serve(run_pipeline.to_deployment(sys.argv[1], entrypoint_type=EntrypointType.MODULE_PATH), query_seconds=0.5)
"""


@pytest.fixture
def ten_disks(kube):
    """Two at a time, and none of them ever finishes by itself."""
    kube.tune(hold_import=True)
    return pipeline_of(kube.namespace, disk={"count": 10, "max_parallel": 2, **disk("disk-${{ item }}")})


def first_pair_is_importing(kube):
    eventually(lambda: len(kube.names("datavolumes")) == 2, "the first two disks")


def assert_stopped_after_the_first_pair(kube, result):
    assert sorted(kube.names("datavolumes")) == ["disk-1", "disk-2"]
    steps = list(result["steps"].values())
    assert ["interrupted after writing" in step["error"] for step in steps[:2]] == [True, True]
    assert [step["status"] for step in steps[2:]] == ["skipped"] * 8
    assert (result["ok"], result["changed"]) == (False, True)


@pytest.fixture(params=["worker", pytest.param("serve", marks=pytest.mark.slow)])
def deployment(request, server, worker, tmp_path):
    if request.param == "worker":
        yield worker().deployment
        return
    name = unique("served")
    with process("python", "-c", SERVE, name, output=tmp_path / "serve.log"):
        named = {"deployments": {"name": {"any_": [name]}}}
        yield eventually(lambda: server.call("POST", "/deployments/filter", named), "the deployment")[0]["id"]


def test_cancelling_through_the_api_begins_no_write_and_reports_what_exists(
    server, kube, deployment, ten_disks, receiver
):
    run_id = server.start(deployment, pipeline=ten_disks, workflow_callback=receiver.url)
    first_pair_is_importing(kube)
    server.call("POST", f"/flow_runs/{run_id}/set_state", {"state": {"type": "CANCELLING"}})

    assert receiver.last()["outcome"] == "cancelled"
    assert server.ended(run_id)["state_type"] == "CANCELLED"
    assert_stopped_after_the_first_pair(kube, server.result(run_id))
    assert "the platform carries on" in server.artifacts(run_id)["vmflow-report"]
    assert server.locks(kube.namespace) == []


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "CANCELLING", pytest.param("CANCELLED", marks=pytest.mark.slow)])
def test_a_signal_or_the_api_stops_the_command_which_prints_what_exists(
    server, kube, ten_disks, write_pipeline, tmp_path, how
):
    output = tmp_path / "apply.log"
    with process("vmflow", "apply", "--json", write_pipeline(ten_disks), output=output) as command:
        first_pair_is_importing(kube)
        (run,) = eventually(lambda: server.runs(name={"any_": [f"apply {kube.namespace}"]}), "the run to be named")
        if how.startswith("SIG"):
            command.send_signal(signal.Signals[how])
        else:
            server.call("POST", f"/flow_runs/{run['id']}/set_state", {"state": {"type": how}})
        assert command.wait(PATIENCE) == 130, output.read_text()

    printed = output.read_text()
    assert "Interrupted. No new write was begun" in printed
    assert "Traceback" not in printed
    result = json.loads(next(line for line in printed.splitlines() if line.startswith("{")))
    assert_stopped_after_the_first_pair(kube, result)
    report = server.artifacts(run["id"])["vmflow-report"]
    assert ("2 interrupted" in report, "failed" in report) == (True, False)
    assert server.run(run["id"])["state_type"] == "CANCELLED"
    assert server.result(run["id"]) == result
    assert server.locks(kube.namespace) == []


async def test_sigterm_stops_a_run_also_when_it_strikes_a_background_task():
    async def watch():
        with pytest.raises(TerminationSignal):
            signal.raise_signal(signal.SIGTERM)

    async def run():
        with capture_sigterm(), stopped_by_sigterm():
            await asyncio.gather(asyncio.create_task(watch()), asyncio.sleep(PATIENCE))

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(run())


async def test_sigterm_does_not_strike_a_run_that_is_already_stopping():
    async def run():
        with capture_sigterm(), stopped_by_sigterm():
            stop(asyncio.current_task())
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.sleep(PATIENCE)
            signal.raise_signal(signal.SIGTERM)
            await asyncio.sleep(0.05)
            return "reported"

    assert await asyncio.create_task(run()) == "reported"


async def test_a_step_that_sigterm_strikes_does_not_make_way_for_the_next(kube, ten_disks):
    class Strike(Listener):
        def __init__(self):
            self.importing, self.result = set(), None

        def step_moved(self, key, verdict):
            if verdict.reason == "ImportInProgress":
                self.importing.add(key)
                if len(self.importing) == 2:
                    raise TerminationSignal(signal.SIGTERM)

        def run_ended(self, result):
            self.result = result

    strike = Strike()
    async with Run(load_pipeline(ten_disks)) as run:
        with pytest.raises(BaseExceptionGroup):
            await run.apply(listeners=[strike])
    assert_stopped_after_the_first_pair(kube, strike.result.model_dump())


async def test_the_next_run_finishes_the_vm_of_a_killed_worker_with_no_lock_cleared_by_hand(
    server, sim, worker, monkeypatch
):
    name = unique("killed")
    pipeline = {"name": name, "steps": {"vm": {"decort_kvmvm": machine("web", tags={"role": "web"})}}}
    fault = sim.add_fault("compute/tagAdd", hang=PATIENCE, drop=True)
    doomed = worker()
    server.start(doomed.deployment, pipeline=pipeline)
    eventually(lambda: fault.struck, "the VM to be half built")
    os.killpg(doomed.process.pid, signal.SIGKILL)
    assert len(server.locks(name)) == 1

    monkeypatch.setenv("VMFLOW_LOCK_LEASE", "2")
    monkeypatch.setenv("VMFLOW_LOCK_TIMEOUT", "0.1")
    assert (await run_pipeline(pipeline)).steps["vm"].action == "update"
    assert sim.state.compute("web").tags == {"role": "web"}
    assert server.locks(name) == []


@pytest.mark.slow
def test_with_no_server_a_wide_run_waits_for_a_file_lock_until_its_holder_is_killed(kube, write_pipeline, tmp_path):
    lock = tmp_path / stored_name(asyncio.run(lock_of(pipeline_of(kube.namespace, a=disk("a")))))
    hold = "import fcntl, sys, time; fcntl.flock(f := open(sys.argv[1], 'a'), fcntl.LOCK_EX); print(1); time.sleep(600)"
    alone = {"PREFECT_API_URL": None, "PREFECT_HOME": str(tmp_path), "VMFLOW_LOCK_DIRECTORY": str(tmp_path)}
    # The temporary server is on SQLite, which a task run for each of these 300 resources would swamp.
    disks = {side: {"count": 100, "max_parallel": 8, **disk(side + "-${{ item }}")} for side in "ab"}
    mounts = [{"name": side, "volume": {"dataVolume": {"name": side + "-${{ item }}"}}} for side in "ab"]
    halted = {"name": "vm-${{ item }}", "memory": "64Mi", "run_strategy": "Halted", "disks": mounts}
    vms = {"count": 100, "max_parallel": 8, "kubevirt_vm": {**halted, "namespace": kube.namespace}}
    kube.tune(flat_ready_seconds=0.01)
    file = write_pipeline(pipeline_of(kube.namespace, **disks, vm=vms))
    held, output = tmp_path / "held", tmp_path / "out"
    with (
        process("python", "-u", "-c", hold, lock, output=held) as holder,
        process("vmflow", "apply", file, output=output, env=alone) as command,
    ):
        eventually(lambda: "Waiting for the lock" in output.read_text(), output.read_text, timeout=240)
        assert kube.writes() == []
        holder.kill()
        assert command.wait(PATIENCE) == 0, output.read_text()
    assert "300 created" in output.read_text()
    assert output.read_text().count("--direct skips that wait") == 1
    assert "Traceback" not in output.read_text()


def test_an_unreachable_server_gives_one_plain_sentence(kube, cli, write_pipeline):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/api"
        done = cli("apply", write_pipeline(pipeline_of(kube.namespace, a=disk("a"))), env={"PREFECT_API_URL": url})
    assert (done.returncode, done.stdout, kube.writes()) == (1, "", [])
    assert done.stderr == (
        f"cannot reach the Prefect server at {url}; start it, or run without Prefect by adding --direct\n"
    )
