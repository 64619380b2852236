import contextlib
from types import SimpleNamespace

import pytest
from prefect.workers.process import ProcessWorker
from support.safety import Receiver, process, server_at, unique

from vmflow.flows import run_pipeline
from vmflow.sandbox.decort import Simulator


@pytest.fixture(scope="session")
def prefect_server(sandbox):
    with server_at(sandbox.env["PREFECT_API_URL"]) as server:
        yield server


@pytest.fixture
def server(sandbox, prefect_server):
    return prefect_server


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def sim(sandbox, monkeypatch):
    """A DECORT cloud of the test's own, which the environment points at."""
    with Simulator("3.8.8") as simulator:
        for name, value in simulator.env.items():
            monkeypatch.setenv(name, value)
        yield simulator


@pytest.fixture
def worker(server, tmp_path):
    """`worker(env)` starts a process worker with a pool of its own, and a deployment of `run_pipeline` for it."""
    with contextlib.ExitStack() as stack:

        def start(env=None):
            pool, output = unique("pool"), tmp_path / "worker.log"
            template = ProcessWorker.get_default_base_job_template()
            server.call("POST", "/work_pools/", {"name": pool, "type": "process", "base_job_template": template})
            environment = {"PREFECT_WORKER_QUERY_SECONDS": "0.5", **(env or {})}
            child = stack.enter_context(
                process("prefect", "worker", "start", "-p", pool, output=output, env=environment)
            )
            deployment = server.deploy(run_pipeline, work_pool_name=pool)
            return SimpleNamespace(process=child, output=output, deployment=deployment)

        yield start
