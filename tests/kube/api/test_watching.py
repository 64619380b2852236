"""One watch serves every wait, and each way that a stream or a write can break is survived."""

from collections import Counter

import pytest
from support.runs import apply_document, apply_step, watched, web_set
from support.standins import CLAIMS, SETS

from vmflow.sandbox.faults import CutWatch, ExpireWatch, Hang, Reply, Reset, SilenceWatch


@pytest.fixture
def through_proxy(proxy, monkeypatch):
    monkeypatch.setenv("VMFLOW_REQUEST_TIMEOUT", "2")
    return {"kubeconfig": str(proxy.kubeconfig)}


def volume(kube, **options):
    return {"name": "disk", "namespace": kube.namespace, "size": "1Gi", "cdi_source": {"blank": True}, **options}


def is_watch(request):
    return request.is_watch


async def test_many_disks_share_one_list_for_each_kind(kube):
    document = {"steps": {"disk": {"count": 25, "kubevirt_dv": volume(kube, name="disk-${{ item }}")}}}

    assert (await apply_document(document)).ok
    first = Counter((request.verb, request.resource) for request in kube.requests() if request.verb != "watch")
    kube.forget_requests()
    assert not (await apply_document(document)).changed

    assert first.pop(("list", "events"), 0) <= 1
    assert first == {
        ("get", "namespaces"): 1,
        ("list", "datavolumes"): 1,
        ("list", CLAIMS): 1,
        ("list", "resourcequotas"): 1,
        ("create", "datavolumes"): 25 + 1,  # Their one dry run.
    }
    assert len(kube.requests()) <= 5


@pytest.mark.parametrize(
    "fault",
    [CutWatch(), SilenceWatch(), ExpireWatch(), Reset(), Hang(), Reply.kubernetes(429, retry_after=1), Reply.html()],
    ids=repr,
)
async def test_a_wait_outlives_a_broken_watch(kube, proxy, through_proxy, fault):
    rule = proxy.inject(fault, "GET", "/datavolumes$", when=is_watch)
    step = await apply_step("kubevirt_dv", volume(kube), through_proxy)
    assert (step.outputs["phase"], rule.hits) == ("Succeeded", 1)


async def test_without_the_right_to_watch_a_wait_polls(kube, proxy, through_proxy):
    proxy.inject(Reply.kubernetes(403), "GET", when=is_watch, times=None)
    assert (await apply_step("kubevirt_dv", volume(kube), through_proxy)).outputs["phase"] == "Succeeded"


async def test_a_server_that_goes_silent_does_not_outlast_the_deadline(kube, proxy, through_proxy):
    kube.tune(hold_import=True)
    spec = volume(kube, wait_timeout=3)
    async with watched(lambda listener: apply_step("kubevirt_dv", spec, through_proxy, [listener])) as (run, listener):
        await listener.hears("wait for bound", run)
        proxy.inject(Hang(), times=None)
        assert "timed out after 3 s" in (await run).error


@pytest.mark.parametrize(
    "fault",
    [Reset(), Reset(forward=True), Hang(forward=True), Reply(503, forward=True), Reply(200, "<html>")],
    ids=repr,
)
async def test_a_write_with_an_unknown_outcome_takes_effect_once(kube, proxy, through_proxy, fault):
    proxy.inject(fault, "POST")

    step = await apply_step("kubevirt_dv", volume(kube), through_proxy)

    assert (step.status, step.action, step.outputs["phase"]) == ("changed", "create", "Succeeded")
    assert [write.code for write in kube.writes()] == [201]


async def test_a_refusal_is_not_retried(kube, proxy, through_proxy):
    rule = proxy.inject(Reply.kubernetes(422, "no"), "POST", times=None)
    assert (await apply_step("kubevirt_dv", volume(kube), through_proxy)).error == "the cluster refused the request: no"
    assert rule.hits == 1


async def test_an_update_never_overwrites_a_change_that_it_has_not_seen(kube, proxy, through_proxy):
    disk = {"name": "root", "volume": {"emptyDisk": {"capacity": "1Gi"}}}
    await apply_step("kubevirt_rs", web_set(kube.namespace, disks=[disk]))
    theirs = [{"op": "add", "path": "/spec/template/spec/domain/devices/disks/0/serial", "value": "theirs"}]
    proxy.inject(Reply(500), "PATCH", when=lambda _: kube.patch(SETS, "web", theirs) and False)

    await apply_step("kubevirt_rs", web_set(kube.namespace, disks=[{**disk, "bootOrder": 1}]), through_proxy)

    disks = kube.get(SETS, "web")["spec"]["template"]["spec"]["domain"]["devices"]["disks"]
    assert disks == [{"name": "root", "serial": "theirs", "bootOrder": 1}]
