"""The production set-up on one machine: PostgreSQL, a Prefect server on it, and two workers."""

import contextlib
import subprocess
import time
from collections import Counter

import pytest
from support.decort import NEW
from support.kube import Kube
from support.operating import BIN, Api, running

from vmflow.sandbox import Sandbox
from vmflow.sandbox.decort import Simulator

pytestmark = [pytest.mark.scale, pytest.mark.timeout(1800)]

TARGETS = 5


def test_two_workers_share_twenty_runs_and_make_nothing_twice(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        sandbox = stack.enter_context(Sandbox(only="kubernetes,prefect", postgresql=True))
        sim = stack.enter_context(Simulator("4.6"))
        kube = Kube(sandbox.cluster, stack.enter_context(sandbox.cluster.client()), "vms", None)
        api, env = (
            Api(sandbox.env["PREFECT_API_URL"], sandbox.env["PREFECT_API_AUTH_STRING"]),
            sandbox.environ() | sim.env,
        )
        subprocess.run([BIN / "vmflow", "setup", "--deploy"], env=env, check=True)
        homes = {name: tmp_path_factory.mktemp(name) for name in ("one", "two")}
        for name, home in homes.items():
            command = ["prefect", "worker", "start", "--pool", "vmflow", "--name", name, "--limit", "3"]
            stack.enter_context(running(*command, directory=home, ready="started", env=env))

        began, runs = time.monotonic(), []
        for number in range(TARGETS):
            disk = {"name": f"disk-{number}", "namespace": "vms", "size": "1Gi", "cdi_source": {"blank": True}}
            runs += [api.start("decort-kvmvm", spec=NEW | {"name": f"vm-{number}"}) for _ in range(2)]
            runs += [api.start("kubevirt-dv", spec=disk) for _ in range(2)]
        assert Counter(api.ended(run, timeout=1200)["name"] for run in runs) == {"Completed": 20}
        seconds = time.monotonic() - began

        shares = {name: (home / "output.log").read_text().count("Beginning flow run") for name, home in homes.items()}
        assert all(shares.values()), shares
        assert sum(shares.values()) == len(runs)
        assert sorted(vm.name for vm in sim.state.computes.values()) == [f"vm-{number}" for number in range(TARGETS)]
        assert kube.names("datavolumes") == [f"disk-{number}" for number in range(TARGETS)]
        actions = Counter(step["action"] for run in runs for step in api.result(run)["steps"].values())
        assert actions == {"create": 10, "none": 10}
        print(f"\n20 runs in {seconds:.0f} s; by worker: {shares}")
