"""`check_drift`, through the flow and a real Prefect server."""

import asyncio

import pytest
from support.decort import NEW
from support.waiting import eventually

from vmflow import flows
from vmflow.core.errors import InvalidInput, RunFailed
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.engine.run import Run
from vmflow.operations.drift.survey import for_survey, survey
from vmflow.pipeline.load import load_pipeline
from vmflow.sandbox.decort import Simulator

SETS = "virtualmachineinstancereplicasets"
GUEST = {"memory": "64Mi", "disks": [{"name": "root", "volume": {"containerDisk": {"image": "example/web:1"}}}]}
WEB = {"name": "web", "replicas": 1, "labels": {"app": "web"}, "selector": {"matchLabels": {"app": "web"}}, **GUEST}
DISK = {"name": "data", "size": "1Gi", "cdi_source": {"blank": True}}


def scale(replicas, needs):
    return {
        "needs": needs,
        "k8s_scale": {"kind": "VirtualMachineInstanceReplicaSet", "name": "web", "replicas": replicas},
    }


@pytest.fixture
def pipeline(kube):
    return lambda **steps: {"name": kube.namespace, "defaults": {"namespace": kube.namespace}, "steps": steps}


async def applied(document):
    async with Run(load_pipeline(document)) as run:
        result = await run.apply()
    assert result.ok, result
    return document


async def check(document, **parameters):
    state = await flows.check_drift(document, return_state=True, **parameters)
    return state, await state.result(raise_on_failure=False)


async def event_of(api, state, name):
    wanted = {
        "resource": {"id": [f"vmflow.pipeline.{name}"]},
        "related": {"id": [f"prefect.flow-run.{state.state_details.flow_run_id}"]},
    }
    [event] = await asyncio.to_thread(eventually, lambda: api.call("POST", "/events/filter", filter=wanted)["events"])
    return event


async def test_drift_is_told_without_a_write_and_then_repaired(api, kube, pipeline):
    document = await applied(pipeline(web={"kubevirt_rs": WEB}, disk={"kubevirt_dv": DISK}))
    kube.patch(SETS, "web", {"spec": {"replicas": 2}})
    kube.forget_requests()

    state, result = await check(document, repair="no")
    assert (state.type, state.name, result.ok) == ("COMPLETED", "Drifted", True)
    assert [(each.before, each.after) for each in result.steps["web"].changes] == [(2, 1)]
    assert kube.writes() == []
    event = await event_of(api, state, kube.namespace)
    assert (event["event"], event["payload"]["drifted"]) == ("vmflow.drift.drifted", ["web"])

    state, _ = await check(document, repair=True)
    assert (state.name, kube.get(SETS, "web")["spec"]["replicas"]) == ("Repaired", 1)
    statuses = {key: step["status"] for key, step in api.result(state.state_details.flow_run_id)["steps"].items()}
    assert statuses == {"web": "changed", "disk": "unchanged"}

    state, result = await check(document)
    assert (state.name, result.changed) == ("InSync", False)


async def test_a_plain_call_returns_the_result(pipeline):
    result = await flows.check_drift(pipeline(disk={"kubevirt_dv": DISK}))
    assert result.steps["disk"].action == "create"


async def test_a_check_that_cannot_be_done_is_a_failure_and_says_so(api, kube, pipeline, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kube.service_account_kubeconfig()))
    state, error = await check(pipeline(disk={"kubevirt_dv": DISK}))
    assert (state.name, type(error)) == ("Failed", RunFailed)
    event = await event_of(api, state, kube.namespace)
    assert (event["event"], event["payload"]["failed"]) == ("vmflow.drift.failed", ["disk"])


async def test_a_repair_flag_that_is_no_boolean_is_refused(kube, pipeline):
    with pytest.raises(InvalidInput, match="repair: expected true or false"):
        await flows.check_drift(pipeline(disk={"kubevirt_dv": DISK}), repair="perhaps")
    assert kube.requests() == []


async def test_a_chain_is_judged_by_its_last_step_and_never_replayed(kube, pipeline):
    document = await applied(pipeline(web={"kubevirt_rs": WEB}, down=scale(0, ["web"]), up=scale(2, ["down"])))
    kube.forget_requests()
    assert (await check(document, repair=True))[0].name == "InSync"
    assert kube.writes() == []

    kube.patch(SETS, "web", {"spec": {"replicas": 3}})
    state, result = await check(document, repair=True)
    assert (state.name, [key for key, step in result.steps.items() if step.status == "changed"]) == ("Repaired", ["up"])
    assert (len(kube.writes()), kube.get(SETS, "web")["spec"]["replicas"]) == (1, 2)

    kube.delete(SETS, "web")
    kube.wait_until_gone(SETS, "web")
    state, result = await check(document, repair=True)
    assert (state.name, result.steps["up"].status, kube.get(SETS, "web")) == ("Drifted", "skipped", None)


async def test_a_repair_restarts_and_deletes_nothing_whatever_the_file_allows(kube, pipeline):
    await applied(
        pipeline(web={"kubevirt_rs": WEB}, disk={"kubevirt_dv": DISK}, old={"kubevirt_dv": DISK | {"name": "old"}})
    )
    kube.forget_requests()
    other_source = {"cdi_source": {"http": {"url": "https://images.example/a.img"}}, "allow_data_loss": True}
    document = pipeline(
        web={"kubevirt_rs": WEB | {"memory": "128Mi", "allow_restart": True}},
        disk={"kubevirt_dv": DISK | other_source},
        old={"kubevirt_dv": {"name": "old", "state": "absent"}},
        new={"kubevirt_pvc": {"name": "new", "size": "1Gi"}},
    )

    state, result = await check(document, repair=True)

    assert state.name == "Drifted"
    assert [step.status for step in result.steps.values()] == ["skipped", "skipped", "skipped", "changed"]
    assert [(write.verb, write.resource) for write in kube.writes()] == [("create", "persistentvolumeclaims")]


async def test_state_restarted_is_not_replayed(kube, pipeline):
    await applied(pipeline(vm={"kubevirt_vm": {"name": "db", **GUEST}}))
    kube.forget_requests()
    state, _ = await check(pipeline(vm={"kubevirt_vm": {"name": "db", "state": "restarted"}}), repair=True)
    assert (state.name, kube.writes()) == ("InSync", [])


async def test_what_office_hours_stopped_is_no_drift(kube, pipeline):
    document = await applied(pipeline(web={"kubevirt_rs": WEB}))
    kube.patch(SETS, "web", {"metadata": {"annotations": {OFFICE_HOURS_MARK: "1"}}, "spec": {"replicas": 0}})
    state, result = await check(document, repair=True)
    assert (state.name, kube.get(SETS, "web")["spec"]["replicas"]) == ("InSync", 0)
    assert "office hours" in result.steps["web"].notes[0]


async def test_a_repair_leaves_what_office_hours_stop_between_the_check_and_its_turn(kube, pipeline):
    await applied(pipeline(web={"kubevirt_rs": WEB}))
    loaded = load_pipeline(pipeline(web={"kubevirt_rs": WEB | {"replicas": 2}}))
    async with Run(for_survey(loaded)) as run:
        drift = await survey(loaded, run)
    kube.patch(SETS, "web", {"metadata": {"annotations": {OFFICE_HOURS_MARK: "1"}}, "spec": {"replicas": 0}})

    async with Run(drift.repairs) as run:
        assert (await run.apply()).steps["web"].status == "unchanged"
    assert kube.get(SETS, "web")["spec"]["replicas"] == 0


async def test_what_matches_and_is_not_ready_is_told_with_the_reason(kube, pipeline):
    kube.tune(unschedulable="0/3 nodes have enough memory")
    document = await applied(pipeline(web={"kubevirt_rs": WEB | {"wait": False}}))
    eventually(lambda: "enough memory" in str(kube.list("virtualmachineinstances")))
    kube.forget_requests()

    state, result = await check(document, repair=True)

    assert (state.name, kube.writes()) == ("Drifted", [])
    assert "not ready: web" in state.message
    assert "0/3 nodes have enough memory" in result.steps["web"].notes[-1]


async def test_on_decort_steps_by_name_and_by_id_are_one_chain_and_a_lost_disk_is_attached_again(pipeline, monkeypatch):
    document = pipeline(
        data={"decort_disk": {"name": "data", "account_name": "demo", "size": 10}},
        db={"decort_kvmvm": NEW | {"name": "db", "data_disks": ["${{ steps.data.outputs.id }}"]}},
        web={"decort_kvmvm": NEW | {"state": "poweredoff"}},
        up={"decort_kvmvm": {"id": "${{ steps.web.outputs.id }}", "state": "poweredon"}},
    ) | {"defaults": {}}
    with Simulator("4.6", passing_seconds=0) as sim:
        for name, value in sim.env.items():
            monkeypatch.setenv(name, value)
        await applied(document)
        await applied(
            {
                "steps": {
                    "detach": {
                        "decort_kvmvm": NEW | {"name": "db", "data_disks": [], "keep_unlisted": False, "adopt": True}
                    }
                }
            }
        )

        state, result = await check(document, repair=True)

        assert (state.name, sim.state.compute("web").tech_status) == ("Repaired", "STARTED")
        assert [key for key, step in result.steps.items() if step.status == "changed"] == ["db"]
        assert result.steps["db"].outputs["data_disks"] == [result.steps["data"].outputs["id"]]
