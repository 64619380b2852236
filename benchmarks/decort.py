"""VMs on a DECORT controller that takes its time over every call."""

from collections.abc import Iterator
from typing import Any

import httpx

from benchmarks.lab import Lab, Sample, Void
from benchmarks.table import Check, seconds

COUNT = 100
LATENCY = 0.05


class Machines:
    """So many VMs, in a fresh resource group."""

    def __init__(self, lab: Lab, **step: int) -> None:
        self._lab = lab
        name = lab.fresh_name()
        self._group = self._simulator("POST", "state/groups", {"name": name})["id"]
        network = self._simulator("POST", "state/vinses", {"name": name, "rg_id": self._group})["id"]
        options = {
            "name": "vm-${{ item }}",
            "account_name": "demo",
            "rg_name": name,
            "cpu": 1,
            "ram": 1024,
            "image_name": "ubuntu-22.04",
            "networks": [{"type": "VINS", "id": network}],
        }
        self._pipeline = lab.write({"name": name, "steps": {"vm": {"count": COUNT, "decort_kvmvm": options, **step}}})

    def apply(self, label: str) -> tuple[Sample, int]:
        """With the number of calls that it took, logins included."""
        self._simulator("POST", "settings", {"latency": LATENCY})
        self._simulator("DELETE", "requests")
        sample = self._lab.vmflow(f"{COUNT} DECORT VMs, {label}", "apply", "--direct", self._pipeline)
        machines = [vm for vm in self._simulator("GET", "state")["computes"] if vm["rg_id"] == self._group]
        started = sum(vm["tech_status"] == "STARTED" for vm in machines)
        if not started == len(machines) == COUNT:
            raise Void(f"DECORT has {len(machines)} VMs of {COUNT}, and {started} are started")
        return sample, len(self._simulator("GET", "requests"))

    def _simulator(self, method: str, path: str, body: object = None) -> Any:
        url = f"{self._lab.sandbox.env['DECORT_CONTROLLER_URL']}/_sim/{path}"
        return httpx.request(method, url, json=body, trust_env=False, timeout=60).raise_for_status().json()


def machines(lab: Lab) -> Iterator[Check]:
    together, in_turn, creating, rechecking = [], [], 0, 0
    for _ in range(lab.repeats):
        fleet = Machines(lab)
        sample, calls = fleet.apply("together")
        together.append(sample)
        creating = max(creating, calls)
        rechecking = max(rechecking, fleet.apply("again")[1])
        in_turn.append(Machines(lab, max_parallel=1).apply("one at a time")[0])
    workload = f"{COUNT} DECORT VMs, direct"
    yield Check(workload, f"{creating} calls to create", "calls a VM", creating / COUNT, "at most", 8)
    yield Check(workload, f"{rechecking} calls to recheck", "calls a VM", rechecking / COUNT, "at most", 2)
    measured = f"{seconds(together):.2f} s; one at a time {seconds(in_turn):.2f} s"
    yield Check(workload, measured, "times faster", seconds(in_turn) / seconds(together), "at least", 10)
