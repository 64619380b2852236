"""Driving a Prefect server as an operator would: over its API, with real runners and workers."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx

from support.waiting import eventually
from vmflow.deployments.catalogue import catalogue

BIN = Path(sys.executable).parent
FLOW_NAMES = [entry.flow.replace("_", "-") for entry in catalogue()]
QUICK_POLLS = {"PREFECT_RUNNER_POLL_FREQUENCY": "1", "PREFECT_WORKER_QUERY_SECONDS": "1"}


class Api:
    def __init__(self, url, login):
        self.url, self.login = url, login
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False, auth=tuple(login.split(":")))

    def call(self, method, path, **body):
        response = self.http.request(method, path, json=body or None)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def deployment(self, flow, name="default"):
        return self.call("GET", f"/deployments/name/{flow}/{name}")

    def delete_deployments(self):
        for flow in FLOW_NAMES:
            if (found := self.http.get(f"/deployments/name/{flow}/default")).is_success:
                self.call("DELETE", f"/deployments/{found.json()['id']}")

    def start(self, flow, state=None, **parameters):
        """`flow` may name its deployment too, after a slash."""
        path = f"/deployments/{self.deployment(*flow.split('/'))['id']}/create_flow_run"
        return self.call("POST", path, parameters=parameters, **({"state": state} if state else {}))["id"]

    def run(self, run_id):
        return self.call("GET", f"/flow_runs/{run_id}")

    def steer(self, run_id, action, **body):
        """The server answers 200 to a change of state that it refuses, too."""
        reply = self.call("POST", f"/flow_runs/{run_id}/{action}", **body)
        assert reply["status"] == "ACCEPT", reply

    def has_asked(self, run_id):
        """Whether the run has paused and stored its form, of which the description is the last part."""
        keys = self.run(run_id)["state"]["state_details"]["run_input_keyset"]
        return bool(keys) and self.http.get(f"/flow_runs/{run_id}/input/{keys['description']}").is_success

    def ended(self, run_id, timeout=240):
        """The run's final state."""

        def final():
            state = self.run(run_id)["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

        return eventually(final, lambda: f"the end of a run that is {self.run(run_id)['state']}", timeout)

    def result(self, run_id):
        wanted = {"key": {"any_": ["vmflow-result"]}, "flow_run_id": {"any_": [str(run_id)]}}
        [artifact] = self.call("POST", "/artifacts/filter", artifacts=wanted)
        return json.loads(artifact["data"].split("\n")[1])


@contextlib.contextmanager
def running(*command, directory, ready, env=None):
    """A program of the installed environment, started in `directory`, from when it has printed `ready`."""
    log = directory / "output.log"
    environment = (env or os.environ) | QUICK_POLLS | {"PYTHONUNBUFFERED": "1"}
    with log.open("w") as output:
        process = subprocess.Popen(
            [BIN / command[0], *command[1:]],
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        eventually(lambda: ready in log.read_text() or process.poll() is not None, log.read_text)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def serving(*flows, directory, env=None):
    """`vmflow serve`, with only these of its own deployments: the server takes seconds to check each one's form."""
    script = f"""
from vmflow.cli import main
from vmflow.server import register
wanted = [entry for entry in register.catalogue() if entry.flow in {flows!r}]
register.catalogue = lambda: wanted
main(["serve"])
"""
    return running("python", "-c", script, directory=directory, ready="Serving", env=env)
