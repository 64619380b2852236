"""A few schedules that between them fire every kind of fault, and proof that the invariants can be broken."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.standins import CLAIMS, SETS, VMIS

from chaos import checks
from chaos.forks import Ended, fork_server
from chaos.schedule import DECORT, KINDS, KUBERNETES, RESTART, TOKEN, schedule
from chaos.trial import Arena
from vmflow.sandbox import Sandbox

pytestmark = pytest.mark.xdist_group("chaos")

SEEDS = (69, 97, 122, 582)
QUICK_SEED = 582


@pytest.fixture(scope="module")
def start_command(sandbox):
    with fork_server(sandbox.environ()) as start:
        yield start


def test_the_example_pipeline_keeps_every_invariant_under_one_schedule(sandbox, start_command, tmp_path):
    outcome = Arena(sandbox, sandbox.env, start_command, tmp_path).run(schedule(QUICK_SEED))
    assert outcome.fired and not outcome.violations, outcome.violations


@pytest.mark.chaos
@pytest.mark.timeout(600)
def test_the_example_pipeline_keeps_every_invariant_under_every_kind_of_fault(sandbox, start_command, tmp_path):
    def run(seed):
        plan = schedule(seed)
        if RESTART not in plan.kinds:
            return Arena(sandbox, sandbox.env, start_command, tmp_path).run(plan)
        with Sandbox(only="kubernetes") as own:
            return Arena(own, sandbox.env, start_command, tmp_path).run(plan)

    with ThreadPoolExecutor(len(SEEDS)) as threads:
        outcomes = list(threads.map(run, SEEDS))

    assert {each.schedule.seed: each.violations for each in outcomes if each.violations} == {}
    fired = [strike for outcome in outcomes for strike in outcome.fired]
    assert {strike.kind for strike in fired} == set(KINDS)
    assert {strike.platform for strike in fired if strike.kind == TOKEN} == {KUBERNETES, DECORT}


def test_the_checks_catch_a_world_that_is_broken_by_hand(sandbox, start_command, tmp_path):
    arena = Arena(sandbox, sandbox.env, start_command, tmp_path)
    with arena.world(replace(schedule(0), delays={}, passing_seconds=0, storage_class="standard")) as world:
        kube, cloud, before = world.kube, world.cloud.state, checks.look(world)

        def found():
            now = checks.look(world)
            return {*checks.harm(before, now), *checks.shortfalls(before, now, "standard")}

        assert "shop-postgres: there are 0, not 1" in found()
        assert arena.start(world, "apply", ["apply"]).wait(240).status == 0
        assert found() == set()

        guest = kube.names(VMIS, "app=web")[0]
        kube.tune(never_ready=True)
        kube.wait_until(SETS, "web", lambda web: not web["status"].get("readyReplicas"))
        kube.delete("secrets", "web")
        kube.patch(CLAIMS, "base-image-old", {"metadata": {"labels": {"touched": "yes"}}})
        neighbour = cloud.compute("shop-postgres-2")
        neighbour.tech_status = "STOPPED"
        max(cloud.computes.values(), key=lambda vm: vm.id).tags.clear()
        stray = cloud.add_disk("stray")
        assert found() >= {
            f"{guest}: state is ('Running', 'False', None), not ('Running', 'True', None)",
            "the bystander secrets/web was deleted",
            f"the bystander {CLAIMS}/base-image-old was changed",
            f"the bystander computes/{neighbour.id} was changed",
            "shop-postgres: tags is {}, not {'role': 'database'}",
            f"disks/{stray.id} is not in the file",
        }

        cloud.add_disk("shop-pgdata", 200)
        assert "shop-pgdata: there are 2, not 1" in found()


@pytest.mark.parametrize(
    ("ended", "complaint"),
    [
        (Ended(1, 5, "", "Traceback (most recent call last):"), "a traceback reached the terminal"),
        (Ended(-9, 5, "", ""), "it exited with -9"),
        (Ended(0, 91, "", ""), "it outlived its deadline of 90 s"),
        (
            Ended(1, 80, json.dumps({"steps": {"web": {"seconds": 75, "error": None}}}), ""),
            "web outlived its deadline of 10 s, at 75 s",
        ),
    ],
)
def test_the_checks_catch_a_process_that_ends_badly(ended, complaint):
    assert list(checks.misconduct(ended, wait_timeout=10)) == [complaint]
