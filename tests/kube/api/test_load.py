"""What a run asks of the API server does not grow with what else is there."""

import asyncio
from collections import Counter

import pytest
from support.runs import apply_document, apply_step, plan_document, watched
from support.safety import disk, pipeline_of
from support.standins import CLAIMS

from vmflow.kube.api import list_watch as feed
from vmflow.kube.api import listing
from vmflow.sandbox.faults import Reply


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(listing, "_GLANCE_SIZE", 2)
    monkeypatch.setattr(listing, "_PAGE_SIZE", 10)


def many(kube, count, **options):
    return pipeline_of(kube.namespace, disk={"count": count, **disk("other-${{ item }}", **options)})


async def test_watches_are_bounded_and_the_other_namespaces_are_polled(new_kube, monkeypatch):
    monkeypatch.setattr(feed, "MOST_WATCHES", 4)
    watching, most = set(), 0
    follow = feed.ListWatch._follow

    async def counted(self):
        nonlocal most
        watching.add(self)
        most = max(most, len(watching))
        try:
            await follow(self)
        finally:
            watching.discard(self)

    monkeypatch.setattr(feed.ListWatch, "_follow", counted)
    step = {"for_each": [new_kube().namespace for _ in range(6)], **disk("a", namespace="${{ item }}")}
    assert (await apply_document({"steps": {"disk": step}})).ok
    assert 0 < most <= 4


async def test_one_disk_in_a_crowded_namespace_is_asked_for_by_name(kube, small_pages):
    await apply_document(many(kube, 5))
    kube.forget_requests()
    step = await apply_step("kubevirt_dv", disk("mine", namespace=kube.namespace)["kubevirt_dv"])
    lists = [each for each in kube.requests() if each.verb in ("list", "watch")]
    reads = [each.uri for each in lists if each.resource not in ("events", "resourcequotas")]
    assert step.outputs["phase"] == "Succeeded"
    assert [uri.partition("?")[2] for uri in reads if "metadata.name%3Dmine" not in uri] == ["limit=2"] * 2


async def test_without_the_right_to_watch_all_waits_share_one_poll(kube, proxy):
    proxy.inject(Reply.kubernetes(403), "GET", when=lambda request: request.is_watch, times=None)
    kube.tune(hold_import=True)
    document = many(kube, 8) | {"connections": {"kubernetes": {"kubeconfig": str(proxy.kubeconfig)}}}

    def polls():
        lists = (each for each in proxy.requests if each.method == "GET" and not each.is_watch)
        return [each.received_at for each in lists if each.path.endswith("/datavolumes")]

    async with watched(lambda listener: apply_document(document, [listener])) as (run, _):
        while len(polls()) < 5 and not run.done():
            await asyncio.sleep(0.1)
        kube.tune(hold_import=False)
        assert (await run).ok
    assert polls()[4] - polls()[0] > 2  # A slow machine only makes it longer.
    assert set(Counter(each.path for each in proxy.requests if each.is_watch).values()) == {1}


async def test_an_expired_continue_token_is_followed_by_a_new_list(kube, proxy, small_pages):
    document = many(kube, 25)
    await apply_document(document)
    rule = proxy.inject(Reply.kubernetes(410), "GET", CLAIMS, when=lambda each: "continue=" in each.query, times=None)
    document = {**document, "name": None, "connections": {"kubernetes": {"kubeconfig": str(proxy.kubeconfig)}}}
    plan = await plan_document(document)
    assert (plan.ok, plan.changed, rule.hits) == (True, False, 1)
