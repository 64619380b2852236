"""From a call of Prefect's API to the first write, under `vmflow serve`."""

import contextlib
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping

import httpx

from benchmarks.lab import Lab, Void
from benchmarks.programs import vmflow_executable
from benchmarks.table import Check

_PREFECTS_POLL_SECONDS = 10
_PATIENCE = 120
_IDLE_SECONDS = 6


def first_write(lab: Lab) -> Iterator[Check]:
    ours = _median(lab, "vmflow's polling", {})
    theirs = _median(lab, "Prefect's polling", {"PREFECT_RUNNER_POLL_FREQUENCY": str(_PREFECTS_POLL_SECONDS)})
    measured = f"{ours:.2f} s; with Prefect's 10 s between polls {theirs:.2f} s, a ratio of {ours / theirs:.2f}"
    yield Check("From an API call to the first write", measured, "seconds", ours, "under", 4)


def _median(lab: Lab, label: str, env: Mapping[str, str]) -> float:
    samples = []
    url, (user, password) = lab.sandbox.env["PREFECT_API_URL"], lab.sandbox.env["PREFECT_API_AUTH_STRING"].split(":")
    with _serving(lab, env), httpx.Client(base_url=url, auth=(user, password), trust_env=False) as prefect:
        deployment = prefect.get("/deployments/name/kubevirt-pvc/default").json()["id"]
        for number in range(lab.repeats * 3):
            # So that the calls fall anywhere between two polls.
            time.sleep(
                _IDLE_SECONDS + random.Random(number).uniform(0, float(env.get("PREFECT_RUNNER_POLL_FREQUENCY", 1)))
            )
            samples.append(_one_run(lab, prefect, deployment))
            print(f"First write, with {label}: {samples[-1]:.2f} s", file=sys.stderr)
    return statistics.median(samples)


def _one_run(lab: Lab, prefect: httpx.Client, deployment: str) -> float:
    spec = {"name": "disk", "namespace": lab.namespace(), "size": "1Gi"}
    with lab.sandbox.cluster.client() as cluster:
        began = time.monotonic()
        run = prefect.post(f"/deployments/{deployment}/create_flow_run", json={"parameters": {"spec": spec}}).json()
        while not cluster.get(f"/api/v1/namespaces/{spec['namespace']}/persistentvolumeclaims/disk").is_success:
            if time.monotonic() - began > _PATIENCE:
                raise Void("the run wrote nothing")
            time.sleep(0.05)
        seconds = time.monotonic() - began
    while (state := prefect.get(f"/flow_runs/{run['id']}").json()["state_type"]) == "RUNNING":
        time.sleep(0.5)
    if state != "COMPLETED":
        raise Void(f"the run ended as {state}")
    return seconds


@contextlib.contextmanager
def _serving(lab: Lab, env: Mapping[str, str]) -> Iterator[None]:
    log = lab.directory / "serve.log"
    with log.open("w") as sink:
        command = [str(vmflow_executable()), "serve"]
        process = subprocess.Popen(command, env={**lab.sandbox.environ(), **env}, stdout=sink, stderr=sink)
    try:
        while "Serving" not in log.read_text():
            if process.poll() is not None:
                raise Void(log.read_text())
            time.sleep(0.2)
        yield
    finally:
        process.terminate()
        process.wait()
