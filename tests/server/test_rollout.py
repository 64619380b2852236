"""A published pipeline, applied to many targets as child runs."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.checkout import ROOT
from support.manual import example
from support.safety import disk
from support.waiting import eventually

from vmflow.cli import main
from vmflow.core.errors import InvalidInput
from vmflow.operations.rollout import Rollout
from vmflow.results import result_of

pytestmark = pytest.mark.xdist_group("production")


@pytest.fixture
def tenants(prod, kube, write_pipeline):
    """Publishes a pipeline of one disk for each tenant. An import fails where the stand-ins are told an error."""
    settings = {"sandbox.vmflow.io/settings": "${{ vars.settings }}"}
    pipeline = {
        "name": kube.namespace + "-${{ vars.tenant }}",
        "vars": {"tenant": "a", "settings": "{}"},
        "defaults": {"namespace": kube.namespace},
        "steps": {"data": disk("${{ vars.tenant }}", annotations=settings, fail_after=1)},
    }

    def publish(*flags):
        assert main(["deploy", str(write_pipeline(pipeline)), "--name", kube.namespace, *flags]) == 0
        return kube.namespace

    return publish


def test_one_approval_covers_all_the_canary_goes_first_and_a_second_run_does_what_is_left(
    prod, kube, tenants, write_pipeline, capsys
):
    name = tenants("--require-approval")
    broken = {"tenant": "b", "settings": json.dumps({"importer_error": "the mirror is down"})}
    run = prod.start("rollout", pipeline=name, targets=[{"tenant": "a"}, broken, {"tenant": "c"}], wave_size=1)
    assert "3 to create" in prod.question(run)
    assert kube.writes() == []
    prod.steer(run, "resume", run_input={"approve": True})

    assert "the mirror is down" in prod.ended(run)["message"]
    steps = result_of(run).steps
    assert {key: step.status for key, step in steps.items()} == {
        "a/data": "changed",
        "b/data": "failed",
        "c": "skipped",
    }
    assert steps["c"].notes == ["not begun: 1 of the targets failed, and max_failures is 0"]
    children = prod.children(run)
    assert sorted(children) == ["apply a", "apply b", "plan a", "plan b", "plan c"]
    assert children["apply a"]["end_time"] < children["apply b"]["start_time"]

    tenants()
    capsys.readouterr()
    assert main(["rollout", name, str(write_pipeline("- tenant: a\n- tenant: c\n")), "--json"]) == 0
    steps = json.loads(capsys.readouterr().out)["steps"]
    assert {key: step["status"] for key, step in steps.items()} == {"a/data": "unchanged", "c/data": "changed"}


@pytest.mark.slow
def test_the_manual_s_workstation_is_published_rolled_out_and_approved_with_curl(prod, kube, reader):
    reader.own = {r"\bvms\b": kube.namespace, "platform-team": "team"}
    shutil.copy(ROOT / "deployments" / "examples" / "workstation.yaml", ".")
    reader.save(example("prefect.md", "yaml", "targets.yaml"))
    for command in ("vmflow setup --notify", "vmflow deploy"):
        reader.type(example("prefect.md", "sh", command))

    def approve():
        def paused():
            return prod.call("POST", "/flow_runs/filter", flow_runs={"name": {"any_": ["roll out workstation"]}})

        [run] = eventually(paused, "the rollout")
        prod.question(run["id"])
        curl = ["bash", "-c", example("safety.md", "sh", "resume")]
        return subprocess.run(curl, env=prod.env | {"RUN": run["id"]}, capture_output=True, check=True).stdout

    with ThreadPoolExecutor() as pool:
        reply = pool.submit(approve)
        reader.type(example("prefect.md", "sh", "vmflow rollout"))
    assert (json.loads(reply.result())["status"], kube.names("virtualmachines")) == ("ACCEPT", ["ada", "grace"])


def test_a_killed_rollout_finds_its_children_again_and_cancelling_reaches_them(prod, kube, tenants):
    kube.tune(hold_import=True)
    run = prod.start("rollout", pipeline=tenants(), targets={"first": {"tenant": "a"}, "second": {"tenant": "b"}})
    eventually(lambda: kube.names("datavolumes"), lambda: prod.run(run)["state"])
    prod.kill(run)
    eventually(lambda: prod.log(run).count("Canary: first") == 2, lambda: prod.log(run))
    prod.steer(run, "set_state", state={"type": "CANCELLING"})

    assert prod.ended(run)["type"] == "CANCELLED"
    children = prod.children(run)
    assert sorted(children) == ["apply first", "plan first", "plan second"]
    assert prod.ended(children["apply first"]["id"])["type"] == "CANCELLED"
    assert kube.names("datavolumes") == ["a"]


def test_a_rollout_whose_children_no_worker_takes_says_so_and_withdraws_them(
    prod, kube, tenants, write_pipeline, capsys, monkeypatch
):
    monkeypatch.setattr("vmflow.flowrun.children._SECONDS_FOR_A_WORKER", 1)
    prod.call("POST", "/work_pools/", name=kube.namespace, type="process")
    assert main(["rollout", tenants("--pool", kube.namespace), str(write_pipeline("- tenant: a\n"))]) == 1
    assert f"no worker of the pool {kube.namespace} has taken it" in "".join(capsys.readouterr())
    [child] = prod.call("POST", "/flow_runs/filter", work_pools={"name": {"any_": [kube.namespace]}})
    assert child["state_type"] == "CANCELLED"


def wish(**options):
    return Rollout.parse({"pipeline": "p", "targets": [{"n": each} for each in "abcde"], **options})


@pytest.mark.parametrize(
    ("options", "waves"),
    [
        ({}, ["a", "bcde"]),
        ({"wave_size": 3}, ["a", "bcd", "e"]),
        ({"canaries": 0}, ["abcde"]),
        ({"canaries": 9}, ["abcde"]),
    ],
)
def test_waves(options, waves):
    rollout = wish(**options)
    assert ["".join(wave) for wave in rollout.waves([*rollout.targets])] == waves


@pytest.mark.parametrize(
    ("failed", "most", "why"),
    [("", 0, None), ("b", 1, None), ("a", 9, "the canary a has failed"), ("bc", 1, "2 of the targets failed")],
)
def test_when_it_halts(failed, most, why):
    said = wish(max_failures=most).why_halt([*failed], ["a"])
    assert (said and said[: len(why)]) == why


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"targets": []}, "targets: expected from 1 to 1,000"),
        ({"targets": [{"n": each} for each in range(1001)]}, "targets: expected from 1 to 1,000"),
        ({"targets": {"a": {"n": 1}, "b": {"n": 1}}}, "b has the same variables"),
        ({"targets": ["a"]}, "targets"),
        ({"wave_size": 0}, "wave_size"),
    ],
)
def test_bad_input(options, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        wish(**options)


def test_a_pipeline_that_is_not_published_is_refused(prod, write_pipeline, capsys):
    assert main(["rollout", "nothing", str(write_pipeline("- a: b"))]) == 2
    assert "no pipeline is published under the name nothing" in capsys.readouterr().err


def test_a_misspelt_variable_starts_no_child(prod, tenants, write_pipeline, capsys):
    name = tenants()
    assert main(["rollout", name, str(write_pipeline("- tenant: a\n- tennant: b\n"))]) == 2
    assert "targets.b.tennant: unknown variable; did you mean tenant?" in capsys.readouterr().err
    of_it = {"id": {"any_": [prod.deployment("pipeline", name)["id"]]}}
    assert prod.call("POST", "/flow_runs/filter", deployments=of_it) == []
