"""Looking at runs through the Prefect server's API, and receiving their callbacks."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
from prefect import tags
from prefect.client.orchestration import get_client
from prefect.flow_engine import run_flow_async

from support.waiting import PATIENCE, eventually

FINAL = {"COMPLETED", "FAILED", "CANCELLED", "CRASHED"}


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def disk(name, **options):
    return {"kubevirt_dv": {"name": name, "size": "1Gi", "cdi_source": {"blank": True}, **options}}


def pipeline_of(namespace, **steps):
    """Named for the namespace, so that the tests do not share a lock."""
    return {"name": namespace, "defaults": {"namespace": namespace}, "steps": steps}


def machine(name, **options):
    place = {"account_name": "demo", "rg_name": "demo"}
    return {"name": name, **place, "cpu": 1, "ram": 1024, "image_name": "ubuntu-22.04", **options}


async def soon(probe, what="the condition"):
    return await asyncio.to_thread(eventually, probe, what)


class Server:
    """The sandbox's Prefect server."""

    def __init__(self, http):
        self._http = http

    def call(self, method, path, body=None):
        def answered():
            reply = self._http.request(method, path, json=body)
            return reply.status_code != 503 and reply  # SQLite is busy.

        reply = eventually(answered, "the server")
        return reply.raise_for_status().json() if reply.content else None

    def run(self, run_id):
        return self.call("GET", f"/flow_runs/{run_id}")

    def runs(self, **matching):
        return self.call("POST", "/flow_runs/filter", {"flow_runs": matching})

    def ended(self, run_id):
        return eventually(lambda: (run := self.run(run_id))["state_type"] in FINAL and run, "the run to end")

    def logs(self, run_id, **matching):
        found = []
        while page := self.call(
            "POST", "/logs/filter", {"logs": {"flow_run_id": {"any_": [run_id]}, **matching}, "offset": len(found)}
        ):
            found += page
        return [log["message"] for log in found]

    def whole_log(self, run_id):
        """Logs arrive in batches, after the run's state."""
        last = {"task_run_id": {"is_null_": True}, "text": {"query": '"Finished in state"'}}
        eventually(lambda: self.logs(run_id, **last), "the run's last log")
        return self.logs(run_id)

    def artifacts(self, run_id):
        found = self.call("POST", "/artifacts/filter", {"artifacts": {"flow_run_id": {"any_": [run_id]}}})
        return {artifact["key"] or artifact["id"]: artifact["data"] for artifact in found}

    def result(self, run_id):
        return json.loads(self.artifacts(run_id)["vmflow-result"].removeprefix("```json").removesuffix("```"))

    def locks(self, word):
        return [limit for limit in self.call("POST", "/v2/concurrency_limits/filter", {}) if word in limit["name"]]

    def form(self, run_id, part="schema"):
        """The schema or the description of the form that a paused run shows, once it is there."""

        def read():
            keys = self.run(run_id)["state"]["state_details"]["run_input_keyset"]
            reply = keys and self._http.get(f"/flow_runs/{run_id}/input/{keys[part]}")
            return reply and reply.is_success and reply.json()

        return eventually(read, "the run to pause")

    def answer(self, run_id, **run_input):
        self.form(run_id)
        assert self.call("POST", f"/flow_runs/{run_id}/resume", {"run_input": run_input})["status"] == "ACCEPT"

    def deploy(self, flow, **fields):
        flow_id = self.call("POST", "/flows/", {"name": flow.name})["id"]
        entrypoint = f"vmflow.flows.{flow.fn.__name__}"
        deployment = {"name": unique("safety"), "flow_id": flow_id, "entrypoint": entrypoint, "pull_steps": []}
        return self.call("POST", "/deployments/", {**deployment, **fields})["id"]

    def start(self, deployment_id, **parameters):
        return self.call("POST", f"/deployments/{deployment_id}/create_flow_run", {"parameters": parameters})["id"]

    async def run_deployed(self, flow, **parameters):
        """A deployment's run, with this process in the worker's place."""
        run_id = self.start(self.deploy(flow), **parameters)
        async with get_client() as client:
            flow_run = await client.read_flow_run(run_id)
        return await run_flow_async(flow, flow_run, flow_run.parameters)

    @contextlib.asynccontextmanager
    async def started(self, call):
        """Runs a flow's call in the background. Yields the task and the run's id."""
        tag = unique("test")
        with tags(tag):
            task = asyncio.create_task(call())
        try:
            yield task, (await soon(lambda: self.runs(tags={"all_": [tag]}), "the run"))[0]["id"]
        finally:
            task.cancel()
            await asyncio.wait([task])


@contextlib.contextmanager
def process(program, *arguments, output, env=None):
    """A program of this environment in a process group of its own, none of which outlives the block."""
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    with output.open("w") as file:
        child = subprocess.Popen(
            command,
            env={name: value for name, value in (os.environ | (env or {})).items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            cwd=output.parent,
            start_new_session=True,
            # A shell's background job ignores Ctrl-C, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        yield child
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


class Receiver:
    """Keeps what is posted to it. It answers `status` and `headers`, but only while `answering` is set."""

    def __init__(self):
        self.events = []
        self.status, self.headers = 204, {}
        self.answering = threading.Event()
        self.answering.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                receiver.events.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                receiver.answering.wait(PATIENCE)
                with contextlib.suppress(ConnectionError):
                    self.send_response(receiver.status)
                    for name, value in receiver.headers.items():
                        self.send_header(name, value)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def last(self):
        return eventually(lambda: [e for e in self.events if e["event"] == "run_ended"], "the last callback")[-1]


@contextlib.contextmanager
def server_at(url):
    login, limits = tuple(os.environ["PREFECT_API_AUTH_STRING"].split(":")), httpx.Limits(max_keepalive_connections=0)
    with httpx.Client(base_url=url, auth=login, timeout=PATIENCE, limits=limits) as http:
        yield Server(http)
