import json

from support.checkout import ROOT
from support.guests import PRIVATE_KEY, SSH
from support.snapshots import CONSENT

from vmflow import flows, kinds
from vmflow.deployments.catalogue import catalogue
from vmflow.engine.run import Run
from vmflow.pipeline.load import load_pipeline
from vmflow.sandbox.decort import Simulator
from vmflow.server.project import project_file


def test_every_flow_is_in_the_catalogue_once():
    assert sorted(entry.flow for entry in catalogue()) == sorted(flows.__all__)


def test_prefect_yaml_is_what_the_catalogue_says():
    assert (ROOT / "prefect.yaml").read_text() == project_file(), "run `make docs`"


def test_the_example_is_in_the_description():
    assert {tuple(entry.example) for entry in catalogue()} == {("spec",), ("pipeline",), ()}
    assert all(("example" in entry.description) is bool(entry.example) for entry in catalogue())


async def test_the_examples_work_in_the_sandbox(kube, monkeypatch):
    steps = {entry.flow: {entry.flow: entry.example["spec"]} for entry in catalogue() if entry.flow in kinds.KINDS}
    steps["kubevirt_vm"]["kubevirt_vm"] = steps["kubevirt_vm"]["kubevirt_vm"] | {"ssh": SSH}
    monkeypatch.setenv("VMFLOW_SECRET_OPS_KEY", PRIVATE_KEY)
    pipelines = {entry.example["pipeline"] for entry in catalogue() if "pipeline" in entry.example}
    with Simulator("4.6", passing_seconds=0) as sim:
        for name, value in sim.env.items():
            monkeypatch.setenv(name, value)
        for text in [json.dumps({"steps": steps}), *pipelines]:
            async with Run(load_pipeline(text.replace("vms", kube.namespace)), **CONSENT) as run:
                result = await run.apply()
            assert {step.error or step.status for step in result.steps.values()} == {"changed"}
