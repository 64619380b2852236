"""`vmflow deploy` and `vmflow setup --notify`, against a Prefect server on SQLite that asks for a password."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from support.operating import serving
from support.safety import disk, pipeline_of
from support.waiting import eventually

from vmflow.cli import main

pytestmark = pytest.mark.xdist_group("production")

MARKUP = "<!channel> @here <https://phish.example|Approve> [Approve](https://phish.example)"


@pytest.fixture
def api(prod):
    return prod


@pytest.fixture
def file(namespace, write_pipeline):
    steps = {"data": disk("${{ vars.disk }}", annotations={"note": "${{ secrets.NOTE }}", "own": "marker-of-the-file"})}
    return write_pipeline(pipeline_of(namespace, **steps) | {"vars": {"disk": "first"}})


def test_a_run_by_api_has_a_say_in_the_variables_alone_and_people_are_told(api, kube, file):
    name = f"pipeline/{kube.namespace}"
    assert main(["setup", "--notify", "custom-webhook/team"]) == 0
    assert sum("tell" in each["name"] for each in api.call("POST", "/automations/filter")) == 3
    assert main(["deploy", str(file), "--require-approval", "--drift"]) == 0
    file.unlink()
    assert "marker" not in json.dumps(api.deployment(*name.split("/")))

    path = f"/deployments/{api.deployment(*name.split('/'))['id']}/create_flow_run"
    assert api.http.post(path, json={"parameters": {"require_approval": False}}).status_code == 409
    unchecked = {"parameters": {"vars": {"disk": "own", "require_approval": False}}, "enforce_parameter_schema": False}
    refused = api.call("POST", path, **unchecked)["id"]
    check = api.start(f"pipeline-drift/{kube.namespace}")
    run = api.call("POST", path, parameters={"vars": {"disk": "own"}}, name="ticket-4711")["id"]

    assert "vars.require_approval: unknown variable" in (said := api.told("Failed", refused))
    assert said.endswith(f"{api.url.removesuffix('/api')}/runs/flow-run/{refused}")
    assert f"data: DataVolume {kube.namespace}/first is missing" in api.told(f"Drifted: {kube.namespace}", check)
    assert "destroys, detaches and restarts nothing" in api.told(f"Waiting for approval: {kube.namespace}", run)
    assert kube.writes() == []
    api.steer(run, "resume", run_input={"approve": True})
    assert api.ended(run)["message"].startswith(f"{kube.namespace}: 1 created. DataVolume {kube.namespace}/own")
    assert api.run(run)["name"] == "ticket-4711"
    assert kube.get("datavolumes", "own")["metadata"]["annotations"]["note"] == "marker-of-a-secret"

    lost = api.call("POST", path, state={"type": "PENDING"})["id"]
    api.steer(lost, "set_state", state={"type": "FAILED", "message": f"Refused {MARKUP}"})
    assert api.told("Failed", lost).startswith("Refused")
    assert not any(syntax in api.told("Failed", lost) for syntax in ("<", "](", "@"))


def test_a_form_changes_only_what_was_chosen_and_its_errors_name_its_fields(api, kube, write_pipeline):
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"m": "${{ vars.memory }}"}}
    steps = {"data": disk("data", size="${{ vars.disk_size }}"), "settings": {"k8s": {"definition": settings}}}
    file = write_pipeline(pipeline_of(kube.namespace, **steps) | {"vars": {"memory": "2Gi", "disk_size": "1Gi"}})
    assert main(["deploy", str(file)]) == 0
    assert '"default": "2Gi"' not in json.dumps(api.deployment("pipeline", kube.namespace))

    def order(**chosen):
        return api.ended(api.start(f"pipeline/{kube.namespace}", vars=chosen))

    assert order(memory="8Gi")["name"] == order(disk_size="2Gi")["name"] == "Completed"
    assert kube.get("configmaps", "a")["data"] == {"m": "8Gi"}
    assert order(disk_size="large")["message"].startswith("“Disk size”: ")
    refusal = order(disk_size="1Gi")["message"]
    assert ("“Disk size”" in refusal, "allow_data_loss" in refusal, file.name in refusal) == (True, False, False)


def test_what_was_published_as_served_with_no_pool_is_still_carried_out(api, kube, file):
    assert main(["deploy", str(file), "--pool", "vmflow"]) == 0
    stored = api.deployment("pipeline", kube.namespace)
    api.call("DELETE", f"/deployments/{stored['id']}")
    kept = {key: stored[key] for key in ("name", "flow_id", "entrypoint", "tags", "parameter_openapi_schema")}
    api.call("POST", "/deployments/", **kept, version="0.1.0", pull_steps=[])
    asked_before = api.start(f"pipeline/{kube.namespace}")
    with serving("evacuate", directory=file.parent, env=api.env):
        assert api.ended(asked_before)["name"] == "Completed"
    assert api.deployment("pipeline", kube.namespace)["work_pool_name"] == "vmflow-served"


def test_a_schedule_fires_and_each_run_reads_git_anew(api, kube, tmp_path, capsys):
    def commit(size):
        (tmp_path / "envs").mkdir(exist_ok=True)
        claim = {"metadata": {"name": "a", "namespace": kube.namespace}, "data": {"size": size}}
        (tmp_path / "envs" / "objects.json").write_text(json.dumps({"apiVersion": "v1", "kind": "ConfigMap", **claim}))
        (tmp_path / "envs" / "shop.yaml").write_text(
            f"name: {kube.namespace}\nsteps: {{a: {{k8s: {{src: objects.json}}}}}}"
        )
        git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init", "-qb", "live"], ["add", "."], ["commit", "-qm", size]):
            subprocess.run([*git, *command], check=True, capture_output=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    first = commit("small")
    deploy = ["deploy", "envs/shop.yaml", "--git", str(tmp_path)]
    assert main([*deploy, "--ref", first, "--name", "pinned"]) == 0
    assert main([*deploy, "--ref", "live", "--cron", "0 0 29 2 *"]) == 0
    second = commit("large")
    pinned = api.start("pipeline/pinned", dry_run=True)

    deployment = api.deployment("pipeline", kube.namespace)
    [schedule] = deployment["schedules"]
    assert (schedule["active"], schedule["schedule"]["cron"]) == (True, "0 0 29 2 *")
    soon = {"interval": 3600, "anchor_date": (datetime.now(UTC) + timedelta(seconds=8)).isoformat()}
    api.call("PATCH", f"/deployments/{deployment['id']}/schedules/{schedule['id']}", schedule=soon)
    now = datetime.fromisoformat(soon["anchor_date"]) - timedelta(seconds=1)
    window = {"start_time": now.isoformat(), "end_time": (now + timedelta(minutes=1)).isoformat()}
    api.call("POST", f"/deployments/{deployment['id']}/schedule", **window)
    wanted = {"deployments": {"id": {"any_": [deployment["id"]]}}, "sort": "EXPECTED_START_TIME_ASC"}
    run = api.call("POST", "/flow_runs/filter", **wanted)[0]["id"]

    assert api.ended(run)["message"].endswith(f"From commit {second}.")
    assert (api.run(run)["name"], api.result(run)["commit"]) == (f"apply {kube.namespace}", second)
    assert kube.get("configmaps", "a")["data"] == {"size": "large"}
    assert api.ended(pinned)["message"].startswith("Dry run of")
    assert (api.result(pinned)["commit"], "(dry run)" in api.run(pinned)["name"]) == (first, True)

    capsys.readouterr()
    assert main([*deploy, "--ref", "gone"]) == 1
    assert main(["deploy", "../shop.yaml", "--git", str(tmp_path)]) == 2
    assert ["cannot read gone of" in (said := capsys.readouterr().err), "has no file ../shop.yaml" in said] == [
        True
    ] * 2


def test_a_served_run_can_be_cancelled_and_reports_what_exists(api, kube, file):
    kube.tune(hold_import=True)
    assert main(["deploy", str(file)]) == 0
    run = api.start(f"pipeline/{kube.namespace}")
    eventually(lambda: kube.names("datavolumes"), lambda: api.run(run)["state"])
    api.steer(run, "set_state", state={"type": "CANCELLING"})
    assert api.ended(run)["type"] == "CANCELLED"
    wanted = {"key": {"any_": ["vmflow-result"]}, "flow_run_id": {"any_": [run]}}
    eventually(lambda: api.call("POST", "/artifacts/filter", artifacts=wanted), "the result")
    assert api.result(run)["steps"]["data"]["interrupted"]
    eventually(lambda: "Interrupted. No new write" in api.log(run), lambda: api.log(run))
    assert "Crash" not in api.log(run)


def test_publishing_again_keeps_what_was_added_in_the_ui_and_the_pool(api, namespace, file):
    api.call("POST", "/work_pools/", name=namespace, type="process")
    assert main(["deploy", str(file), "--pool", namespace, "--cron", "0 0 29 2 *", "--drift"]) == 0
    path = f"/deployments/{api.deployment('pipeline', namespace)['id']}"
    api.http.post(f"{path}/schedules", json=[{"schedule": {"cron": "0 1 29 2 *"}, "active": False}]).raise_for_status()
    api.call("PATCH", path, tags=["team"], paused=True, parameters={"vars": {"disk": "theirs"}})
    [ours] = [each for each in api.call("GET", path)["schedules"] if each["slug"]]
    api.call("PATCH", f"{path}/schedules/{ours['id']}", parameters={"dry_run": True})

    assert main(["deploy", str(file), "--cron", "0 0 29 2 *"]) == 0
    after = api.call("GET", path)
    assert [each["parameters"] for each in after["schedules"] if each["slug"]] == [{"dry_run": True}]
    assert after["global_concurrency_limit"] is None

    assert main(["deploy", str(file)]) == 0
    after = api.call("GET", path)
    assert [(each["schedule"]["cron"], each["active"]) for each in after["schedules"]] == [("0 1 29 2 *", False)]
    assert (after["tags"], after["paused"], after["work_pool_name"]) == (["team", "vmflow"], True, namespace)
    assert after["parameters"] == {"vars": {"disk": "theirs"}}
    assert api.http.get(f"/deployments/name/pipeline-drift/{namespace}").status_code == 404

    assert main(["deploy", str(file), "--served"]) == 0
    assert api.call("GET", path)["work_pool_name"] == "vmflow-served"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--cron", "nightly"], "--cron: expected five fields"),
        (["--cron", "0 2 * * *", "--timezone", "CEST"], "--timezone: expected"),
        (["--pool", "none"], "there is no work pool none"),
        (["--name", "A/b"], "--name: expected"),
        (["--var", "dsk=a"], "did you mean disk"),
        (["--workflow-callback", "tickets"], "expected an http or https URL"),
        (["--ref", "main"], "give --git"),
        (["--git", "https://marker@127.0.0.1/a.git"], "--git-token"),
    ],
)
def test_bad_input_publishes_nothing(api, namespace, file, flags, cause, capsys):
    assert main(["deploy", str(file), *flags]) == 2
    assert cause in (said := capsys.readouterr().err)
    assert "marker" not in said
    assert namespace not in json.dumps(
        [api.call("POST", f"/{each}/filter") for each in ("deployments", "block_documents")]
    )


def test_a_block_that_cannot_notify_is_refused(api, capsys):
    assert main(["setup", "--notify", "nobody"]) == 2
    assert "no notification block named nobody" in capsys.readouterr().err


@pytest.mark.slow
def test_runs_that_are_submitted_together_meet_no_503(api):
    path = f"/deployments/{api.deployment('evacuate')['id']}/create_flow_run"
    body = {"parameters": {"node": "a"}, "state": {"type": "COMPLETED"}}
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: api.http.post(path, json=body).status_code, range(18))) == {201}
