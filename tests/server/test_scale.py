"""The production set-up on one machine: PostgreSQL, a Prefect server with a password, and two workers."""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections import Counter

import pytest
from support.decort import NEW
from support.kube import Kube
from support.operating import BIN, LOGIN, prefect_server, working
from support.safety import disk
from support.servers import talking_to
from support.waiting import eventually

from vmflow.blocks import KubernetesCredentials
from vmflow.results import result_of
from vmflow.sandbox import Sandbox
from vmflow.sandbox.decort import Simulator
from vmflow.sandbox.postgresql import start_postgresql
from vmflow.sandbox.processes import Processes

pytestmark = [pytest.mark.scale, pytest.mark.timeout(1800)]

TENANTS = {"a": "east", "b": "west", "c": "east", "d": "west", "e": "east", "f": "west"}
PIPELINE = {
    "name": "tenant-${{ vars.tenant }}",
    "vars": {"tenant": "a", "cluster": "east"},
    "connections": {"kubernetes": {"block": "${{ vars.cluster }}"}},
    "steps": {
        "vm": {"decort_kvmvm": NEW | {"name": "${{ vars.tenant }}"}},
        "data": {"needs": ["vm"], **disk("${{ vars.tenant }}", namespace="vms")},
    },
}


def test_a_rollout_needs_nothing_but_its_yes_whatever_is_killed(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        clusters = {}
        for name in ("east", "west"):
            sandbox = stack.enter_context(Sandbox(only="kubernetes"))
            client = stack.enter_context(sandbox.cluster.client())
            clusters[name] = Kube(sandbox.cluster, client, "vms", tmp_path_factory.mktemp(name))
        sim, home = stack.enter_context(Simulator("4.6")), tmp_path_factory.mktemp("server")
        processes = Processes(tmp_path_factory.mktemp("pg"), sandbox.environ())
        stack.callback(processes.close)
        port = processes.free_port()
        env = (
            sandbox.environ()
            | sim.env
            | {
                "KUBECONFIG": os.devnull,
                "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
                "PREFECT_API_AUTH_STRING": LOGIN,
                "PREFECT_SERVER_API_AUTH_STRING": LOGIN,
                "PREFECT_SERVER_UI_ENABLED": "false",
                "PREFECT_SERVER_DATABASE_CONNECTION_URL": start_postgresql(processes),
            }
        )
        server = stack.enter_context(contextlib.ExitStack())
        api = server.enter_context(prefect_server(port, home, env))
        stack.enter_context(talking_to(api))

        (home / "tenant.json").write_text(json.dumps(PIPELINE))
        for command in ("setup --only rollout", "deploy tenant.json --require-approval"):
            subprocess.run([BIN / "vmflow", *command.split(), *["--pool", "vmflow"]], env=env, cwd=home, check=True)
        for name, kube in clusters.items():
            KubernetesCredentials(kubeconfig=kube.kubeconfig().read_text()).save(name)

        def start_worker(name):
            flags = ("--name", name, "--limit", "3")
            return stack.enter_context(working("vmflow", *flags, directory=tmp_path_factory.mktemp(name), env=env))

        def restart_the_server():
            server.close()
            server.enter_context(prefect_server(port, home, env))

        def child_that_imports(cluster):
            """The children take the lock of their DECORT group in any order, and only its holder gets so far."""

            def disks():
                assert (state := api.run(run)["state"])["type"] != "FAILED", state
                return clusters[cluster].names("datavolumes")

            [tenant] = eventually(disks, f"a disk in {cluster}", 400)
            return api.children(run)[f"apply {tenant}"]["id"]

        def hold_imports(is_held):
            for kube in clusters.values():
                kube.tune(hold_import=is_held)

        workers = {name: start_worker(name) for name in ("one", "two")}
        targets = [{"tenant": tenant, "cluster": cluster} for tenant, cluster in TENANTS.items()]
        run, began = api.start("rollout", pipeline="tenant", targets=targets), time.monotonic()
        assert "12 to create" in api.question(run)
        restart_the_server()
        hold_imports(True)
        api.steer(run, "resume", run_input={"approve": True})

        canary = child_that_imports("east")
        api.kill(canary)
        eventually(lambda: api.states(canary).count("Running") == 2, "its rerun")
        restart_the_server()
        clusters["east"].tune(hold_import=False)

        victim = child_that_imports("west")
        parent = os.getpgid(int(api.run(victim)["infrastructure_pid"].rpartition(":")[2]))
        [doomed] = [name for name, worker in workers.items() if worker.pid == parent]
        os.killpg(workers[doomed].pid, signal.SIGKILL)
        killed_at = time.monotonic()
        hold_imports(False)
        eventually(lambda: "Crashed" in api.states(victim), "the death to be noticed", 300)
        noticed_after = time.monotonic() - killed_at

        state = api.ended(run, timeout=900, is_rerun=True)
        assert state["name"] == "Completed", state
        assert sorted(vm.name for vm in sim.state.computes.values()) == [*TENANTS]
        for name, kube in clusters.items():
            wanted = [tenant for tenant, cluster in TENANTS.items() if cluster == name]
            made = [each for each in kube.writes() if each.resource == "datavolumes" and each.verb == "create"]
            assert (kube.names("datavolumes"), len(made)) == (wanted, len(wanted))
        assert Counter(step.error for step in result_of(run).steps.values()) == {None: 12}
        assert api.states(run).count("Suspended") == 1
        children = api.children(run).values()
        crashes = sum(api.states(each["id"]).count("Crashed") for each in [*children, {"id": run}])
        print(f"\n{len(children)} children in {time.monotonic() - began:.0f} s, with {crashes} crashes.")
        print(f"The dead worker's run was marked as crashed after {noticed_after:.0f} s.")
