"""The flows, for callers that are not async."""

import pickle

import cloudpickle
import pytest
from prefect import Flow, flow
from prefect.runtime import flow_run
from prefect.types.entrypoint import EntrypointType
from prefect.utilities.importtools import import_object
from prefect.workers.process import ProcessWorker
from support.disks import disk
from support.operating import running

from vmflow import flows, sync
from vmflow.errors import InvalidInput, RunFailed


def test_it_has_every_flow():
    assert sync.__all__ == flows.__all__
    for blocking, original in ((getattr(sync, name), getattr(flows, name)) for name in flows.__all__):
        assert (isinstance(blocking, Flow), blocking.isasync, blocking.name) == (True, False, original.name)
        # As `serve` does.
        assert [pickle.loads(cloudpickle.dumps(each)).name for each in (blocking, original)] == [original.name] * 2


def test_one_takes_options_and_can_be_served(kube, api, tmp_path):
    program = f"from vmflow import sync\nsync.kubevirt_pvc.with_options(retries=1).serve({kube.namespace!r})"
    with running("python", "-c", program, directory=tmp_path, ready="being served"):
        state = api.ended(run := api.start(f"kubevirt-pvc/{kube.namespace}", spec=disk(kube.namespace)))
    assert state["type"] == "COMPLETED", state
    assert api.result(run)["steps"]["kubevirt_pvc"]["outputs"]["phase"] == "Bound"


def test_one_can_be_deployed(api, namespace):
    template = ProcessWorker.get_default_base_job_template()
    api.call("POST", "/work_pools/", name=namespace, type="process", base_job_template=template)
    sync.power.deploy(namespace, namespace, build=False, push=False, entrypoint_type=EntrypointType.MODULE_PATH)
    assert import_object(api.deployment("power", namespace)["entrypoint"]) is sync.power


def test_a_sync_flow_gets_the_result_of_a_subflow(kube, api):
    @flow
    def parent():
        return flow_run.id, sync.kubevirt_pvc(disk(kube.namespace))

    parent_id, result = parent()
    assert result.steps["kubevirt_pvc"].outputs["phase"] == "Bound"
    children = api.call("POST", "/flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [parent_id]}})
    assert [child["state_type"] for child in children] == ["COMPLETED"]


def test_a_script_gets_the_failure(kube):
    with pytest.raises(RunFailed, match="is required to create"):
        sync.kubevirt_pvc({"name": "disk", "namespace": kube.namespace})


async def test_async_code_is_told_to_await(sandbox):
    with pytest.raises(InvalidInput, match=r"await vmflow\.flows\.power instead"):
        sync.power("stop")
