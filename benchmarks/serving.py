"""Runs that workers carry out: how soon they begin, and how a rollout spreads."""

import contextlib
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx

from benchmarks.lab import CLAIMS, DATA_VOLUMES, Lab, Void
from benchmarks.programs import vmflow_executable
from benchmarks.table import Check, race

_PATIENCE = 120
_IDLE_SECONDS = 2
_IN_A_ROW = 5
_TARGETS, _IMPORT_SECONDS, _LIMIT = 20, 30, 2


def first_write(lab: Lab) -> Iterator[Check]:
    for label, command, ready in (("serve", ["--only", "kubevirt-pvc"], "Serving"), ("worker", [], "started")):
        if label == "worker":
            lab.vmflow("setup", "setup", "--only", "kubevirt-pvc")
        with _running(lab, ready, label, *command), _prefect(lab) as prefect:
            deployment = prefect.get("/deployments/name/kubevirt-pvc/default").json()["id"]
            alone, in_a_row = [], []
            for number in range(lab.repeats * 3):
                # So that the calls fall anywhere between two polls.
                time.sleep(_IDLE_SECONDS + random.Random(number).random())
                alone += _calls(lab, prefect, deployment, 1)
            for _ in range(lab.repeats):
                time.sleep(_IDLE_SECONDS)
                in_a_row += _calls(lab, prefect, deployment, _IN_A_ROW)
        for how, samples in (("", alone), (", five calls in a row", in_a_row)):
            print(f"First write, {label}{how}: {', '.join(f'{each:.2f}' for each in samples)}", file=sys.stderr)
            median, workload = statistics.median(samples), f"API call to first write, `vmflow {label}`{how}"
            yield Check(workload, f"{median:.2f} s; at most {max(samples):.2f} s", "seconds", median, "under", 2)


def _calls(lab: Lab, prefect: httpx.Client, deployment: str, count: int) -> list[float]:
    """Each call follows the reply to the one before, and has a clock of its own."""

    def wait_for_claim(namespace: str, began: float) -> float:
        while not cluster.get(f"{CLAIMS.format(namespace)}/disk").is_success:
            if time.monotonic() - began > _PATIENCE:
                raise Void("the run wrote nothing")
            time.sleep(0.1)
        return time.monotonic() - began

    runs, waits = [], []
    with lab.sandbox.cluster.client() as cluster, ThreadPoolExecutor(count) as pool:
        for namespace in [lab.namespace() for _ in range(count)]:
            body: Any = {"parameters": {"spec": {"name": "disk", "namespace": namespace, "size": "1Gi"}}}
            waits.append(pool.submit(wait_for_claim, namespace, time.monotonic()))
            runs.append(prefect.post(f"/deployments/{deployment}/create_flow_run", json=body).json()["id"])
    for run in runs:
        while (state := prefect.get(f"/flow_runs/{run}").json()["state_type"]) == "RUNNING":
            time.sleep(0.5)
        if state != "COMPLETED":
            raise Void(f"the run ended as {state}")
    return [each.result() for each in waits]


def rollout(lab: Lab) -> Iterator[Check]:
    """Each takes minutes, so they are run once."""
    lab.vmflow("setup", "setup")
    samples = {}
    for workers in (2, 1):
        namespace = lab.namespace(flat_ready_seconds=_IMPORT_SECONDS)
        disk = {"name": "${{ vars.disk }}", "namespace": namespace, "size": "1Gi", "cdi_source": {"blank": True}}
        pipeline = {"name": "${{ vars.disk }}", "vars": {"disk": "a"}, "steps": {"disk": {"kubevirt_dv": disk}}}
        lab.vmflow("deploy", "deploy", lab.write(pipeline), "--name", namespace, "--pool", "vmflow")
        targets = lab.write([{"disk": f"disk-{number}"} for number in range(_TARGETS)])
        with contextlib.ExitStack() as stack:
            for _ in range(workers):
                stack.enter_context(_running(lab, "started", "worker", "--limit", str(_LIMIT)))
            flags = ("--canaries", "0", "--wave-size", str(_TARGETS))
            samples[workers] = [lab.vmflow(f"rollout on {workers}", "rollout", namespace, targets, *flags)]
        lab.require_ready(DATA_VOLUMES, namespace, _TARGETS)
    yield race(
        f"`rollout` to {_TARGETS} targets on two workers, once", samples[2], "on one", samples[1], "at most", 0.6
    )


def _prefect(lab: Lab) -> httpx.Client:
    url, (user, password) = lab.sandbox.env["PREFECT_API_URL"], lab.sandbox.env["PREFECT_API_AUTH_STRING"].split(":")
    return httpx.Client(base_url=url, auth=(user, password), trust_env=False, timeout=_PATIENCE)


@contextlib.contextmanager
def _running(lab: Lab, ready: str, *arguments: str) -> Iterator[None]:
    log = lab.directory / f"{lab.fresh_name()}.log"
    with log.open("w") as sink:
        command = [str(vmflow_executable()), *arguments]
        process = subprocess.Popen(command, env=lab.sandbox.environ(), stdout=sink, stderr=sink)
    try:
        while ready not in log.read_text():
            if process.poll() is not None:
                raise Void(log.read_text())
            time.sleep(0.2)
        yield
    finally:
        process.terminate()
        process.wait()
