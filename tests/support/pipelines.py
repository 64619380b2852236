"""Small pipelines for the tests of reading."""

import re

import pytest

from support.checkout import ROOT
from vmflow.core.errors import InvalidInput
from vmflow.pipeline.load import load_pipeline

DOCS = ROOT / "docs"
EXAMPLE = re.search(r"```yaml\n(.*?)```", (DOCS / "pipelines.md").read_text(), re.DOTALL)[1]


def claim(name, beside=None, **options):
    return {"kubevirt_pvc": {"name": name, "namespace": "vms", "size": "1Gi", **options}, **(beside or {})}


def replica_set(name, *claims, beside=None, **options):
    disks = [
        {"name": f"d{number}", "volume": {"persistentVolumeClaim": {"claimName": claim}}, "disk": {"bus": "virtio"}}
        for number, claim in enumerate(claims)
    ]
    labels = {"labels": {"app": "web"}, "selector": {"matchLabels": {"app": "web"}}}
    spec = {"name": name, "namespace": "vms", "replicas": 1, "memory": "64Mi", "disks": disks, **labels, **options}
    return {"kubevirt_rs": spec, **(beside or {})}


def scale(name, replicas, beside=None):
    spec = {"kind": "VirtualMachineInstanceReplicaSet", "name": name, "namespace": "vms", "replicas": replicas}
    return {"k8s_scale": spec, **(beside or {})}


def cloud_vm(name, beside=None, **options):
    return {"decort_kvmvm": {"name": name, "account_name": "demo", "rg_name": "demo", **options}, **(beside or {})}


def cloud_disk(name, beside=None):
    return {"decort_disk": {"name": name, "account_name": "demo", "size": 10}, **(beside or {})}


def spec_of(pipeline, key, outputs=None, secrets=None):
    return pipeline.steps[key].bind(outputs or {}, secrets or {}).spec


def meaning(pipeline):
    """What a pipeline asks for, whatever its file looked like."""
    return {key: (step.kind, step.connection, step.needs, step.bind({}, {})) for key, step in pipeline.steps.items()}


def problems(source, vars=None):
    with pytest.raises(InvalidInput) as refusal:
        load_pipeline(source, vars)
    return [str(problem) for problem in refusal.value.problems]


def problem(source, vars=None):
    (only,) = problems(source, vars)
    return only
