"""What users stored with each release, as `record.py` kept it, against today's code."""

import json

import pytest
from prefect.utilities.callables import parameter_schema
from prefect.utilities.importtools import import_object
from prefect.utilities.schema_tools.validation import validate
from support.power import switch, wait_until_up
from support.releases import DIRECTORY, Release
from support.standins import SETS, VMIS, VMS

from vmflow.blocks import BLOCK_TYPES, load_connection
from vmflow.deployments.catalogue import NAME, catalogue
from vmflow.engine.run import Run
from vmflow.pipeline.load import load_pipeline
from vmflow.results import Result


@pytest.fixture(params=sorted(each.name for each in DIRECTORY.iterdir()))
def release(request):
    return Release(request.param)


def test_deployments_keep_their_names_and_entrypoints_and_take_their_stored_parameters(release):
    today = {f"{import_object(entry.entrypoint).name}/{NAME}" for entry in catalogue()}
    for name, stored in release["deployments"].items():
        flow = import_object(stored["entrypoint"])
        assert name == f"{flow.name}/{NAME}"
        assert name in today
        for scheduled in stored["schedules"].values() or [{}]:
            if given := stored["parameters"] | scheduled:
                assert validate(given, parameter_schema(flow).model_dump_for_openapi()) == []


def test_the_examples_that_it_preset_are_still_known_and_so_can_be_removed(release):
    examples = {entry.entrypoint: entry.example for entry in catalogue()}
    for stored in release["deployments"].values():
        assert stored["parameters"] in ({}, examples[stored["entrypoint"]])


def test_pipeline_files_open(release):
    files = list(release.directory.glob("*.yaml"))
    assert files
    required = {"example-workstation": {"owner": "ops"}, "example-environment": {"env": "dev"}}
    assert all(load_pipeline(file, required.get(file.stem)).steps for file in files)


def test_a_result_opens_whole(release):
    def within(old, new):
        return all(key in new and within(old[key], new[key]) for key in old) if isinstance(old, dict) else old == new

    assert within(release["result"], json.loads(Result.model_validate(release["result"]).to_json()))


async def test_blocks_open(release, api, namespace):
    for stored in release["blocks"]:
        [(platform, block_type)] = [
            each for each in BLOCK_TYPES.items() if each[1].get_block_type_slug() == stored["slug"]
        ]
        await block_type.aregister_type_and_schema()
        of_type = {"block_type_id": api.call("GET", f"/block_types/slug/{stored['slug']}")["id"]}
        schema = api.call("POST", "/block_schemas/", fields=stored["schema"], **of_type)
        api.call(
            "POST", "/block_documents/", name=namespace, data=stored["data"], block_schema_id=schema["id"], **of_type
        )

        options = await load_connection(platform, namespace)
        for name, value in stored["data"].items():
            loaded = getattr(options, name)
            assert getattr(loaded, "get_secret_value", lambda loaded=loaded: loaded)() == value


async def test_its_kubernetes_objects_are_unchanged_and_can_be_destroyed(release, kube):
    release.restore("applied", kube)
    pipeline = release.pipeline("kubernetes", namespace=kube.namespace)
    async with Run(pipeline) as run:
        result = await run.apply()
    assert ({step.status for step in result.steps.values()}, result.changed) == ({"unchanged"}, False)
    assert {each.verb for each in kube.writes()} <= {"patch"}, "each object may get its record"
    kube.forget_requests()
    async with Run(pipeline) as run:
        assert ((await run.apply()).changed, kube.writes()) == (False, [])
    assert all(
        release["result"]["steps"][key]["outputs"].keys() <= step.outputs.keys() for key, step in result.steps.items()
    )

    async with Run(pipeline, destroy=True, allow_data_loss=True, adopt=release.has_no_owners) as run:
        assert (await run.apply()).ok
    assert [kube.names(plural) for plural in (VMS, SETS, "datavolumes", "persistentvolumeclaims")] == [[]] * 4


async def test_its_cloud_objects_are_unchanged_and_can_be_destroyed(release):
    lab = release.cloud("applied")
    with lab.plugged_in():
        async with Run(release.pipeline("decort")) as run:
            result = await run.apply()
        assert (result.ok, result.changed, lab.writes) == (True, False, ["compute/update"]), "the VM gets its record"
        async with Run(release.pipeline("decort")) as run:
            assert ((await run.apply()).ok, len(lab.writes)) == (True, 1)
        async with Run(
            release.pipeline("decort"), destroy=True, allow_data_loss=True, adopt=release.has_no_owners
        ) as run:
            assert (await run.apply()).ok
    assert lab.live("computes", "cloud") == lab.live("disks", "data") == []


async def test_what_its_office_hours_stopped_on_kubernetes_starts_again(release, kube):
    release.restore("stopped", kube)
    assert (await switch("start", namespaces=[kube.namespace], selector="env=dev")).ok
    wait_until_up(kube, 3)
    assert "batch" not in kube.names(VMIS)


async def test_what_its_office_hours_stopped_in_the_cloud_starts_again(release):
    lab = release.cloud("stopped")
    with lab.plugged_in():
        assert (await switch("start", tags={"env": "dev"}, account_name="demo")).ok
    assert (lab.state.compute("cloud").tech_status, lab.state.compute("cloud").tags) == ("STARTED", {"env": "dev"})
