"""`vmflow setup`, `prefect deploy --all`, and a worker that has no checkout."""

import ast
import asyncio
import os
import shutil
import socket
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from prefect.events import emit_event
from prefect.events.schemas.events import ResourceSpecification
from prefect.settings import PREFECT_API_URL, PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from ruamel.yaml import YAML
from support.checkout import ROOT
from support.operating import BIN, running, serving
from support.safety import disk, pipeline_of, process, soon
from support.waiting import eventually

from vmflow.cli import main
from vmflow.flowrun.watching import HEARTBEAT
from vmflow.sandbox.proxy import Proxy
from vmflow.server import recovery
from vmflow.server.setup import save_automation

pytestmark = pytest.mark.xdist_group("deployments")
SOME = ("run-pipeline", "power", "kubevirt-dv")


@pytest.fixture(scope="module", autouse=True)
def no_automations_afterwards(api):
    yield
    api.delete_automations()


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

    return {flow: essentials(api.deployment(flow)) for flow in SOME}


def test_setup_can_be_repeated_also_at_the_same_time(api, cli):
    api.delete_automations()
    with ThreadPoolExecutor() as pool:
        assert [(each.returncode, each.stderr) for each in pool.map(cli, ["setup"] * 2)] == [(0, "")] * 2

    names = [each["name"] for each in api.call("POST", "/automations/filter") if each["name"].startswith("vmflow: ")]
    assert sorted(names) == sorted(each.name for each in recovery.automations())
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
    assert main(["setup", *(f"--only={each}" for each in SOME)]) == 0
    ours = registered(api)
    api.delete_deployments()

    project = tmp_path_factory.mktemp("project")
    whole = YAML().load(ROOT / "prefect.yaml")
    some = [each for each in whole["deployments"] if each["entrypoint"].rpartition(".")[2].replace("_", "-") in SOME]
    YAML().dump({**whole, "deployments": some}, project / "prefect.yaml")
    subprocess.run([BIN / "prefect", "--no-prompt", "deploy", "--all"], cwd=project, check=True)
    shutil.rmtree(project)
    assert registered(api) == ours

    spec = {"name": "disk", "namespace": kube.namespace, "size": "1Gi", "cdi_source": {"blank": "yes"}}
    run = api.start("kubevirt-dv", spec=spec)
    elsewhere = tmp_path_factory.mktemp("worker")
    with running("prefect", "worker", "start", "--pool", "vmflow", directory=elsewhere, ready="started"):
        assert api.ended(run)["name"] == "Completed"
    assert kube.get("datavolumes", "disk")["status"]["phase"] == "Succeeded"


async def test_silent_runs_are_marked_as_crashed_and_finished_ones_are_left(api, kube, write_pipeline, tmp_path):
    # The shortest window that Prefect allows, for this test's runs alone.
    silent, never_began, *_ = recovery.automations(10)
    name = f"apply {kube.namespace}"
    silent.name, never_began.name = name, f"{name} never began"
    never_began.trigger.match_related = ResourceSpecification({"prefect.resource.id": f"prefect.tag.{kube.namespace}"})

    kube.tune(hold_import=True)
    file = write_pipeline(pipeline_of(kube.namespace, data=disk("data")))
    with process("vmflow", "apply", file, output=tmp_path / "apply.log"):
        await soon(lambda: kube.names("datavolumes"), "the import")
        [killed] = api.call("POST", "/flow_runs/filter", flow_runs={"name": {"any_": [name]}})
        finished = api.call("POST", "/flow_runs/", flow_id=killed["flow_id"], state={"type": "RUNNING"})
        ids = [f"prefect.flow-run.{each['id']}" for each in (killed, finished)]
        silent.trigger.match = ResourceSpecification({"prefect.resource.id": ids})
        for automation in (silent, never_began):
            await save_automation(automation)
        began = datetime.now(UTC).isoformat()

        def beats():
            return [each for each in api.events(HEARTBEAT, ids[0]) if each["occurred"] > began]

        for event in (HEARTBEAT, "vmflow.run.left"):
            await asyncio.sleep(1)
            emit_event(event, {"prefect.resource.id": ids[1]})
        pending = {"flow_id": killed["flow_id"], "tags": [kube.namespace], "state": {"type": "PENDING"}}
        claimed = api.call("POST", "/flow_runs/", **pending)
        await soon(beats, "a heartbeat")

    for run, message in ((killed, "No heartbeat for 10 s."), (claimed, "A worker took it 10 s ago")):
        state = await asyncio.to_thread(api.ended, run["id"])
        assert (state["name"], state["message"][: len(message)]) == ("Crashed", message)
    assert api.run(finished["id"])["state"]["name"] == "Running"


@pytest.mark.slow
def test_an_idle_serve_sends_under_30_requests_a_minute_to_what_it_takes_for_prefect_cloud(
    api, no_deployments, tmp_path
):
    with Proxy(api.url.removesuffix("/api")) as proxy:
        as_cloud = dict.fromkeys(("PREFECT_API_URL", "PREFECT_CLOUD_API_URL"), f"{proxy.url}/api")
        with serving("evacuate", directory=tmp_path, env=os.environ | as_cloud) as serve:
            eventually(lambda: sum("get_scheduled_flow_runs" in each.path for each in proxy.requests) > 3, "its polls")
            before = len(proxy.requests)
            time.sleep(60)
            paths = Counter(each.path for each in proxy.requests[before:])
            assert serve.poll() is None
    print(paths)
    assert 0 < paths.total() < 30, paths


def test_no_module_reaches_for_a_private_name_of_prefect_s():
    def private_names(tree):
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("prefect"):
                names = [*node.module.split("."), *(each.name for each in node.names)]
                yield from (name for name in names if name[0] == "_")
            elif isinstance(node, ast.Attribute) and node.attr[0] == "_" and not node.attr.endswith("__"):
                yield from [] if ast.unparse(node.value) in ("self", "cls") else [node.attr]

    sources = [path for folder in ("src", "flows", "tasks", "deployments") for path in (ROOT / folder).rglob("*.py")]
    users = [path for path in sources if "from prefect" in path.read_text()]
    assert users
    assert [path.name for path in users if any(private_names(ast.parse(path.read_text())))] == []
