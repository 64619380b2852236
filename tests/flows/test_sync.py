"""The flows, for callers that are not async."""

import pytest
from prefect import flow
from prefect.runtime import flow_run
from support.disks import disk

from vmflow import flows, sync
from vmflow.errors import InvalidInput, RunFailed


def test_it_has_every_flow():
    assert sync.__all__ == flows.__all__
    assert [getattr(sync, name).__wrapped__ for name in sync.__all__] == [
        getattr(flows, name).fn for name in flows.__all__
    ]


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


async def test_async_code_is_told_to_await():
    with pytest.raises(InvalidInput, match=r"await vmflow\.flows\.power instead"):
        sync.power("stop")
