"""`ensure`, mapped over both platforms by a program of its own, under each task runner."""

import json
import os
import subprocess
import sys

import pytest
from support.safety import server_at
from support.waiting import eventually

from vmflow.sandbox.decort import Simulator

CLAIMS = "persistentvolumeclaims"
PROGRAM = """
import json, sys
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run
from prefect.task_runners import ProcessPoolTaskRunner, ThreadPoolTaskRunner

from vmflow import tasks


@flow
def everything(steps: list[dict]):
    Path("run").write_text(flow_run.id)
    made = tasks.ensure.map(steps).result(raise_on_failure=False)
    Path("ended").write_text(json.dumps([getattr(each, "action", None) or repr(each) for each in made]))


def runner(name, workers):
    if name == "dask":
        from prefect_dask import DaskTaskRunner

        cluster = {"n_workers": 1, "threads_per_worker": workers, "host": "127.0.0.1", "dashboard_address": None}
        return DaskTaskRunner(cluster_kwargs=cluster)
    return {"threads": ThreadPoolTaskRunner, "processes": ProcessPoolTaskRunner}[name](max_workers=workers)


if __name__ == "__main__":
    everything.with_options(task_runner=runner(sys.argv[1], int(sys.argv[2])))(json.loads(sys.argv[3]))
"""


@pytest.fixture
def sim():
    with Simulator("4.6") as simulator:
        yield simulator


@pytest.fixture
def start(sandbox, sim, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    started = []

    def start(runner, workers, steps):
        command = [sys.executable, "program.py", runner, str(workers), json.dumps(steps)]
        with (tmp_path / "log").open("w") as log:
            started.append(subprocess.Popen(command, cwd=tmp_path, env=os.environ | sim.env, stdout=log, stderr=log))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def claims(kube, count):
    return [{"kubevirt_pvc": {"name": f"d{n}", "namespace": kube.namespace, "size": "1Gi"}} for n in range(count)]


def cloud_disks(count):
    return [{"decort_disk": {"name": f"d{n}", "account_name": "demo", "size": 5}} for n in range(count)]


def ended(process, directory):
    assert process.wait() == 0, (directory / "log").read_text()
    return json.loads((directory / "ended").read_text())


@pytest.mark.parametrize(
    ("runner", "workers", "count"),
    [("threads", 20, 10), ("processes", 1, 3), pytest.param("dask", 6, 3, marks=pytest.mark.slow)],
)
def test_each_object_is_made_once_over_one_login_and_an_error_comes_back(
    runner, workers, count, start, kube, sim, tmp_path
):
    missing = {"k8s_scale": {"kind": "Deployment", "name": "none", "namespace": kube.namespace, "replicas": 1}}
    *made, failure = ended(start(runner, workers, [*claims(kube, count), *cloud_disks(count), missing]), tmp_path)

    assert made == ["create"] * 2 * count
    assert failure.startswith("MissingDependency('name: there is no Deployment")
    assert [each.resource for each in kube.writes()] == [CLAIMS] * count
    assert [each.path for each in sim.writes] == ["disks/create"] * count
    assert [each.path for each in sim.requests].count("oauth/access_token") == 1
    assert [(each.verb, each.resource) for each in kube.requests()].count(("list", CLAIMS)) == 1


@pytest.mark.parametrize("runner", ["threads", "processes"])
def test_a_cancelled_flow_begins_no_new_write_and_leaves_no_lock(runner, start, kube, sandbox, tmp_path):
    kube.tune(hold_binding=True)
    process = start(runner, 1, claims(kube, 3))
    eventually(lambda: kube.names(CLAIMS), (tmp_path / "log").read_text)
    with server_at(sandbox.env["PREFECT_API_URL"]) as server:
        assert len(server.locks(kube.namespace)) == 1
        cancelling = {"state": {"type": "CANCELLING"}}
        server.call("POST", f"/flow_runs/{(tmp_path / 'run').read_text()}/set_state", cancelling)
        process.wait()
        assert server.locks(kube.namespace) == []
    assert len(kube.writes()) == 1
    assert ["the flow run was cancelled" in each for each in json.loads((tmp_path / "ended").read_text())] == [True] * 3
