"""`vmflow setup`, `prefect deploy --all`, and a worker that has no checkout."""

import asyncio
import shutil
import socket
import subprocess
import uuid

import pytest
from prefect import flow, tags
from prefect.events.schemas.events import ResourceSpecification
from prefect.runtime import flow_run
from prefect.settings import PREFECT_API_URL, PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from prefect.states import Completed
from support.checkout import ROOT
from support.operating import BIN, FLOW_NAMES, running

from vmflow.cli import main
from vmflow.server.setup import AUTOMATION, crash_automation, save_automation

pytestmark = pytest.mark.xdist_group("deployments")


@pytest.fixture
def no_deployments(api):
    api.delete_deployments()
    yield
    api.delete_deployments()


def registered(api):
    def essentials(deployment):
        same = ("description", "parameters", "parameter_openapi_schema", "entrypoint", "tags", "work_pool_name")
        schedules = {
            each["slug"]: (each["schedule"], each["active"], each["parameters"]) for each in deployment["schedules"]
        }
        return (
            {key: deployment[key] for key in same},
            schedules,
            (deployment["global_concurrency_limit"] or {}).get("limit"),
        )

    return {flow: essentials(api.deployment(flow)) for flow in FLOW_NAMES}


def test_setup_can_be_repeated(api):
    assert main(["setup"]) == main(["setup"]) == 0

    assert [each["name"] for each in api.call("POST", "/automations/filter")].count(AUTOMATION) == 1
    assert api.call("GET", "/work_pools/vmflow")["type"] == "process"
    for slug in ("vmflow-kubernetes-credentials", "decort-credentials"):
        assert api.call("GET", f"/block_types/slug/{slug}")["slug"] == slug


def test_a_pool_name_that_prefect_cannot_take_is_bad_input(sandbox, capsys):
    assert main(["setup", "--pool", "a/b"]) == 2
    assert "name" in capsys.readouterr().err


def test_setup_without_a_server_says_how_to_get_one(capsys):
    with temporary_settings({PREFECT_API_URL: None}):
        assert main(["setup"]) == 2
    assert "prefect server start" in capsys.readouterr().err


def test_a_server_that_is_down_gets_one_sentence(capsys):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}/api"
        with temporary_settings({PREFECT_API_URL: url, PREFECT_CLIENT_MAX_RETRIES: 0}):
            assert main(["serve"]) == 1
    assert capsys.readouterr().err.startswith(f"cannot use the Prefect server at {url}")


def test_prefect_deploy_registers_what_vmflow_does_and_a_worker_runs_it(api, no_deployments, kube, tmp_path_factory):
    assert main(["setup", "--deploy"]) == 0
    ours = registered(api)
    api.delete_deployments()

    project = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "prefect.yaml", project)
    subprocess.run([BIN / "prefect", "--no-prompt", "deploy", "--all"], cwd=project, check=True)
    shutil.rmtree(project)
    assert registered(api) == ours

    spec = {"name": "disk", "namespace": kube.namespace, "size": "1Gi", "cdi_source": {"blank": "yes"}}
    run = api.start("kubevirt-dv", spec=spec)
    elsewhere = tmp_path_factory.mktemp("worker")
    with running("prefect", "worker", "start", "--pool", "vmflow", directory=elsewhere, ready="started"):
        assert api.ended(run)["name"] == "Completed"
    assert kube.get("datavolumes", "disk")["status"]["phase"] == "Succeeded"


async def test_the_automation_crashes_silent_runs_and_leaves_finished_ones(api):
    # The shortest window that Prefect allows, for this test's runs alone. The next heartbeat is 180 s away.
    tag, automation = uuid.uuid4().hex, crash_automation(10)
    automation.name = tag
    assert automation.trigger.match_related.root == {"prefect.resource.id": "prefect.tag.vmflow"}
    automation.trigger.match_related = ResourceSpecification({"prefect.resource.id": f"prefect.tag.{tag}"})
    await save_automation(automation)
    began = asyncio.Queue()

    @flow
    async def finishing():
        return Completed(name="Drifted")

    @flow
    async def silent():
        began.put_nowait(flow_run.id)
        await asyncio.Event().wait()

    with tags(tag):
        finished = (await finishing(return_state=True)).state_details.flow_run_id
        task = asyncio.create_task(silent())
    try:
        running_id = await began.get()
        flow_id = api.run(running_id)["flow_id"]
        claimed = api.call("POST", "/flow_runs/", flow_id=flow_id, tags=[tag], state={"type": "PENDING"})["id"]
        for run in (running_id, claimed):
            state = await asyncio.to_thread(api.ended, run)
            assert (state["name"], state["message"][:21]) == ("Crashed", "No heartbeat for 10 s")
        assert api.run(finished)["state"]["name"] == "Drifted"
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
