"""Office hours on the real API server, with the engine alone."""

import json

import pytest
from support.clock import past_the_deadline
from support.power import ENV, add_machine, add_pool, add_set, mark_of, switch, wait_until_up
from support.standins import SETS, VMIS, VMS
from support.waiting import eventually

from vmflow.core.errors import InvalidInput, PlatformError
from vmflow.core.marks import OFFICE_HOURS_MARK, OPT_OUT
from vmflow.sandbox.faults import Hang

POOLS = "virtualmachinepools"
STUCK = {"sandbox.vmflow.io/settings": json.dumps({"hold_termination": True})}


@pytest.fixture
def power(kube):
    async def run(action, **request):
        kube.forget_requests()
        return await switch(action, **{"namespaces": [kube.namespace], "selector": "env=dev", **request})

    return run


def steps(result):
    return {key.rpartition("/")[2].rstrip("]"): step for key, step in result.steps.items()}


def call(kube, name, action):
    path = f"/apis/subresources.kubevirt.io/v1/namespaces/{kube.namespace}/{VMS}/{name}/{action}"

    def answer():
        # As in KubeVirt, the call conflicts with the controller's last writes after a stop.
        return (reply := kube.http.put(path, json={})).status_code != 409 and reply

    eventually(answer, f"{action} to be accepted").raise_for_status()


def policy(kube, name):
    return {key: value for key, value in kube.get(VMS, name)["spec"].items() if key in ("running", "runStrategy")}


async def test_everything_comes_back_with_the_count_and_policy_that_it_had(kube, power):
    policies = {name.lower(): {"runStrategy": name} for name in ("Always", "RerunOnFailure", "Manual", "Once")}
    policies["old"] = {"running": True}
    for name, fields in policies.items():
        add_machine(kube, name, **fields)
    call(kube, "manual", "start")
    add_set(kube, "web", 2)
    add_pool(kube, "pool", 1)
    wait_until_up(kube, 8)

    plan = await power("stop", dry_run=True)
    assert (plan.ok, plan.changed, kube.writes()) == (True, True, [])

    stopped = await power("stop")
    assert {name: step.status for name, step in steps(stopped).items()} == dict.fromkeys(
        [*policies, "web", "pool"], "changed"
    )
    assert kube.names(VMIS) == []
    assert json.loads(mark_of(kube, SETS, "web")) == {"version": 1, "replicas": 2}
    assert json.loads(mark_of(kube, VMS, "once")) == {"version": 1, "runStrategy": "Once"}

    again = await power("stop")
    assert (again.ok, again.changed, kube.writes()) == (True, False, [])

    assert (await power("start")).ok
    assert [vmi["status"]["phase"] for vmi in kube.list(VMIS)] == ["Running"] * 8
    assert {name: policy(kube, name) for name in policies} == policies
    assert not any(mark_of(kube, plural, name) for plural in (VMS, SETS, POOLS) for name in kube.names(plural))

    again = await power("start")
    assert (again.ok, again.changed, kube.writes()) == (True, False, [])


async def test_what_was_off_exempt_or_unmatched_is_never_written_to(kube, power):
    add_machine(kube, "off", runStrategy="Halted")
    add_machine(kube, "unstarted", runStrategy="Manual")
    add_machine(kube, "exempt", labels={**ENV, OPT_OUT: "true"})
    add_machine(kube, "prod", labels={"env": "prod"})
    add_set(kube, "empty", 0)
    add_set(kube, "kept", 1, labels={**ENV, OPT_OUT: ""})

    for action in ("stop", "start"):
        result = await power(action)
        assert (result.ok, result.changed, kube.writes()) == (True, False, [])
        assert steps(result).keys() == {"off", "unstarted", "exempt", "empty", "kept"}
    assert "office hours did not stop it" in steps(result)["off"].notes[0]


async def test_what_people_did_in_the_night_stands(kube, power):
    add_machine(kube, "once", runStrategy="Once")
    add_set(kube, "rescaled", 2)
    assert (await power("stop")).ok

    call(kube, "once", "start")
    assert policy(kube, "once") == {"runStrategy": "Always"}
    kube.patch(SETS, "rescaled", {"spec": {"replicas": 1}})
    wait_until_up(kube, 2)
    guest = kube.get(VMIS, "once")["metadata"]["uid"]

    result = await power("start")
    assert result.ok
    assert (policy(kube, "once"), kube.get(VMIS, "once")["metadata"]["uid"]) == ({"runStrategy": "Once"}, guest)
    assert kube.get(SETS, "rescaled")["spec"]["replicas"] == 1
    assert "keeps the 1" in steps(result)["rescaled"].notes[0]
    assert not any(mark_of(kube, plural, name) for plural in (VMS, SETS) for name in kube.names(plural))


async def test_a_second_stop_keeps_the_strategy_that_a_start_call_replaced(kube, power):
    add_machine(kube, "once", runStrategy="Once")
    assert (await power("stop")).ok
    call(kube, "once", "start")
    assert (await power("stop")).changed
    assert (await power("start")).ok
    assert policy(kube, "once") == {"runStrategy": "Once"}


async def test_a_count_that_changes_just_before_the_write_is_the_one_in_the_mark(kube, power, proxy, monkeypatch):
    add_set(kube, "web", 1)
    monkeypatch.setenv("KUBECONFIG", str(proxy.kubeconfig))

    def rescale(_):
        kube.patch(SETS, "web", {"spec": {"replicas": 2}})
        return False

    proxy.inject(Hang(), "PATCH", when=rescale)
    assert (await power("stop")).ok
    assert json.loads(mark_of(kube, SETS, "web"))["replicas"] == 2


async def test_groups_stop_in_reverse_and_start_in_order(kube, power):
    for name in ("db", "app", "other"):
        add_machine(kube, name, labels={**ENV, "tier": name})

    async def order(action):
        assert (await power(action, groups=["tier=db", "tier=cache", "tier in (app,web)"])).ok
        return [write.name for write in kube.writes() if write.code < 300]

    assert await order("stop") == ["other", "app", "db"]
    # The second write to each removes its mark, which happens only once it is ready.
    assert await order("start") == ["db", "db", "app", "app", "other", "other"]


async def test_a_stuck_vm_fails_the_run_and_holds_up_nothing_else(kube, power):
    add_machine(kube, "stuck", annotations=STUCK)
    add_machine(kube, "sibling")
    add_machine(kube, "db", labels={**ENV, "tier": "db"})
    wait_until_up(kube, 3)

    with past_the_deadline("shutting down"):
        result = await power("stop", groups=["tier=db"])
    assert not result.ok
    assert "timed out" in steps(result)["stuck"].error
    assert all(mark_of(kube, VMS, name) for name in ("stuck", "sibling", "db"))
    for name in ("sibling", "db"):
        kube.wait_until_gone(VMIS, name)

    with past_the_deadline("shutting down"):
        rerun = await power("stop")
    assert ("shutting down" in steps(rerun)["stuck"].error, kube.writes()) == (True, [])


async def test_a_start_that_fails_keeps_the_mark_for_the_next(kube, power):
    add_set(kube, "web", 2)
    assert (await power("stop")).ok
    kube.tune(hold_start=True)
    with past_the_deadline("0 of 2 ready"):
        assert not (await power("start")).ok
    assert mark_of(kube, SETS, "web")

    kube.tune(hold_start=False)
    assert steps(await power("start"))["web"].outputs["ready_replicas"] == 2
    assert mark_of(kube, SETS, "web") is None


async def test_a_mark_that_cannot_be_read_fails_only_its_own_step(kube, power):
    mark = '{"version": 2, "replicas": 3}'
    add_set(kube, "odd", 0)
    kube.patch(SETS, "odd", {"metadata": {"annotations": {OFFICE_HOURS_MARK: mark}}})
    add_set(kube, "web", 1)

    result = steps(await power("stop"))
    assert ("cannot read" in result["odd"].error, result["web"].status) == (True, "changed")
    assert mark_of(kube, SETS, "odd") == mark


async def test_a_pool_whose_disks_would_go_needs_consent(kube, power):
    storage = {"resources": {"requests": {"storage": "1Gi"}}}
    disk = {"metadata": {"name": "root"}, "spec": {"source": {"blank": {}}, "storage": storage}}
    add_pool(kube, "pool", 1, disk)

    refused = steps(await power("stop"))["pool"]
    assert (refused.loses_data, "along with their disks" in refused.error, kube.writes()) == (True, True, [])
    assert (await power("stop", allow_data_loss=True)).ok
    assert kube.names(VMS) == []


async def test_too_many_matches_in_all_namespaces_together_are_refused(kube, new_kube, power):
    other = new_kube()
    add_set(kube, "a", 1)
    add_set(other, "b", 1)
    with pytest.raises(InvalidInput, match=r"max_targets: 2 match .*the limit is 1"):
        await power("stop", namespaces=[kube.namespace, other.namespace], max_targets=1)
    assert kube.writes() == other.writes() == []


async def test_a_misspelt_namespace_is_refused(power):
    with pytest.raises(InvalidInput, match="there is no namespace nowhere"):
        await power("stop", namespaces=["nowhere"])


async def test_a_kind_that_may_not_be_listed_is_not_passed_over(kube, power, monkeypatch):
    rule = {"apiGroups": ["kubevirt.io"], "resources": ["*"], "verbs": ["*"]}
    monkeypatch.setenv("KUBECONFIG", str(kube.service_account_kubeconfig([rule])))
    with pytest.raises(PlatformError, match=POOLS):
        await power("stop")
