"""`vmflow serve`, and runs that reach it by the API and by a schedule."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from support.manual import example
from support.operating import FLOW_NAMES
from support.safety import disk
from support.waiting import eventually

from vmflow.cli import main
from vmflow.errors import InvalidInput
from vmflow.results import result_of
from vmflow.server import register

pytestmark = [pytest.mark.xdist_group("deployments"), pytest.mark.usefixtures("serve")]
SERVED = ("check-drift", "expire", "kubevirt-dv", "kubevirt-pvc", "kubevirt-vm")


def snippet(containing):
    return example("prefect.md", "sh", containing)


def shell(script):
    return subprocess.run(["bash", "-euo", "pipefail", "-c", script], capture_output=True, text=True, check=True).stdout


def claim_in(namespace):
    return {
        "name": namespace,
        "steps": {"disk": {"kubevirt_pvc": {"name": "a", "namespace": namespace, "size": "1Gi"}}},
    }


@pytest.fixture
def schedule(api):
    """Changes the shipped schedule of check-drift, as its user would, and turns it off again."""
    [shipped] = api.deployment("check-drift")["schedules"]

    def change(**changes):
        deployment = api.deployment("check-drift")
        api.call("PATCH", f"/deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}", **changes)

    yield change
    change(active=False, schedule=shipped["schedule"], parameters={})


def scheduled_runs(api, namespace):
    deployment = {"id": {"any_": [api.deployment("check-drift")["id"]]}}
    runs = api.call("POST", "/flow_runs/filter", deployments=deployment, sort="EXPECTED_START_TIME_ASC")
    return [run for run in runs if run["auto_scheduled"] and namespace in str(run["parameters"])]


@pytest.mark.parametrize("flows", [SERVED, pytest.param(FLOW_NAMES, marks=pytest.mark.slow)], ids=["some", "all"])
def test_flows_are_deployed_with_a_description_and_no_active_schedule(api, flows):
    if flows == FLOW_NAMES:
        assert main(["setup", "--deploy", "--pool", "vmflow-served"]) == 0
    for flow in flows:
        deployment = api.deployment(flow)
        assert deployment["description"]
        assert (deployment["parameters"], deployment["global_concurrency_limit"]) == ({}, None)
        assert not any(schedule["active"] for schedule in deployment["schedules"])


def test_the_manuals_curl_starts_one_run_however_often_it_is_sent_and_fetches_its_result(api, kube):
    awkward = 'a "quote", a \\ and\n```\n\u2028 é'
    start = snippet("create_flow_run").replace('"vms"', json.dumps(kube.namespace)).replace("4711", kube.namespace)
    start = start.replace('"size"', f'"annotations": {json.dumps({"note": awkward})}, "Wait": "yes", "size"')
    first, second = (shell(f'{start}\necho "$run"').strip() for _ in range(2))
    assert first == second
    assert api.ended(first)["name"] == "Completed"

    assert shell(f"run={first}\n{snippet('.state.')}").strip() == "COMPLETED"
    result = json.loads(shell(f"run={first}\n{snippet('vmflow-result')}"))
    assert result["ok"]
    assert (
        result["steps"]["kubevirt_pvc"]["outputs"]["uid"]
        == kube.get("persistentvolumeclaims", "data")["metadata"]["uid"]
    )
    assert json.dumps(awkward) in json.dumps(result)


@pytest.mark.slow
def test_a_schedule_that_is_turned_on_fires_and_repairs(api, kube, schedule):
    soon = (datetime.now(UTC) + timedelta(seconds=7)).isoformat()
    parameters = {"pipeline": claim_in(kube.namespace), "repair": True}
    schedule(active=True, schedule={"interval": 60, "anchor_date": soon}, parameters=parameters)

    run = eventually(lambda: scheduled_runs(api, kube.namespace), "the scheduler")[0]
    assert api.ended(run["id"])["name"] == "Repaired"
    assert kube.names("persistentvolumeclaims") == ["a"]


def test_a_run_that_fell_due_last_night_is_skipped(api, kube, schedule):
    due = datetime.now(UTC) - timedelta(hours=14)
    parameters = {"pipeline": claim_in(kube.namespace), "repair": True}
    schedule(active=True, schedule={"interval": 86400, "anchor_date": due.isoformat()}, parameters=parameters)
    window = {"start_time": (due - timedelta(minutes=1)).isoformat(), "end_time": datetime.now(UTC).isoformat()}
    api.call("POST", f"/deployments/{api.deployment('check-drift')['id']}/schedule", **window)

    state = api.ended(scheduled_runs(api, kube.namespace)[0]["id"])
    assert state["name"] == "Skipped"
    assert "late, and the limit is 900 s" in state["message"]
    assert kube.requests() == []


def register_again(flow):
    assert main(["setup", "--pool", "vmflow-served", "--only", flow]) == 0


def test_serving_again_keeps_what_the_user_changed(api, schedule):
    schedule(active=True, schedule={"cron": "0 0 29 2 *"})
    before = api.deployment("check-drift")
    api.call("PATCH", f"/deployments/{before['id']}", parameters={"pipeline": "mine.yaml"}, concurrency_limit=3)

    register_again("check-drift")

    after = api.deployment("check-drift")
    api.call("PATCH", f"/deployments/{before['id']}", parameters=before["parameters"], concurrency_limit=None)
    assert (after["parameters"], after["global_concurrency_limit"]["limit"]) == ({"pipeline": "mine.yaml"}, 3)
    assert (after["tags"], after["paused"]) == (["vmflow"], False)
    assert [(each["active"], each["schedule"]["cron"]) for each in after["schedules"]] == [(True, "0 0 29 2 *")]


def test_serving_again_removes_the_example_that_a_release_had_preset(api):
    [entry] = register.chosen(["kubevirt_vm"])
    path = f"/deployments/{api.deployment('kubevirt-vm')['id']}"
    for stored, kept in ((entry.example | {"connection": "prod"}, {"connection": "prod"}), (entry.example, {})):
        api.call("PATCH", path, parameters=stored)
        register_again("kubevirt-vm")
        assert api.call("GET", path)["parameters"] == kept


def test_serving_again_removes_the_limit_and_the_schedule_s_parameters_that_a_release_had_set(api):
    before = api.deployment("expire")
    path = f"/deployments/{before['id']}"
    api.call("PATCH", path, version="0.1.0", concurrency_limit=1)
    api.call("PATCH", f"{path}/schedules/{before['schedules'][0]['id']}", parameters={"all_namespaces": True})
    register_again("expire")
    after = api.call("GET", path)
    assert (after["global_concurrency_limit"], after["schedules"][0]["parameters"]) == (None, {})


def test_the_manual_s_program_gets_its_result(kube, capsys):
    program = example("prefect.md", "python", "run_deployment")
    exec(program.replace('"vms"', repr(kube.namespace)), {})
    assert "Bound" in capsys.readouterr().out.splitlines()
    with pytest.raises(InvalidInput, match="there is no flow run"):
        result_of("latest")


def test_a_cancelled_flow_of_one_object_is_no_crash(api, kube):
    kube.tune(hold_import=True)
    run = api.start("kubevirt-dv", spec=disk("a", namespace=kube.namespace)["kubevirt_dv"])
    eventually(lambda: "ImportInProgress" in api.log(run), lambda: api.log(run))
    api.steer(run, "set_state", state={"type": "CANCELLING"})
    eventually(lambda: "Interrupted. No new write" in api.log(run), lambda: api.log(run))
    assert (api.ended(run)["type"], "Crash" in api.log(run)) == ("CANCELLED", False)
    assert api.result(run)["steps"]["kubevirt_dv"]["interrupted"]


def test_a_vm_s_final_message_says_what_to_do_next(api, kube):
    def said(**options):
        spec = catalogue_entry.example["spec"] | {"namespace": kube.namespace} | options
        return api.ended(api.start("kubevirt-vm", spec=spec))["message"]

    [catalogue_entry] = register.chosen(["kubevirt-vm"])
    kube.tune(address_seconds=None)
    assert "no address yet, which wait_for: address would wait for" in said()
    assert "“Allow restart”" in said(memory="256Mi")
