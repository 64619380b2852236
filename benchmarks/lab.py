"""Times whole processes in a sandbox, and looks at what they did."""

import itertools
import json
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.programs import HERE, ansible_bin, vmflow_executable
from vmflow.sandbox import Sandbox
from vmflow.sandbox.access import ADMIN
from vmflow.sandbox.standins.settings import ANNOTATION

DATA_VOLUMES = "/apis/cdi.kubevirt.io/v1beta1/namespaces/{}/datavolumes"
CLAIMS = "/api/v1/namespaces/{}/persistentvolumeclaims"
MACHINES = "/apis/kubevirt.io/v1/namespaces/{}/virtualmachines"
INSTANCES = "/apis/kubevirt.io/v1/namespaces/{}/virtualmachineinstances"

# The Prefect server is still storing a run's events when the run has ended.
_PAUSE_SECONDS = 1.5
_READS = ("get", "list", "watch")


class Void(Exception):
    """A contender failed, or left its work undone, so its time means nothing."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    requests: int
    """To the API server, of any kind and in any namespace."""
    writes: int
    watches: int
    """The most that were open at once."""


def tuning(**settings: float) -> dict[str, str]:
    """The annotations that give the stand-ins these delays."""
    return {ANNOTATION: json.dumps(settings)}


class Lab:
    """Nothing is ever deleted, so no clean-up competes with a measurement. The sandbox takes it all when it goes."""

    def __init__(self, sandbox: Sandbox, repeats: int) -> None:
        self.sandbox = sandbox
        self.repeats = repeats
        self.directory = sandbox.directory / "benchmarks"
        self.directory.mkdir(exist_ok=True)
        self._numbers = itertools.count(1)

    def fresh_name(self) -> str:
        return f"bench-{next(self._numbers)}"

    def namespace(self, **settings: float) -> str:
        name = self.fresh_name()
        with self.sandbox.cluster.client() as client:
            metadata = {"name": name, "annotations": tuning(**settings)}
            client.post("/api/v1/namespaces", json={"metadata": metadata}).raise_for_status()
        return name

    def write(self, document: object) -> Path:
        path = self.directory / f"{self.fresh_name()}.json"
        path.write_text(json.dumps(document))
        return path

    def vmflow(self, label: str, *arguments: str | Path, env: Mapping[str, str] | None = None) -> Sample:
        return self.time(label, vmflow_executable(), *arguments, env=env)

    def ansible(self, label: str, playbook: Path, *, has_vmflow: bool = False, **variables: object) -> Sample:
        """The Ansible beside vmflow has its collection, and the other has kubernetes.core."""
        home = self.directory / "ansible"
        home.mkdir(exist_ok=True)
        env = {
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_HOME": str(home),
            "TMPDIR": str(home),  # its discovery cache
            "K8S_AUTH_KUBECONFIG": self.sandbox.env["KUBECONFIG"],
        }
        program = (vmflow_executable().parent if has_vmflow else ansible_bin()) / "ansible-playbook"
        return self.time(label, program, playbook, "--extra-vars", json.dumps(variables), env=env)

    def time(self, label: str, *command: str | Path, env: Mapping[str, str] | None = None) -> Sample:
        report, output, audit_log = self.directory / "report", self.directory / "output", self.sandbox.cluster.audit_log
        time.sleep(_PAUSE_SECONDS)
        offset = audit_log.stat().st_size if audit_log.exists() else 0
        with output.open("w") as sink:
            process = subprocess.run(
                [sys.executable, "-I", "-S", HERE / "stopwatch.py", report, *command],
                env={**self.sandbox.environ(), **(env or {})},
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
            )
        self.sandbox.check()
        if process.returncode:
            raise Void(f"{label} exited with {process.returncode}:\n{output.read_text()[-2000:]}")
        seconds, cpu_seconds, peak_bytes = map(float, report.read_text().split())
        events = _events_since(audit_log, offset)
        # The server logs a request's arrival before it handles it, so none that was answered can be missing.
        verbs = [event["verb"] for event in events if event["stage"] == "RequestReceived"]
        sample = Sample(
            seconds, peak_bytes / 1e6, len(verbs), sum(verb not in _READS for verb in verbs), _most_watches(events)
        )
        usage = f"{cpu_seconds:.2f} s of CPU, {sample.megabytes:.0f} MB, {sample.requests} requests"
        print(f"{label}: {seconds:.2f} s, {usage}", file=sys.stderr)
        return sample

    def objects(self, collection: str, namespace: str, **params: str) -> list[Any]:
        with self.sandbox.cluster.client() as client:
            return list(client.get(collection.format(namespace), params=params).raise_for_status().json()["items"])

    def require_ready(self, collection: str, namespace: str, count: int, **params: str) -> None:
        objects = self.objects(collection, namespace, **params)
        ready = sum(map(_is_ready, objects))
        if not ready == len(objects) == count:
            raise Void(f"{collection.format(namespace)} has {len(objects)} objects of {count}, and {ready} are ready")


def _is_ready(obj: Any) -> bool:
    if obj.get("status", {}).get("phase") == "Bound":
        return True
    conditions = obj.get("status", {}).get("conditions", [])
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)


def _events_since(audit_log: Path, offset: int) -> list[Any]:
    if not audit_log.exists():
        return []
    with audit_log.open("rb") as file:
        file.seek(offset)
        lines = [line for line in file if line.startswith(b'{"kind":"Event"') and line.endswith(b"\n")]
    return [event for event in map(json.loads, lines) if event["user"].get("username") == ADMIN]


def _most_watches(events: list[Any]) -> int:
    change = {"ResponseStarted": 1, "ResponseComplete": -1}
    return max(itertools.accumulate((change.get(e["stage"], 0) for e in events if e["verb"] == "watch"), initial=0))
