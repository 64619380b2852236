"""Each fault of the proxy, as a client of the real API server meets it."""

import json

import httpx
import pytest
from support.kubeconfig import client_for

from vmflow.sandbox.faults import CutWatch, ExpireWatch, Hang, Reply, Reset, SilenceWatch
from vmflow.sandbox.proxy import Proxy


@pytest.fixture
def client(proxy):
    with client_for(proxy.kubeconfig) as through_proxy:
        yield through_proxy


@pytest.fixture
def create(client, kube):
    return lambda name, **options: client.post(kube.path("secrets"), json={"metadata": {"name": name}}, **options)


@pytest.fixture
def watch(client, kube):
    """A watch that has two events to send."""
    # Without a version to start from, a watch fails with 504 whenever another kind was written more recently.
    version = kube.http.get(kube.path("secrets")).json()["metadata"]["resourceVersion"]
    for name in ("a", "b"):
        kube.create("secrets", {"metadata": {"name": name}})
    params = {"watch": "true", "resourceVersion": version}
    return lambda **options: client.stream("GET", kube.path("secrets"), params=params, **options)


def test_a_rule_spoils_only_the_requests_that_it_names(proxy, client, create, kube):
    rule = proxy.inject(Reply.kubernetes(429, retry_after=7), "POST", "/secrets$", nth=2, times=2)
    client.get(kube.path("secrets"))
    responses = [create(name) for name in "abcd"]

    assert [response.status_code for response in responses] == [201, 429, 429, 201]
    assert responses[1].headers["Retry-After"] == "7"
    assert responses[1].json()["reason"] == "TooManyRequests"
    assert kube.names("secrets") == ["a", "d"]
    assert rule.hits == 2
    assert [request.status for request in proxy.requests] == [200, 201, 429, 429, 201]


def test_an_endless_fault_lasts_until_it_is_healed(proxy, create):
    proxy.inject(Reply.html(503), times=None)
    assert all("<h1>503" in create("a").text for _ in range(3))
    proxy.heal()
    assert create("a").status_code == 201


def test_a_callback_can_stage_a_race(proxy, create, kube):
    proxy.inject(Reset(), "POST", when=lambda request: not kube.create("secrets", json.loads(request.body)))
    assert create("a").status_code == 409


def test_a_callbacks_error_is_raised_when_the_proxy_closes(images):
    with pytest.raises(ZeroDivisionError), Proxy(images.url("")) as proxy:
        proxy.inject(Reset(), when=lambda _: 1 / 0)
        httpx.get(f"{proxy.url}/disk.img")


@pytest.mark.parametrize(("forward", "written"), [(False, []), (True, ["a"])])
def test_a_reset_comes_before_or_after_the_write(proxy, create, kube, forward, written):
    proxy.inject(Reset(forward=forward))
    with pytest.raises(httpx.ReadError):
        create("a")
    assert kube.names("secrets") == written


def test_a_request_can_be_handled_and_never_answered(proxy, create, kube):
    proxy.inject(Hang(forward=True))
    with pytest.raises(httpx.ReadTimeout):
        create("a", timeout=httpx.Timeout(60, read=0.3))
    kube.wait_until("secrets", "a")


def test_a_watch_streams_events_as_they_happen(watch, kube):
    with watch() as response:
        names = (json.loads(line)["object"]["metadata"]["name"] for line in response.iter_lines())
        assert {next(names), next(names)} == {"a", "b"}
        kube.create("secrets", {"metadata": {"name": "c"}})
        assert next(names) == "c"


def test_a_watch_can_be_cut_inside_an_event(proxy, watch):
    proxy.inject(CutWatch(after=1))
    received = b""
    with pytest.raises(httpx.RemoteProtocolError), watch() as response:
        for chunk in response.iter_raw():
            received += chunk
    whole, half = received.split(b"\n")
    assert json.loads(whole)["type"] == "ADDED"
    assert half.startswith(b'{"type":"ADDED"')


def test_a_watch_can_go_silent(proxy, watch):
    proxy.inject(SilenceWatch())
    with pytest.raises(httpx.ReadTimeout), watch(timeout=httpx.Timeout(60, read=0.3)) as response:
        next(response.iter_raw())


def test_a_watch_can_expire_in_the_stream(proxy, watch, create):
    proxy.inject(ExpireWatch(after=1))
    with watch() as response:
        events = [json.loads(line) for line in response.iter_lines()]
    assert response.status_code == 200
    assert [event["type"] for event in events] == ["ADDED", "ERROR"]
    assert events[1]["object"]["code"] == 410
    assert create("c").status_code == 201


async def test_prefects_requests_and_event_socket_pass_through(sandbox):
    from prefect.events import Event
    from prefect.events.clients import PrefectEventsClient

    with Proxy(sandbox.env["PREFECT_API_URL"]) as proxy:
        assert httpx.get(f"{proxy.url}/health", timeout=60).json() is True
        async with PrefectEventsClient(proxy.url) as events:
            await events.emit(Event(event="proxy.checked", resource={"prefect.resource.id": "proxy"}))
    assert {"/api/health", "/api/events/in"} <= {request.path for request in proxy.requests}
