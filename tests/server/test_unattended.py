"""Runs that nobody watches: they crash, wait for an approval, or come from a shipped schedule."""

from datetime import UTC, datetime, timedelta

import pytest
from support.guests import IMAGE
from support.operating import working
from support.safety import disk, pipeline_of
from support.snapshots import SNAPSHOTS
from support.waiting import eventually

from vmflow.cli import main
from vmflow.core.errors import NotApplied
from vmflow.flowrun.schedules import DEFAULTS, left_open
from vmflow.flowrun.watching import HEARTBEAT
from vmflow.results import result_of

pytestmark = pytest.mark.xdist_group("production")

VMIS = "virtualmachineinstances"


def vm(**options):
    root = {"name": "root", "volume": {"containerDisk": {"image": "kubevirt/cirros-container-disk-demo"}}}
    return {"kubevirt_vm": {"name": "db", "memory": "64Mi", "disks": [root], **options}}


@pytest.fixture
def publish(prod, kube, write_pipeline):
    def publish(*flags, **steps):
        assert main(["deploy", str(write_pipeline(pipeline_of(kube.namespace, **steps))), *flags]) == 0
        return f"pipeline/{kube.namespace}"

    return publish


def kill_at_the_import(prod, kube, run, attempt=1):
    eventually(lambda: prod.log(run).count("ImportInProgress") >= attempt, lambda: (prod.states(run), prod.log(run)))
    prod.kill(run)


def test_a_yes_outlives_its_worker_and_a_killed_run_finishes_with_the_same_wish(
    prod, kube, publish, write_pipeline, tmp_path
):
    assert main(["apply", "--direct", str(write_pipeline(pipeline_of(kube.namespace, vm=vm())))]) == 0
    guests = [kube.get(VMIS, "db")["metadata"]["uid"]]
    kube.tune(hold_import=True)
    prod.call(
        "POST",
        "/work_pools/",
        name=kube.namespace,
        type="process",
        base_job_template=prod.call("GET", "/work_pools/vmflow")["base_job_template"],
    )
    name = publish(
        *("--require-approval", "--allow-restart", "--pool", kube.namespace),
        vm=vm(state="restarted", labels={"tier": "gold"}),
        data={"needs": ["vm"], **disk("data")},
    )
    run = prod.start(name)
    with working(kube.namespace, directory=tmp_path, env=prod.env):
        question = prod.question(run)
    assert prod.states(run)[-1] == "Suspended"
    assert 'labels.tier\\: "gold"' in question
    plan = prod.call("GET", f"/artifacts/{question.rpartition('/')[2].rstrip(').')}")
    assert plan["key"] == "vmflow-plan"
    with pytest.raises(NotApplied, match="no result yet; it is Suspended"):
        result_of(run)

    prod.steer(run, "resume", run_input={"approve": True})
    with working(kube.namespace, directory=tmp_path, env=prod.env):
        kill_at_the_import(prod, kube, run)
        guests.append(kube.get(VMIS, "db")["metadata"]["uid"])
        kube.tune(hold_import=False)
        assert prod.ended(run, is_rerun=True)["name"] == "Completed", prod.log(run)

    assert guests[0] != guests[1] == kube.get(VMIS, "db")["metadata"]["uid"]
    assert [prod.states(run).count(each) for each in ("Suspended", "Crashed")] == [1, 1]
    assert "Waiting for the lock" not in prod.log(run), prod.log(run)
    assert result_of(run).steps["data"].outputs["phase"] == "Succeeded"

    def events():
        found = prod.events("vmflow.object.", "vmflow.object.")
        return sorted((each["event"], each["resource"]["vmflow.step"]) for each in found if run in str(each))

    wanted = [("vmflow.object.created", "data"), ("vmflow.object.updated", "vm")]
    eventually(lambda: events() == wanted, events)


def test_a_yes_is_not_used_for_another_plan(prod, kube, publish):
    kube.tune(hold_import=True)
    run = prod.start(publish("--require-approval", data=disk("data")))
    prod.question(run)
    prod.steer(run, "resume", run_input={"approve": True})
    eventually(lambda: kube.names("datavolumes"), "the import")
    publish("--require-approval", data=disk("data"), more=disk("more"))
    kill_at_the_import(prod, kube, run)
    assert "has changed since the plan was shown" in prod.ended(run, is_rerun=True)["message"]
    assert kube.names("datavolumes") == ["data"]

    run = prod.start(f"pipeline/{kube.namespace}")
    prod.question(run)
    prod.steer(run, "resume", run_input={"approve": False})
    assert "the plan was rejected" in prod.ended(run)["message"]
    assert kube.names("datavolumes") == ["data"]


def test_a_run_that_keeps_crashing_is_given_up_and_a_retry_has_a_result_of_its_own(prod, kube, publish):
    kube.tune(hold_import=True)
    run = prod.start(publish(data=disk("data")))
    for attempt in range(1, 5):
        kill_at_the_import(prod, kube, run, attempt)
    assert HEARTBEAT in prod.run(run)["labels"]
    assert prod.told("Failed", run).startswith("It has crashed 4 times")
    # A worker may have fetched it just before it was given up. That attempt fails at once, for the same reason.
    prod.ended(
        prod.start("evacuate", node="none", dry_run=True)
    )  # By now the worker has taken all that it had fetched.
    assert prod.ended(run)["message"].startswith("It has crashed 4 times")
    assert prod.log(run).count("ImportInProgress") == 4
    with pytest.raises(NotApplied, match="no result; it is Failed"):
        result_of(run)

    def retried(**settings):
        kube.tune(**settings)
        prod.steer(run, "set_state", state={"type": "SCHEDULED", "name": "AwaitingRetry"})
        prod.ended(run)
        return result_of(run)

    kube.tune(hold_import=False)
    publish(data=disk("data", size="1Mi"))
    assert not retried().ok
    publish(data=disk("data"))
    assert retried().ok

    # As an automation that hears of a crash too late.
    publish(data=disk("data"), more=disk("more"))
    end = prod.run(run)["state"]
    prod.steer(run, "set_state", state={"type": "SCHEDULED", "name": "AwaitingRerun"})
    assert (prod.ended(run)["message"], [*result_of(run).steps]) == (end["message"], ["data"])
    assert kube.names("datavolumes") == ["data"]


def test_a_shipped_schedule_yields_to_the_user_s_parameters_and_a_rerun_takes_no_second_snapshot(
    prod, kube, write_pipeline
):
    chosen = vm(labels={"snapshots": "nightly"}, image=IMAGE, disk_size="1Gi", disks=None)
    pipeline = pipeline_of(kube.namespace, vm=chosen, other=vm(name="other"))
    assert main(["apply", "--direct", str(write_pipeline(pipeline))]) == 0
    kube.tune(hold_snapshot=True)
    deployment = prod.deployment("take-snapshots")
    path, soon = f"/deployments/{deployment['id']}", datetime.now(UTC) + timedelta(seconds=3)
    prod.call("PATCH", path, parameters={"namespaces": [kube.namespace], "keep_daily": 30})
    daily = {"interval": 86400, "anchor_date": soon.isoformat()}
    prod.call("PATCH", f"{path}/schedules/{deployment['schedules'][0]['id']}", active=True, schedule=daily)
    window = (soon - timedelta(seconds=1)).isoformat(), (soon + timedelta(minutes=1)).isoformat()
    prod.call("POST", f"{path}/schedule", start_time=window[0], end_time=window[1])
    wanted = {"deployments": {"id": {"any_": [deployment["id"]]}}, "sort": "EXPECTED_START_TIME_ASC"}
    run = prod.call("POST", "/flow_runs/filter", **wanted)[0]["id"]

    eventually(lambda: kube.names(SNAPSHOTS), lambda: prod.run(run)["state"])
    prod.kill(run)
    kube.tune(hold_snapshot=False)
    assert prod.ended(run, is_rerun=True)["name"] == "Completed"
    assert [each["spec"]["source"]["name"] for each in kube.list(SNAPSHOTS)] == ["db"]


NIGHTLY, HOURLY = DEFAULTS["take_snapshots", "nightly"], DEFAULTS["expire", "hourly"]


@pytest.mark.parametrize(
    ("defaults", "given", "added"),
    [
        (NIGHTLY, {}, NIGHTLY),
        (NIGHTLY, {"keep_daily": 30}, {"namespaces": ["vms"], "selector": "snapshots=nightly"}),
        (NIGHTLY, {"keep_last": 0, "namespaces": ["a"]}, {"selector": "snapshots=nightly"}),
        (NIGHTLY, {"tags": {"a": "b"}}, {"keep_daily": 7, "keep_weekly": 4}),
        (HOURLY, {"all_namespaces": False, "dry_run": True}, {"all_namespaces": True}),
        (HOURLY, {"namespaces": ["a"]}, {}),
        (HOURLY, {"rg_name": "a"}, {}),
    ],
)
def test_a_schedule_s_defaults_neither_widen_nor_narrow_what_was_given(defaults, given, added):
    assert left_open(defaults, given) == added
