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
QUICK_POLLS = {"PREFECT_WORKER_QUERY_SECONDS": "1"}
LOGIN = "admin:a-password-for-tests"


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

    def delete_automations(self):
        """They would have the server follow the runs of all later tests."""
        for each in self.call("POST", "/automations/filter"):
            self.call("DELETE", f"/automations/{each['id']}")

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

    def question(self, run_id):
        eventually(lambda: self.has_asked(run_id), lambda: f"the question of {self.run(run_id)['state']}")
        key = self.run(run_id)["state"]["state_details"]["run_input_keyset"]["description"]
        return self.call("GET", f"/flow_runs/{run_id}/input/{key}")

    def states(self, run_id):
        states = self.call("GET", f"/flow_run_states/?flow_run_id={run_id}")
        return [each["name"] for each in sorted(states, key=lambda each: each["timestamp"])]

    def log(self, run_id):
        wanted = {"flow_run_id": {"any_": [run_id]}}
        return "\n".join(each["message"] for each in self.call("POST", "/logs/filter", logs=wanted))

    def children(self, run_id):
        found = self.call("POST", "/flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [run_id]}})
        return {each["name"].partition(":")[0]: each for each in found}

    def events(self, prefix, resource):
        wanted = {"event": {"prefix": [prefix]}, "resource": {"id_prefix": [resource]}, "order": "ASC"}
        return self.call("POST", "/events/filter", filter=wanted)["events"]

    def told(self, subject, run_id):
        """What the team has heard of the run."""

        def found():
            return [each for each in self.team.events if each["subject"].startswith(subject) and run_id in each["body"]]

        return eventually(found, lambda: f"{subject} among {self.team.events}")[-1]["body"]

    def kill(self, run_id):
        """Its process is the child of a worker that the test has started."""
        os.kill(int(self.run(run_id)["infrastructure_pid"].rpartition(":")[2]), signal.SIGKILL)

    def ended(self, run_id, timeout=240, *, is_rerun=False):
        """The run's final state. Where crashed runs are run again, Crashed is none."""
        ends = ("COMPLETED", "FAILED", "CANCELLED", *["CRASHED"] * (not is_rerun))

        def final():
            state = self.run(run_id)["state"]
            return state["type"] in ends and state

        return eventually(final, lambda: f"the end of a run that is {self.run(run_id)['state']}", timeout)

    def result(self, run_id):
        wanted = {"key": {"any_": ["vmflow-result"]}, "flow_run_id": {"any_": [str(run_id)]}}
        [artifact] = self.call("POST", "/artifacts/filter", artifacts=wanted)
        return json.loads(artifact["data"].split("\n")[1])


@contextlib.contextmanager
def running(*command, directory, ready, env=None):
    """A program of the installed environment, started in `directory`, from when it has printed `ready`."""
    log = directory / "output.log"
    environment = (env or os.environ) | (QUICK_POLLS if command[0] == "prefect" else {}) | {"PYTHONUNBUFFERED": "1"}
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
    only = [f"--only={each}" for each in flows]
    return running("vmflow", "serve", *only, directory=directory, ready="Serving", env=env)


def working(pool, *flags, directory, env=None):
    return running("vmflow", "worker", "--pool", pool, *flags, directory=directory, ready="started", env=env)


@contextlib.contextmanager
def prefect_server(port, home, env):
    """One that can be stopped and started again. Its data are in `home`, unless `env` names a database."""
    api = Api(f"http://127.0.0.1:{port}/api", env["PREFECT_API_AUTH_STRING"])

    def answers():
        with contextlib.suppress(httpx.TransportError):
            return api.http.get("/health").is_success

    with running("python", "-m", "vmflow.sandbox.prefect_server", str(port), directory=home, ready="", env=env):
        eventually(answers, (home / "output.log").read_text, 240)
        yield api
