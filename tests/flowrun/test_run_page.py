"""A run's name, state and report answer what one opens its page for."""

from support.clock import past_fail_after
from support.safety import disk, machine, pipeline_of
from support.waiting import eventually

from vmflow.core.result import StepResult
from vmflow.flowrun.events import announce_object
from vmflow.flows import check_drift, decort_kvmvm, k8s_scale, power, run_pipeline


def page(server, state):
    run_id = str(state.state_details.flow_run_id)
    return server.run(run_id)["name"], state.message, server.artifacts(run_id)["vmflow-report"].replace("\\", "")


async def test_the_name_has_the_action_and_the_message_has_the_id_and_the_address(server, sim, namespace):
    spec = machine(namespace, networks=[{"type": "VINS", "id": 20, "ip_addr": "192.168.5.9"}])
    name, message, report = page(server, await decort_kvmvm(spec, return_state=True))
    fact = f"{namespace}: created, id {sim.state.compute(namespace).id}, at 192.168.5.9"
    assert name.startswith("apply decort_kvmvm")
    assert message.endswith(f"{fact}. On decort at {sim.url}.")
    assert fact in report.partition("|")[0]

    name, message, _ = page(server, await decort_kvmvm(spec | {"State": "halted"}, dry_run=True, return_state=True))
    assert (name.split()[0], name.endswith("(dry run)"), message.startswith("Dry run of")) == ("stop", True, True)


async def test_a_failure_leads_with_its_cause_and_a_chosen_name_stays(server, namespace):
    pipeline = pipeline_of(namespace, data=disk("data", storage_class_name="none"))
    with past_fail_after("the storage class none does not exist"):
        state = await run_pipeline.with_options(flow_run_name="my-own")(pipeline, return_state=True)
    name, message, _ = page(server, state)
    assert name == "my-own"
    assert message.startswith(f"{namespace}: 1 failed\ndata: ")
    assert message.endswith("(context lab).")


async def test_a_plan_has_its_graph_and_a_drift_check_says_drift(server, namespace):
    copies = {"count": 2, "needs": "data", **disk("copy-${{ item }}")}
    pipeline = pipeline_of(namespace, data=disk("data"), my_copies=copies)
    _, _, report = page(server, await run_pipeline(pipeline, dry_run=True, return_state=True))
    boxes = '  s0["data: 1 to create"]\n  s1["my#95;copies: 2 to create"]'
    assert report.endswith(f"```mermaid\nflowchart LR\n{boxes}\n  s0 --> s1\n```\n")

    name, _, report = page(server, await check_drift(pipeline, return_state=True))
    assert name == f"check drift of {namespace}"
    assert report.startswith(f"# Drift check of {namespace}: it has drifted")


async def test_a_selector_that_matches_nothing_is_a_warning(server, namespace):
    state = await power("stop", [namespace], "env=dve", return_state=True)
    name, message, report = page(server, state)
    assert (state.name, state.is_completed(), name) == ("NoMatch", True, f"stop env=dve in {namespace}")
    assert all(f"nothing matches env=dve in {namespace}" in each for each in (message, report))

    result = await k8s_scale({"kind": "Deployment", "namespace": namespace, "label_selectors": ["a=b"], "replicas": 0})
    assert result.warnings == ["k8s_scale: its selector matches nothing"]


def test_an_object_that_is_too_large_for_an_event_is_announced_without_its_values(sandbox, api, namespace):
    target = f"ConfigMap {namespace}/large"
    announce_object(
        StepResult(kind="k8s", target=target, status="changed", action="create", outputs={"a": "a" * 2**21})
    )
    [event] = eventually(lambda: api.events("vmflow.object.", f"vmflow.object.ConfigMap.{namespace}"), "the event")
    assert (event["payload"]["action"], event["payload"]["outputs"]) == ("create", None)
