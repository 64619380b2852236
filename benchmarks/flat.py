"""The flat workload: create DataVolumes that do not depend on each other, and wait until all are ready."""

import functools
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.lab import DATA_VOLUMES, Lab, Sample
from benchmarks.programs import HERE, kubectl
from benchmarks.table import Check, megabytes, race

READY_SECONDS = 2
SOURCE = {"http": {"url": "https://images.example/disk.qcow2"}}


class Volumes:
    """So many DataVolumes in a fresh namespace, and each contender's way to them."""

    def __init__(self, lab: Lab, count: int) -> None:
        self._lab = lab
        self._count = count
        self._namespace = lab.namespace(flat_ready_seconds=READY_SECONDS)

    def vmflow(self, *arguments: str) -> Sample:
        options = {"name": "disk-${{ item }}", "namespace": self._namespace, "size": "1Gi", "cdi_source": SOURCE}
        pipeline = {"name": self._namespace, "steps": {"disk": {"count": self._count, "kubevirt_dv": options}}}
        label = self._label(" ".join(["vmflow", *arguments]))
        return self._verified(self._lab.vmflow(label, *arguments, self._lab.write(pipeline)))

    def mapped(self) -> Sample:
        return self._verified(self._map("mapped"))

    def mapped_sleep(self) -> Sample:
        return self._map("tasks that only sleep", str(READY_SECONDS))

    def _map(self, contender: str, *arguments: str) -> Sample:
        common = {"namespace": self._namespace, "size": "1Gi", "cdi_source": SOURCE}
        steps = self._lab.write([{"kubevirt_dv": {"name": f"disk-{n}", **common}} for n in range(self._count)])
        return self._lab.time(self._label(contender), sys.executable, HERE / "mapped_flow.py", steps, *arguments)

    def floor(self) -> Sample:
        return self._verified(self._lab.time(self._label("floor"), sys.executable, HERE / "floor.py", self._manifests))

    def ansible(self) -> Sample:
        variables = {"manifests": str(self._manifests), "target": self._namespace, "count": self._count}
        return self._verified(
            self._lab.ansible(self._label("Ansible"), HERE / "tuned.yaml", has_vmflow=False, **variables)
        )

    def kubectl_apply(self) -> Sample:
        apply = self._kubectl("apply", "--server-side", f"--filename={self._manifests}")
        wait = self._kubectl("wait", "datavolumes", "--all", "--for=condition=Ready", "--timeout=30m")
        script = f"{shlex.join(apply)} && {shlex.join(wait)}"
        return self._verified(self._lab.time(self._label("kubectl apply and wait"), "/bin/sh", "-c", script))

    def kubectl_diff(self) -> Sample:
        diff = self._kubectl("diff", "--server-side", "--concurrency=16", f"--filename={self._manifests}")
        return self._verified(self._lab.time(self._label("kubectl diff"), *diff))

    def _kubectl(self, *arguments: str) -> list[str]:
        cache = self._lab.directory / "kubectl"
        return [str(kubectl()), *arguments, f"--namespace={self._namespace}", f"--cache-dir={cache}"]

    @functools.cached_property
    def _manifests(self) -> Path:
        spec = {"source": SOURCE, "storage": {"resources": {"requests": {"storage": "1Gi"}}}}
        common = {"apiVersion": "cdi.kubevirt.io/v1beta1", "kind": "DataVolume", "spec": spec}
        names = (f"disk-{number}" for number in range(1, self._count + 1))
        items = [{**common, "metadata": {"name": name, "namespace": self._namespace}} for name in names]
        return self._lab.write({"apiVersion": "v1", "kind": "List", "items": items})

    def _label(self, contender: str) -> str:
        return f"{self._count:,} DataVolumes, {contender}"

    def _verified(self, sample: Sample) -> Sample:
        self._lab.require_ready(DATA_VOLUMES, self._namespace, self._count)
        return sample


def hundred(lab: Lab) -> Iterator[Check]:
    ours, direct, ansible = [], [], []
    for _ in range(lab.repeats):
        ours.append(Volumes(lab, 100).vmflow("apply"))
        direct.append(Volumes(lab, 100).vmflow("apply", "--direct"))
        ansible.append(Volumes(lab, 100).ansible())
    yield race("100 DataVolumes, direct", direct, "tuned Ansible", ansible, "at most", 0.6)
    yield race("100 DataVolumes", ours, "tuned Ansible", ansible, "under", 1)


def mapped(lab: Lab) -> Iterator[Check]:
    ours, pipeline, asleep, fewer = [], [], [], []
    for _ in range(lab.repeats):
        ours.append(Volumes(lab, 100).mapped())
        pipeline.append(Volumes(lab, 100).vmflow("apply"))
        asleep.append(Volumes(lab, 100).mapped_sleep())
        fewer.append(Volumes(lab, 25).mapped())
    workload = "`ensure` mapped over 100 DataVolumes"
    yield race(workload, ours, "the same pipeline", pipeline, "at most", 2)
    yield race(workload, ours, "tasks that only sleep", asleep, "at most", 2)
    most, of_fewer = (max(run.watches for run in runs) for runs in (ours, fewer))
    yield Check(workload, f"{most} watches; over 25, {of_fewer}", "more watches", most - of_fewer, "at most", 0)


def thousand(lab: Lab) -> Iterator[Check]:
    """Each contender's rerun follows its first run, on the objects that it made."""
    ours, direct, ansible, floor, ours_again, ansible_again = [], [], [], [], [], []
    for _ in range(lab.repeats):
        by_vmflow, by_ansible = Volumes(lab, 1000), Volumes(lab, 1000)
        ours.append(by_vmflow.vmflow("apply"))
        direct.append(Volumes(lab, 1000).vmflow("apply", "--direct"))
        ansible.append(by_ansible.ansible())
        floor.append(Volumes(lab, 1000).floor())
        ours_again.append(by_vmflow.vmflow("apply"))
        ansible_again.append(by_ansible.ansible())
    first, again = "1,000 DataVolumes", "The 1,000 again"
    yield race(f"{first}, direct", direct, "tuned Ansible", ansible, "at most", 0.4)
    yield race(first, ours, "tuned Ansible", ansible, "at most", 0.5)
    yield race(first, ours, "the floor", floor, "at most", 2)
    yield Check(first, "peak resident memory", "MB", megabytes(ours), "under", 200)
    yield race(again, ours_again, "tuned Ansible", ansible_again, "at most", 0.25)
    for counted, target in (("writes", 0), ("requests", 10)):
        most, theirs = (max(getattr(run, counted) for run in runs) for runs in (ours_again, ansible_again))
        yield Check(again, f"{most}; tuned Ansible {theirs:,}", counted, most, "at most", target)


def against_kubectl(lab: Lab) -> Iterator[Check]:
    """`kubectl wait` takes minutes, so the first runs are made once."""
    by_vmflow, by_kubectl = Volumes(lab, 1000), Volumes(lab, 1000)
    ours, theirs = by_vmflow.vmflow("apply"), by_kubectl.kubectl_apply()
    yield race("1,000 DataVolumes, once", [ours], "`kubectl apply` and `wait`", [theirs], "at most", 0.1)
    plans, diffs = [], []
    for _ in range(lab.repeats):
        # Either exits with an error if it finds a difference.
        plans.append(by_vmflow.vmflow("plan", "--exit-code"))
        diffs.append(by_kubectl.kubectl_diff())
    yield race("`plan` of the 1,000, unchanged", plans, "`kubectl diff`", diffs, "under", 1)


def ten_thousand(lab: Lab) -> Iterator[Check]:
    small, large = ([Volumes(lab, count).vmflow("apply")] for count in (1000, 10_000))
    workload = "10,000 DataVolumes, once"
    yield race(workload, large, "1,000", small, "at most", 10)
    measured = f"{megabytes(large):.0f} MB; 1,000 {megabytes(small):.0f} MB"
    yield Check(workload, measured, "ratio", megabytes(large) / megabytes(small), "at most", 10)
