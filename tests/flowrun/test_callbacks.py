import socket

import pytest
from support.objects import config_map, k8s
from support.safety import Receiver, disk, pipeline_of

from vmflow.errors import InvalidInput, RunFailed
from vmflow.flows import kubevirt_dv, run_pipeline


async def test_each_step_and_the_run_are_posted_in_order(server, namespace, images, receiver):
    broken = disk("broken", cdi_source={"http": {"url": images.url("missing.img")}})
    pipeline = pipeline_of(namespace, a=disk("a"), b={"needs": ["a"], **broken}, c={"needs": ["b"], **disk("c")})
    with pytest.raises(RunFailed):
        await run_pipeline(pipeline, workflow_callback=receiver.url, workflow_context="ticket 7")

    last = receiver.last()
    assert [(event["sequence"], event["step"], event["result"]["status"]) for event in receiver.events[:-1]] == [
        (1, "a", "changed"),
        (2, "b", "failed"),
        (3, "c", "skipped"),
    ]
    common = {"version": 1, "context": "ticket 7", "flow": "run-pipeline", "pipeline": namespace}
    assert all(event.items() >= common.items() for event in receiver.events)
    assert (last["sequence"], last["outcome"], last["dry_run"]) == (4, "failed", False)
    assert last["result"] == server.result(last["flow_run_id"])


async def test_a_dry_run_is_named_for_its_resource_and_says_first_what_it_is_aimed_at(server, kube, receiver):
    spec = disk("data", namespace=kube.namespace)["kubevirt_dv"]
    await kubevirt_dv(spec, dry_run=True, workflow_callback=receiver.url)

    (event,) = receiver.events
    assert (event["outcome"], event["dry_run"]) == ("succeeded", True)
    name = f"kubevirt_dv {kube.namespace}/data"
    assert server.run(event["flow_run_id"])["name"] == f"apply {name} (dry run)"
    assert server.whole_log(event["flow_run_id"])[1] == (
        f"Applying {name} on kubernetes at {kube.cluster.server} (context lab), namespace {kube.namespace}. "
        "Dry run: nothing is written."
    )


async def test_refused_input_is_posted_too(server, receiver):
    with pytest.raises(InvalidInput):
        await kubevirt_dv({"name": "data", "namespace": "vms", "sise": "1Gi"}, workflow_callback=receiver.url)
    (event,) = receiver.events
    assert (event["outcome"], event["result"]) == ("refused", None)
    assert "did you mean size?" in event["message"]


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/hook", "hook", "http://", 7])
async def test_an_address_that_is_not_http_is_refused_before_any_write(server, kube, namespace, url):
    with pytest.raises(InvalidInput, match="workflow_callback: expected an http or https URL"):
        await run_pipeline(pipeline_of(namespace, a=disk("a")), workflow_callback=url)
    assert kube.writes() == []


async def test_a_dead_receiver_fails_nothing(server, namespace):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        assert (await run_pipeline(pipeline_of(namespace, a=k8s(config_map("a"))), workflow_callback=url)).ok


async def test_a_silent_receiver_holds_up_no_step_and_is_still_sent_the_end(server, namespace, receiver):
    receiver.answering.clear()
    pipeline = pipeline_of(namespace, many={"count": 30, **k8s(config_map("map-${{ item }}"))})
    assert (await run_pipeline(pipeline, workflow_callback=receiver.url)).ok
    assert len(receiver.last()["result"]["steps"]) == 30
    assert len(receiver.events) < 31


async def test_a_redirect_is_not_followed(server, namespace, receiver):
    with Receiver() as elsewhere:
        receiver.status, receiver.headers = 307, {"Location": elsewhere.url}
        await run_pipeline(pipeline_of(namespace, a=disk("a")), dry_run=True, workflow_callback=receiver.url)
    assert (len(receiver.events), elsewhere.events) == (1, [])
