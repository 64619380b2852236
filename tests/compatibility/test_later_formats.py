"""Owners' marks, snapshots, restores, saved plans and published pipelines, as 0de987d stored them."""

import json

import pytest
from prefect.blocks.system import Secret
from prefect.utilities.importtools import import_object
from support.decort import IN_DEMO, Lab
from support.releases import Release, cloud_with, moved_to
from support.runs import apply_document
from support.standins import VMIS, VMS, in_phase

from vmflow import flows
from vmflow.core.marks import RESTORING
from vmflow.engine.run import Run
from vmflow.engine.saved_plan import SavedPlan
from vmflow.errors import VmflowError
from vmflow.flowrun import publication
from vmflow.pipeline.load import load_pipeline
from vmflow.sandbox.decort import Simulator

RELEASE = Release("0de987d")
SNAPSHOTS = "virtualmachinesnapshots"


async def test_its_marks_make_kubernetes_objects_the_pipelines_own(kube):
    RELEASE.restore("applied", kube)
    last = {"kubevirt_pvc": {"name": "claim", "namespace": kube.namespace, "size": "1Gi"}}
    async with Run(load_pipeline({"name": "released", "steps": {"claim": last}})) as run:
        orphans = (await run.plan()).orphans
    assert sorted(each.rpartition("/")[2] for each in orphans) == ["batch", "db", "image", "settings", "web"]


async def test_its_marks_make_cloud_objects_the_pipelines_own():
    last = {"decort_kvmvm": {"name": "cloud", **IN_DEMO}}
    with RELEASE.cloud("applied").plugged_in():
        async with Run(load_pipeline({"name": "released", "steps": {"cloud": last}})) as run:
            assert (await run.plan()).orphans == ["disk demo/data"]


async def test_its_scheduled_snapshots_are_rotated(kube):
    RELEASE.restore("snapshots", kube)
    kube.wait_until(VMIS, "db", in_phase("Running"))
    [old] = moved_to(kube.namespace, RELEASE["snapshots"]["kubernetes"][SNAPSHOTS])
    metadata = {key: old["metadata"][key] for key in ("name", "labels", "annotations")}
    kube.create(SNAPSHOTS, {"metadata": metadata, "spec": old["spec"]})
    kube.wait_until(SNAPSHOTS, metadata["name"], in_phase("Succeeded"))
    lab = RELEASE.cloud("snapshots")
    [old_label] = [each.label for each in lab.state.compute("cloud").snapshots]

    with lab.plugged_in():
        await flows.take_snapshots([kube.namespace], "env=dev", {"env": "dev"}, "demo", keep_last=1)
    [name], [label] = kube.names(SNAPSHOTS), [each.label for each in lab.state.compute("cloud").snapshots]
    assert name != metadata["name"]
    assert label != old_label


async def test_a_vm_that_its_restore_left_stopped_gets_its_power_back(kube):
    vm = moved_to(kube.namespace, RELEASE["restores"]["during"]["kubernetes"])
    kube.create(VMS, {"metadata": {key: vm["metadata"][key] for key in ("name", "annotations")}, "spec": vm["spec"]})
    assert (await apply_document({"steps": {"db": {"kubevirt_vm": {"name": "db", "namespace": kube.namespace}}}})).ok
    assert kube.get(VMIS, "db")["status"]["phase"] == "Running"
    assert RESTORING not in kube.get(VMS, "db")["metadata"]["annotations"]


@pytest.mark.parametrize("moment", ["during", "after"])
async def test_its_cloud_restore_is_not_sent_again(moment):
    vm = RELEASE["restores"][moment]["decort"]
    lab = cloud_with(vm)
    step = await lab.one("decort_restore", {"vm": "cloud", **IN_DEMO, "snapshot": vm["snapSets"][0]["label"]})
    assert (step.error, "compute/snapshotRollback" in lab.writes) == (None, False)
    assert lab.state.compute("cloud").tags == RELEASE["restores"]["after"]["decort"]["tags"]


async def test_its_saved_plan_still_holds_and_still_notices_another_secret(monkeypatch):
    recorded, lab = RELEASE["plan"], Lab("4.6")
    saved = SavedPlan.read(recorded["saved"])
    lab.env["DECORT_CONTROLLER_URL"] = saved.plan.connections["decort"].address

    async def check(secret):
        monkeypatch.setenv("VMFLOW_SECRET_NOTE", secret)
        with lab.plugged_in():
            async with Run(load_pipeline(recorded["pipeline"])) as run:
                saved.require_same(run, await run.plan())

    await check(recorded["secrets"]["NOTE"])
    with pytest.raises(VmflowError, match="has changed since the plan was saved"):
        await check("another secret")


async def test_its_published_pipeline_runs(api, namespace, monkeypatch):
    await Secret(value=json.dumps(RELEASE["published"]["block"])).asave(publication.block_name(namespace))
    [stored] = RELEASE["published"]["deployments"].values()
    flow_id = api.call("POST", "/flows/", name=namespace)["id"]
    deployment = api.call("POST", "/deployments/", name=namespace, flow_id=flow_id)
    monkeypatch.setenv("PREFECT__RUNTIME__DEPLOYMENT__ID", deployment["id"])
    monkeypatch.setenv("VMFLOW_SECRET_NOTE", "not-a-real-secret")
    with Simulator("4.6") as simulator:
        for name, value in simulator.env.items():
            monkeypatch.setenv(name, value)
        await import_object(stored["entrypoint"])(vars={"size": 12})
        assert [disk.size for disk in simulator.state.disks.values() if disk.name == "planned"] == [12]
