"""The commonest job: one claim. And a playbook of such small tasks."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.lab import CLAIMS, Lab, Sample, Void
from benchmarks.programs import HERE
from benchmarks.table import Check, megabytes, race

CROWD = 20_000
TASKS = 10
_CONFIG_MAPS = "/api/v1/namespaces/{}/configmaps"


def _claim(lab: Lab, label: str, namespace: str, *flags: str) -> Sample:
    name = lab.fresh_name()
    options = {"name": name, "namespace": namespace, "size": "1Gi"}
    sample = lab.vmflow(label, "apply", *flags, lab.write({"name": name, "steps": {"disk": {"kubevirt_pvc": options}}}))
    lab.require_ready(CLAIMS, namespace, 1, fieldSelector=f"metadata.name={name}")
    return sample


def _manifest(name: str, namespace: str, **spec: str) -> dict[str, Any]:
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **spec}
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": wanted}


def one(lab: Lab) -> Iterator[Check]:
    """These take seconds, and a tenth of one decides, so they are run three times as often."""
    direct, ansible, with_prefect, empty = [], [], [], []
    for _ in range(lab.repeats * 3):
        direct.append(_claim(lab, "1 claim, direct", lab.namespace(), "--direct"))
        ansible.append(lab.ansible("1 claim, Ansible", HERE / "one_claim.yaml", target=(namespace := lab.namespace())))
        with_prefect.append(_claim(lab, "1 claim", lab.namespace()))
        empty.append(lab.time("an empty flow", sys.executable, HERE / "empty_flow.py"))
        lab.require_ready(CLAIMS, namespace, 1)
    yield race("1 claim, direct", direct, "tuned Ansible", ansible, "at most", 0.5)
    yield race("1 claim", with_prefect, "an empty flow", empty, "at most", 1.1)


def playbook(lab: Lab) -> Iterator[Check]:
    ours, theirs = [], []
    for _ in range(lab.repeats):
        ours.append(_play(lab, "vmflow.cloud"))
        theirs.append(_play(lab, "kubernetes.core"))
    yield race(f"A playbook of {TASKS} tasks, with vmflow.cloud", ours, "kubernetes.core", theirs, "under", 1)


def _play(lab: Lab, collection: str) -> Sample:
    """The same tasks for both: claims and ConfigMaps, in turn."""
    namespace, tasks = lab.namespace(), []
    for name in (f"it-{number}" for number in range(TASKS // 2)):
        claim = _manifest(name, namespace)
        settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": claim["metadata"], "data": {"a": "b"}}
        tasks += [{f"{collection}.k8s": {"definition": each, "wait": False}} for each in (claim, settings)]
    file = lab.write([{"hosts": "localhost", "connection": "local", "gather_facts": False, "tasks": tasks}])
    sample = lab.ansible(f"{TASKS} tasks, {collection}", file, has_vmflow=collection == "vmflow.cloud")
    made = [each for kind in (CLAIMS, _CONFIG_MAPS) for each in lab.objects(kind, namespace)]
    if sum(each["metadata"]["name"].startswith("it-") for each in made) != TASKS:
        raise Void(f"{collection} did not make its {TASKS} objects")
    return sample


def crowd(lab: Lab) -> Iterator[Check]:
    crowded = lab.namespace()
    with lab.sandbox.cluster.client() as client, ThreadPoolExecutor(4) as pool:
        # Each waits for a volume that never comes, which keeps the controllers from working on it.
        others = (_manifest(f"other-{n}", crowded, storageClassName="", volumeName=f"v{n}") for n in range(CROWD))
        list(pool.map(lambda claim: client.post(CLAIMS.format(crowded), json=claim).raise_for_status().close(), others))
    among, alone = [], []
    for _ in range(lab.repeats * 3):
        among.append(_claim(lab, f"1 claim among {CROWD:,}", crowded, "--direct"))
        alone.append(_claim(lab, "1 claim alone", lab.namespace(), "--direct"))
    workload = f"1 claim among {CROWD:,} others, direct"
    yield race(workload, among, "in an empty namespace", alone, "at most", 1.5)
    measured = f"{megabytes(among):.0f} MB; in an empty namespace {megabytes(alone):.0f} MB"
    yield Check(workload, measured, "ratio", megabytes(among) / megabytes(alone), "at most", 1.5)
