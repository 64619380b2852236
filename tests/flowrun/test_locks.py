import asyncio
import contextlib
import itertools
import os
from datetime import timedelta
from types import SimpleNamespace

import pytest
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitCreate
from support.clock import Clock
from support.runs import RecordingListener, lock_of, watched
from support.safety import disk, machine, pipeline_of, soon, unique
from support.schedules import run_as_scheduled

from vmflow.core.errors import NotApplied
from vmflow.core.settings import settings
from vmflow.engine.locks.file import FileLock
from vmflow.engine.locks.held import HeldLocks
from vmflow.engine.locks.lock import stored_name
from vmflow.engine.run import Run
from vmflow.errors import RunFailed
from vmflow.flowrun import lateness
from vmflow.flowrun import server_lock as server_locks
from vmflow.flowrun.server_lock import ServerLock
from vmflow.flows import decort_kvmvm, destroy_pipeline, kubevirt_dv, run_pipeline
from vmflow.pipeline.load import load_pipeline
from vmflow.report.text import failure
from vmflow.sandbox.faults import Reply, Reset
from vmflow.sandbox.proxy import Proxy


def client_at(url):
    return PrefectClient(url, auth_string=os.environ["PREFECT_API_AUTH_STRING"])


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch, server_locks)


@pytest.fixture
async def client(sandbox):
    async with client_at(sandbox.env["PREFECT_API_URL"]) as opened:
        yield opened


@contextlib.asynccontextmanager
async def held(client, name):
    lock = ServerLock(name, client, lease=1)
    assert await lock.take()
    try:
        yield lock
    finally:
        await lock.release()


def locks_on(client, announce=lambda news: None):
    return HeldLocks(lambda name: ServerLock(name, client, settings().lock_lease), announce)


def needing(*locks):
    return SimpleNamespace(locks=locks, plan=lambda: asyncio.sleep(0), identify=lambda: asyncio.sleep(0))


def group_lock(sim):
    return f"decort/{sim.url.partition('://')[2]}/account-7/demo"


async def waits_for_a_lock(server, run_id):
    await soon(lambda: any("Waiting for the lock" in line for line in server.logs(run_id)), "the run to wait")


async def test_two_runs_of_one_pipeline_take_turns(server, kube, namespace):
    pipeline = pipeline_of(namespace, first=disk("first"), second={"needs": ["first"], **disk("second")})
    kube.tune(hold_import=True)
    async with watched(run_pipeline(pipeline)) as (first, _):
        await soon(lambda: kube.get("datavolumes", "first"))
        async with server.started(lambda: run_pipeline(pipeline)) as (second, run_id):
            await waits_for_a_lock(server, run_id)
            kube.tune(hold_import=False)
            assert [(await first).changed, (await second).changed] == [True, False]
    assert [write.verb for write in kube.writes()] == ["create", "create"]
    assert server.locks(namespace) == []


async def test_unnamed_pipelines_and_one_name_in_two_places_share_no_lock(kube, sim, proxy):
    unnamed = [{"steps": {"data": disk(name, namespace=kube.namespace)}} for name in "abc"]
    named = {"name": "shop", "steps": {"vm": {"decort_kvmvm": machine("web")}}}
    here = pipeline_of(kube.namespace, a=disk("a")) | {"name": "shop"}
    locks = [await lock_of(each) for each in (*unnamed, named, here)]
    assert len(set(locks)) == 5
    by_another_way = here | {"connections": {"kubernetes": {"kubeconfig": str(proxy.kubeconfig)}}}
    assert await lock_of(by_another_way) == locks[-1]


async def test_a_scheduled_run_does_not_queue_behind_a_slow_one_beyond_its_lateness_limit(
    client, kube, receiver, monkeypatch
):
    seconds_late, skipped = lateness._seconds_late, iter([0, 3559])  # When it begins, and when it waits for the lock.
    monkeypatch.setattr(lateness, "_seconds_late", lambda: seconds_late() + next(skipped))
    parameters = {"pipeline": pipeline_of(kube.namespace, a=disk("a")), "workflow_callback": receiver.url}
    async with held(client, await lock_of(parameters["pipeline"])):
        state = await run_as_scheduled(run_pipeline, timedelta(seconds=40), max_lateness="3600", **parameters)
    assert (state.name, state.message) == (
        "Skipped",
        "Its turn had not come 3600 s after it was due. Nothing was done.",
    )
    assert (kube.writes(), receiver.last()["outcome"]) == ([], "not_applied")


@pytest.mark.parametrize("flow", [run_pipeline, destroy_pipeline, kubevirt_dv], ids=lambda flow: flow.name)
async def test_any_flow_skips_last_nights_run(kube, flow):
    step = disk("a", namespace=kube.namespace)
    given = {"spec": step["kubevirt_dv"]} if flow is kubevirt_dv else {"pipeline": pipeline_of(kube.namespace, a=step)}
    state = await run_as_scheduled(flow, timedelta(hours=14), **given)
    assert (state.name, kube.requests()) == ("Skipped", [])


async def test_two_pipelines_and_a_single_flow_racing_for_one_vm_make_it_once(server, sim):
    sim.controller.latency = 0.05
    steps = {"vm": {"decort_kvmvm": machine("web")}}
    results = await asyncio.gather(
        run_pipeline({"name": unique("a"), "steps": steps}),
        run_pipeline({"name": unique("b"), "steps": steps}),
        decort_kvmvm({"name": "web", "rg_id": 31, "cpu": 1, "ram": 1024, "image_id": 55}),
    )
    assert [write.path for write in sim.writes].count("kvmx86/create") == 1
    assert sorted(step.action for result in results for step in result.steps.values()).count("create") == 1


async def test_a_lock_that_only_the_second_plan_names_is_taken_too(server, sim, client):
    name, old = unique("late"), sim.state.add_compute("web")
    steps = {"vm": {"decort_kvmvm": machine("web", annotation="new")}}
    group = group_lock(sim)
    async with (
        held(client, await lock_of({"name": name, "steps": steps})) as turn,
        held(client, group) as creating,
        server.started(lambda: run_pipeline({"name": name, "steps": steps})) as (run, run_id),
    ):
        await waits_for_a_lock(server, run_id)
        del sim.state.computes[old.id]
        await turn.release()
        await soon(lambda: any(f"lock on {group}" in line for line in server.logs(run_id)))
        assert sim.writes == []
        await creating.release()
        assert (await run).steps["vm"].action == "create"


async def test_a_step_that_is_only_known_after_apply_waits_for_its_lock_and_looks_again(server, sim, client):
    steps = {
        "data": {"decort_disk": {"name": "data", "account_name": "demo", "size": 5}},
        "vm": {"decort_kvmvm": machine("vm-${{ steps.data.outputs.id }}")},
    }
    async with (
        held(client, group_lock(sim)) as creating,
        server.started(lambda: run_pipeline({"name": unique("late"), "steps": steps})) as (run, run_id),
    ):
        await waits_for_a_lock(server, run_id)
        (data,) = sim.state.disks.values()
        theirs = sim.state.add_compute(f"vm-{data.id}", cpu=1, ram=1024)
        await creating.release()
        assert (await run).steps["vm"].outputs["id"] == theirs.id


async def test_waiting_has_a_deadline_and_a_run_that_writes_nothing_does_not_wait(
    server, kube, namespace, client, monkeypatch
):
    monkeypatch.setenv("VMFLOW_LOCK_TIMEOUT", "0.1")
    pipeline = pipeline_of(namespace, data=disk("data"))
    await run_pipeline(pipeline)
    async with held(client, await lock_of(pipeline)):
        assert not (await run_pipeline(pipeline)).changed
        with pytest.raises(RunFailed, match=r"gave up after 0\.1 s of waiting for the lock on pipeline test-"):
            await run_pipeline(pipeline_of(namespace, logs=disk("logs")))
    assert kube.names("datavolumes") == ["data"]


@contextlib.asynccontextmanager
async def two_disks_under_way(kube, client, news):
    """The first is being imported, and the second has not begun."""
    pipeline = pipeline_of(kube.namespace, first=disk("first"), second={"needs": ["first"], **disk("second")})
    kube.tune(hold_import=True)
    async with Run(load_pipeline(pipeline)) as run, locks_on(client, news.append) as locks:
        await locks.lock_and_plan(run, await run.plan())
        listener = RecordingListener()
        applying = asyncio.create_task(run.apply(listeners=[listener], locks=locks))
        await listener.hears("first: wait", applying)
        yield applying


async def test_a_server_that_drops_out_holds_writes_back_and_fails_nothing(sandbox, kube, clock, monkeypatch):
    monkeypatch.setenv("VMFLOW_LOCK_LEASE", "3")
    news = []
    with Proxy(sandbox.env["PREFECT_API_URL"].removesuffix("/api")) as proxy:
        async with (
            client_at(f"{proxy.url}/api") as client,
            two_disks_under_way(kube, client, news) as applying,
        ):
            proxy.inject(Reply.html(500), times=None)
            clock.advance(2)  # The lease runs low.
            kube.tune(hold_import=False)
            await soon(lambda: any("held back" in line for line in news))
            assert kube.names("datavolumes") == ["first"]
            proxy.heal()
            assert (await applying).ok


async def test_a_run_that_has_lost_its_lock_begins_no_write(server, kube, client, clock, monkeypatch):
    monkeypatch.setenv("VMFLOW_LOCK_LEASE", "3")
    async with two_disks_under_way(kube, client, []) as applying:
        (lock,) = server.locks(kube.namespace)
        server.call("DELETE", f"/v2/concurrency_limits/{lock['id']}")
        clock.advance(2)  # It has either noticed by now, or is no longer sure.
        kube.tune(hold_import=False)
        assert "was lost" in failure(await applying)
    assert kube.names("datavolumes") == ["first"]


async def test_a_busy_server_is_asked_again_until_the_lock_is_taken_and_freed(sandbox, server):
    name = unique("busy")
    with Proxy(sandbox.env["PREFECT_API_URL"].removesuffix("/api")) as proxy:
        rules = [proxy.inject(Reply(503), method, "concurrency_limits", times=4) for method in ("POST", "DELETE")]
        rules.append(proxy.inject(Reset(), "DELETE", "concurrency_limits"))
        async with client_at(f"{proxy.url}/api") as client, held(client, name):
            assert len(server.locks(name)) == 1
    assert ([rule.hits for rule in rules], server.locks(name)) == ([4, 4, 1], [])


async def test_the_leases_of_all_that_a_killed_run_held_are_outwaited_together(sandbox, client, monkeypatch):
    names = ["pipeline " + unique("a"), unique("account")]
    for name in names:
        await client.create_global_concurrency_limit(GlobalConcurrencyLimitCreate(name=stored_name(name), limit=1))
    monkeypatch.setenv("VMFLOW_LOCK_LEASE", "1")
    run = needing(*names)

    with Proxy(sandbox.env["PREFECT_API_URL"]) as proxy:
        async with client_at(proxy.url) as watched_client, locks_on(watched_client) as locks:
            await locks.lock_and_plan(run, None)

    before_any_takeover = itertools.takewhile(lambda request: request.method != "DELETE", proxy.requests)
    assert stored_name(names[1]) in {request.path.rpartition("/")[2] for request in before_any_takeover}


async def test_of_many_waiters_for_an_abandoned_lock_one_gets_it(server, client, clock):
    name = unique("abandoned")
    server.call("POST", "/v2/concurrency_limits/", {"name": stored_name(name), "limit": 1, "active_slots": 1})
    waiters = [ServerLock(name, client, lease=600) for _ in range(5)]
    assert not any(await asyncio.gather(*(waiter.take() for waiter in waiters)))
    clock.advance(59)
    assert not any(await asyncio.gather(*(waiter.take() for waiter in waiters)))
    clock.advance(600)
    assert sum(await asyncio.gather(*(waiter.take() for waiter in waiters))) == 1
    await asyncio.gather(*(waiter.release() for waiter in waiters))


async def test_file_locks_exclude_each_other_by_their_whole_name(tmp_path):
    first, same, other = (FileLock(name, tmp_path) for name in ("pipeline a/б", "pipeline a/б", "pipeline a/в"))
    assert [await first.take(), await same.take(), await other.take()] == [True, False, True]
    await first.release()
    assert await same.take()
    await asyncio.gather(same.release(), other.release())


async def test_a_server_that_asks_for_a_pause_gets_it(sandbox, monkeypatch):
    run = needing(unique("pipeline"))
    monkeypatch.setenv("VMFLOW_LOCK_TIMEOUT", "29")
    with Proxy(sandbox.env["PREFECT_API_URL"]) as proxy:
        async with client_at(proxy.url) as client, locks_on(client) as locks:
            rule = proxy.inject(Reply(429, headers={"Retry-After": "30"}), "POST", "concurrency_limits", times=None)
            with pytest.raises(NotApplied, match=r"answered 429 .* asks for a pause of 30 s"):
                await locks.lock_and_plan(run, None)
            assert rule.hits == 1
            proxy.heal()
            proxy.inject(Reply(429, headers={"Retry-After": "1"}), "POST", "concurrency_limits")
            await locks.lock_and_plan(run, None)
    refused, taken = [each for each in proxy.requests if each.method == "POST" and "limits" in each.path][-2:]
    assert taken.received_at - refused.received_at >= 1
