"""What each release offered and wrote, as `record.py` kept it, against today's code."""

import importlib
import inspect
import json
from pathlib import Path

import pytest
from prefect.utilities.callables import parameter_schema
from prefect.utilities.importtools import import_object
from prefect.utilities.schema_tools.validation import validate
from support.decort import Lab
from support.power import switch, wait_until_up
from support.standins import SETS, VMIS, VMS, in_phase

from vmflow import flows, specs, tasks
from vmflow.blocks import BLOCK_TYPES, load_connection
from vmflow.cli import main
from vmflow.deployments.catalogue import NAME, catalogue
from vmflow.document.load import load_pipeline
from vmflow.document.reader import read_file
from vmflow.engine.run import Run
from vmflow.execution.locks.lock import stored_name
from vmflow.results import Result

RELEASES = sorted(Path(__file__).with_name("released").iterdir())


class Release:
    def __init__(self, directory):
        self.directory = directory

    def __getitem__(self, name):
        return json.loads((self.directory / f"{name}.json").read_text())

    def pipeline(self, platform, **vars):
        document = read_file(self.directory / "pipeline.yaml")
        for key, step in load_pipeline(document).steps.items():
            if step.kind.platform != platform:
                del document["steps"][key]
        return load_pipeline(document, vars)

    def restore(self, moment, kube):
        """What a controller made is left for the controllers to make again."""
        recorded, uids = self[moment]["kubernetes"], {}
        for plural in ("datavolumes", "persistentvolumeclaims", VMS, SETS, "secrets"):
            for each in recorded[plural]:
                metadata = {key: each["metadata"].get(key) for key in ("name", "labels", "annotations")}
                owners = each["metadata"].get("ownerReferences", [])
                if any(owner.get("controller") for owner in owners):
                    continue
                if plural == "persistentvolumeclaims":
                    del each["spec"]["volumeName"]
                    metadata["annotations"] = {k: v for k, v in metadata["annotations"].items() if "vmflow" in k}
                metadata["ownerReferences"] = [owner | {"uid": uids[owner["uid"]]} for owner in owners]
                content = {key: each[key] for key in ("spec", "data", "immutable") if key in each}
                uids[each["metadata"]["uid"]] = kube.create(plural, {"metadata": metadata, **content})["metadata"][
                    "uid"
                ]
        kube.wait_until("datavolumes", "db-root", in_phase("Succeeded"))

    def cloud(self, moment):
        lab = Lab("4.6")
        lab.state.add_disk("data", 10)
        for vm in self[moment]["decort"]:
            lab.state.add_compute(vm["name"], ram=1024, tech_status=vm["techStatus"], tags=vm["tags"], desc=vm["desc"])
        return lab


@pytest.fixture(params=RELEASES, ids=lambda directory: directory.name)
def release(request):
    return Release(request.param)


def test_functions_keep_their_parameters_with_their_order_and_defaults(release):
    for module, section in ((flows, "flows"), (tasks, "tasks")):
        for name, before in release["interface"][section].items():
            function = getattr(module, name)
            now = inspect.signature(getattr(function, "fn", function)).parameters.values()
            listed = [[each.name] if each.default is each.empty else [each.name, each.default] for each in now]
            assert listed[: len(before)] == before, name
            assert all(len(added) == 2 for added in listed[len(before) :]), name


def test_specs_keep_their_options(release):
    for name, options in release["interface"]["specs"].items():
        assert [option for option in options if not getattr(specs, name).option_named(option)] == []


def test_commands_keep_their_flags(release, capsys):
    for command, flags in release["interface"]["flags"].items():
        main([command, "--help"])
        assert set(flags) <= set(capsys.readouterr().out.split()), command


def test_deployments_keep_their_names_and_entrypoints_and_take_their_stored_parameters(release):
    today = {f"{import_object(entry.entrypoint).name}/{NAME}" for entry in catalogue()}
    for name, stored in release["interface"]["deployments"].items():
        flow = import_object(stored["entrypoint"])
        assert name == f"{flow.name}/{NAME}"
        assert name in today
        for scheduled in stored["schedules"].values() or [{}]:
            assert validate(stored["parameters"] | scheduled, parameter_schema(flow).model_dump_for_openapi()) == []


def test_the_examples_that_it_preset_are_still_known_and_so_can_be_removed(release):
    examples = {entry.entrypoint: entry.example for entry in catalogue()}
    for stored in release["interface"]["deployments"].values():
        assert stored["parameters"] in ({}, examples[stored["entrypoint"]])


def test_pipeline_files_open(release):
    files = list(release.directory.glob("*.yaml"))
    assert files
    assert all(load_pipeline(file).steps for file in files)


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


async def test_runs_of_the_release_and_of_today_take_the_same_locks(release):
    lab = Lab("4.6")
    lab.env["DECORT_CONTROLLER_URL"] = release["locks"]["controller_url"]
    with lab.plugged_in():
        async with Run(release.pipeline("decort")) as run:
            await run.plan()
    assert sorted(map(stored_name, run.locks)) == release["locks"]["names"]


async def test_its_kubernetes_objects_are_unchanged_and_can_be_destroyed(release, kube):
    release.restore("applied", kube)
    pipeline = release.pipeline("kubernetes", namespace=kube.namespace)
    async with Run(pipeline) as run:
        result = await run.apply()
    assert ({step.status for step in result.steps.values()}, kube.writes()) == ({"unchanged"}, [])
    assert all(
        release["result"]["steps"][key]["outputs"].keys() <= step.outputs.keys() for key, step in result.steps.items()
    )

    async with Run(pipeline, destroy=True, allow_data_loss=True) as run:
        assert (await run.apply()).ok
    assert [kube.names(plural) for plural in (VMS, SETS, "datavolumes", "persistentvolumeclaims")] == [[]] * 4


async def test_its_cloud_objects_are_unchanged_and_can_be_destroyed(release):
    lab = release.cloud("applied")
    with lab.plugged_in():
        async with Run(release.pipeline("decort")) as run:
            assert ((await run.apply()).ok, lab.writes) == (True, [])
        async with Run(release.pipeline("decort"), destroy=True, allow_data_loss=True) as run:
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


def test_no_public_name_is_ever_withdrawn():
    """Programs rely on these. A new name is added to the file; none is taken out."""
    promised = json.loads(Path(__file__).with_name("public_names.json").read_text())
    assert {module: sorted(importlib.import_module(module).__all__) for module in promised} == promised
