"""A flow's tasks and a direct run take the same stages, in the same order."""

import inspect
import re

import pytest
from prefect.flows import load_flow_from_entrypoint
from prefect.utilities.callables import parameter_schema
from support.checkout import ROOT
from support.disks import disk
from support.runs import apply_step, container_disk, web_set
from support.waiting import eventually

from vmflow import flows, kinds, sync
from vmflow.cli import main


@pytest.mark.parametrize("name", kinds.KINDS)
def test_the_body_of_a_kinds_flow_calls_the_stages_that_a_direct_run_takes(name):
    called = re.findall(r"await tasks\.(\w+)\(", inspect.getsource(getattr(flows, name).fn))
    assert called == ["build", *kinds.kind_named(name).stages]


def test_the_flows_of_all_kinds_take_the_same_parameters():
    after_spec = [list(inspect.signature(getattr(flows, name).fn).parameters.values())[1:] for name in kinds.KINDS]
    assert all(each == after_spec[0] for each in after_spec)


@pytest.mark.parametrize(
    ("kind", "options", "task_runs"),
    [
        ("kubevirt_pvc", {"size": "1Gi"}, ["apply", "wait for bound"]),
        (
            "kubevirt_dv",
            {"size": "1Gi", "cdi_source": {"blank": True}},
            ["apply", "wait for bound", "wait for import"],
        ),
        ("kubevirt_rs", web_set(None, wait_for="address"), ["apply", "wait for replicas"]),
        ("kubevirt_vm", {"memory": "64Mi", "disks": container_disk("cirros")}, ["apply", "wait for vm"]),
    ],
)
async def test_task_runs_and_a_direct_run_write_and_report_the_same(new_kube, api, kind, options, task_runs):
    with_tasks, direct = new_kube(), new_kube()
    state = await getattr(flows, kind)({**options, "name": "web", "namespace": with_tasks.namespace}, return_state=True)
    steps = [
        (await state.aresult()).steps[kind],
        await apply_step(kind, {**options, "name": "web", "namespace": direct.namespace}),
    ]

    first, second = (step.model_dump(exclude={"outputs", "seconds", "target"}) for step in steps)
    assert first == second
    first, second = ([(each.verb, each.resource) for each in kube.writes()] for kube in (with_tasks, direct))
    assert first == second != []

    def names():
        of_the_run = {"id": {"any_": [str(state.state_details.flow_run_id)]}}
        found = api.call("POST", "/task_runs/filter", flow_runs=of_the_run, sort="EXPECTED_START_TIME_ASC")
        return [each["name"].partition(":")[0] for each in found if not each["name"].endswith("(nothing to do)")]

    eventually(lambda: names() == ["build", *task_runs], names)


@pytest.mark.parametrize("name", flows.__all__)
def test_a_flow_has_its_form_by_whichever_entrypoint_it_is_loaded(name):
    entrypoints = [f"{ROOT}/flows/{name}.py:{name}", f"vmflow.flows.{name}", f"vmflow.flows.{name}.{name}"]
    schemas = [parameter_schema(load_flow_from_entrypoint(each, use_placeholder_flow=False)) for each in entrypoints]
    assert schemas == [parameter_schema(getattr(flows, name))] * 3
    assert parameter_schema(getattr(sync, name).with_options(retries=1)) == schemas[0]
    assert schemas[0] != parameter_schema(getattr(flows, name).fn)


def test_no_kind_has_a_chain_of_bases():
    for kind in map(kinds.kind_named, kinds.KINDS):
        bases = [each.__name__ for each in kind.__mro__[1:] if each.__module__.startswith("vmflow")]
        # The two kinds of disk are one class under two names.
        assert len([name for name in bases if name != "Disk"]) == 2, bases


def test_a_command_runs_the_real_flow_and_keeps_its_variables_out(kube, api, write_pipeline, monkeypatch):
    runs = []
    monkeypatch.setattr(flows.run_pipeline, "on_completion_hooks", [lambda flow, run, state: runs.append(run.id)])
    path = write_pipeline(
        {"vars": {"n": "a"}, "steps": {"it": {"kubevirt_pvc": disk(kube.namespace, name="${{ vars.n }}")}}}
    )
    assert main(["apply", str(path), "--var", "n=private", "--allow-restart"]) == 0
    stored = api.run(*runs)["parameters"]
    assert (stored["pipeline"], stored["vars"], stored["allow_restart"]) == (str(path), {"n": "(hidden)"}, True)
    assert kube.names("persistentvolumeclaims") == ["private"]
