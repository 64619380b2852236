"""`kubevirt_vm` against the sandbox: creating, waiting, changing and power."""

import pytest
from support.clock import gives_up, times_out
from support.standins import VMIS, VMS
from support.vms import Steps

from vmflow.engine.run import Run
from vmflow.operations.inventory import inventory
from vmflow.pipeline.load import load_pipeline
from vmflow.sandbox.faults import Reply, Reset

HELD = "vmflow.io/run-strategy"


@pytest.fixture
def vm(kube):
    kube.tune(vmi_start_seconds=0, vmi_termination_seconds=0)
    return Steps("kubevirt_vm", kube, "db")


def guest_uid(kube):
    return kube.get(VMIS, "db")["metadata"]["uid"]


def policy(kube):
    return {key: value for key, value in kube.get(VMS, "db")["spec"].items() if key in ("running", "runStrategy")}


async def test_a_vm_is_created_running_and_a_second_run_writes_nothing(vm, kube):
    options = {
        "memory": "1024Mi",
        "labels": {"app": "db"},
        "annotations": {"team": "shop"},
        "preference": "fedora",
        "spec": {"terminationGracePeriodSeconds": 5},
        "disks": [{"name": "root", "volume": {"containerDisk": {"image": "example/db:1"}}}],
        "cloud_init_nocloud": {"userData": "#cloud-config\n" + "# marker\n" * 400},
    }
    step = await vm(**options)

    live = kube.get(VMS, "db")
    assert (step.action, step.outputs["phase"], live["status"]["ready"]) == ("create", "Running", True)
    for metadata in (live["metadata"], live["spec"]["template"]["metadata"]):
        assert (metadata["labels"]["app"], metadata["annotations"]["team"]) == ("db", "shop")
    assert live["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] == 5
    assert "marker" not in step.model_dump_json()
    await vm.writes_nothing(**options | {"memory": "1Gi"})
    await vm.writes_nothing()


async def test_a_link_local_address_does_not_end_the_wait_and_a_usable_one_reaches_the_inventory(vm, kube):
    kube.tune(address_seconds=None, link_local_seconds=0, agent_seconds=0)
    task = await vm.begin(
        "no usable address on default; the guest agent is connected", memory="64Mi", interface="default"
    )
    kube.tune(address_seconds=0)
    step = await task

    address = kube.get(VMIS, "db")["status"]["interfaces"][0]["ipAddress"]
    assert step.outputs["instances"] == {"db": [address]} and not address.startswith("fe80")
    async with vm.run({}) as run:
        hosts = inventory(run.pipeline, await run.plan())["all"]["children"]["kubevirt_vm"]["hosts"]
    assert hosts == {"db": {"ansible_host": address}}


async def test_a_rerun_waits_too_and_its_timeout_says_that_the_agent_never_connected(vm, kube):
    kube.tune(agent_seconds=None, address_seconds=None)
    await vm(memory="64Mi")
    await times_out("the guest agent has not connected", vm.attempt(wait_for="address"))


async def test_a_guest_that_cannot_start_fails_early_with_the_cause(vm, kube):
    kube.tune(guest_crashes=True)
    assert "/db" in await gives_up("fail", vm.attempt(memory="64Mi"))


@pytest.mark.parametrize(
    ("given", "while_stopped"),
    [
        pytest.param({"running": True}, {"running": False}, marks=pytest.mark.slow),
        ({"runStrategy": "Once"}, {"runStrategy": "Halted"}),
        ({"runStrategy": "RerunOnFailure"}, {"runStrategy": "RerunOnFailure"}),
    ],
)
async def test_stopping_starting_and_restarting_keep_the_policy(vm, kube, given, while_stopped):
    assert (await vm(memory="64Mi", state="stopped", **given)).outputs["instances"] == {}
    await vm.writes_nothing(memory="64Mi", state="stopped", **given)
    assert (policy(kube), kube.get(VMIS, "db")) == (
        while_stopped if "running" in given else {"runStrategy": "Halted"},
        None,
    )
    await vm(state="started")

    assert (await vm(state="stopped")).status == "changed"
    assert (policy(kube), kube.get(VMIS, "db")) == (while_stopped, None)
    await vm.writes_nothing(state="stopped", **given)

    assert (await vm(state="started")).status == "changed"
    await vm.writes_nothing(state="started")
    before = guest_uid(kube)
    assert (await vm(state="restarted")).status == "changed"
    assert guest_uid(kube) != before
    assert policy(kube) == given and HELD not in kube.get(VMS, "db")["metadata"].get("annotations", {})


async def test_stopped_means_that_the_guest_is_gone_and_a_start_waits_for_that(vm, kube):
    await vm(memory="64Mi", run_strategy="Manual", state="started")
    before = guest_uid(kube)
    kube.tune(hold_termination=True)
    stop = await vm.begin("its guest is shutting down", state="stopped")
    stop.cancel()
    start = await vm.begin("still shutting down", state="started")
    kube.tune(hold_termination=False)
    await start
    assert guest_uid(kube) != before


async def test_power_needs_no_right_to_edit_the_vm(vm, kube):
    await vm(memory="64Mi")
    rules = [
        {"apiGroups": ["kubevirt.io"], "resources": [VMS, VMIS], "verbs": ["get", "list", "watch"]},
        {"apiGroups": ["subresources.kubevirt.io"], "resources": [f"{VMS}/start", f"{VMS}/stop"], "verbs": ["update"]},
    ]
    vm.connection = {"kubeconfig": str(kube.service_account_kubeconfig(rules))}
    await vm(state="stopped", grace_period_seconds=1)
    await vm(state="started")
    assert "denied" in await vm.error(state="restarted")


async def test_a_stale_ready_status_does_not_end_a_restart(vm, kube):
    await vm(memory="64Mi")
    before = guest_uid(kube)
    kube.tune(hold_controller=True)
    task = await vm.begin("still shutting down", state="restarted")
    assert kube.get(VMS, "db")["status"]["ready"] and guest_uid(kube) == before
    kube.tune(hold_controller=False)
    await task
    assert guest_uid(kube) != before


@pytest.mark.parametrize(("fault", "calls"), [(Reset(forward=True), 1), (Reply.kubernetes(503), 2)])
@pytest.mark.main_scenario
async def test_a_restart_happens_once_whether_its_reply_or_the_request_is_lost(vm, kube, proxy, fault, calls):
    await vm(memory="64Mi")
    before = guest_uid(kube)
    vm.connection = {"kubeconfig": str(proxy.kubeconfig)}
    proxy.inject(fault, "PUT", "/restart$")
    step = await vm(state="restarted")
    assert step.status == "changed" and guest_uid(kube) != before
    assert sum(request.method == "PUT" for request in proxy.requests) == calls
    assert [write.subresource for write in kube.writes()].count("restart") == 1


async def test_a_change_that_needs_a_restart_stays_pending_until_there_is_consent(vm, kube):
    await vm(memory="64Mi")
    before = guest_uid(kube)
    assert (await vm.plan(memory="128Mi")).needs_restart

    for step in (await vm(memory="128Mi"), await vm.writes_nothing(memory="128Mi")):
        assert step.needs_restart and "allow_restart" in step.pending[0].remedy
    assert guest_uid(kube) == before

    for memory in ("128Mi", "256Mi"):
        step = await vm(memory=memory, allow_restart=True)
        assert (step.status, step.notes) == ("changed", [])
        assert kube.get(VMIS, "db")["spec"]["domain"]["resources"]["requests"]["memory"] == memory
    assert not (await vm.writes_nothing(memory="256Mi", allow_restart=True)).needs_restart


async def test_consent_restarts_nothing_for_a_live_change_or_one_that_is_taken_back(vm, kube):
    await vm(memory="64Mi", spec={"domain": {"cpu": {"sockets": 1}}})
    before = guest_uid(kube)
    live_change = {"spec": {"domain": {"cpu": {"sockets": 2}}}, "allow_restart": True}
    assert not (await vm.plan(**live_change)).needs_restart
    await vm(**live_change)
    await vm(memory="128Mi")
    step = await vm(memory="64Mi", allow_restart=True)
    assert (guest_uid(kube), step.needs_restart) == (before, False)


async def test_a_guest_that_ran_once_is_not_run_again_unasked(vm, kube):
    await vm(memory="64Mi", run_strategy="Once")
    kube.patch(VMIS, "db", {"status": {"phase": "Succeeded"}})
    assert "has finished" in (await vm.writes_nothing(state="started")).notes[0]
    before = guest_uid(kube)
    await vm(state="restarted")
    assert guest_uid(kube) != before


async def test_power_for_a_missing_vm_is_refused_and_destroy_leaves_a_power_step_alone(vm, kube):
    assert "does not exist" in await vm.error(state="started")
    assert kube.writes() == []
    await vm(memory="64Mi", run_strategy="Halted")
    async with vm.run({"state": "stopped"}, destroy=True) as run:
        assert not (await run.apply()).changed
    assert kube.get(VMS, "db")


async def test_deletion_honours_preconditions_and_ends_when_the_guest_is_gone(vm, kube):
    uid = (await vm(memory="64Mi")).outputs["uid"]
    assert "preconditions" in await vm.error(state="absent", delete_options={"preconditions": {"uid": "another"}})
    await vm(state="absent", delete_options={"propagationPolicy": "Background", "preconditions": {"uid": uid}})
    assert (kube.get(VMS, "db"), kube.get(VMIS, "db")) == (None, None)
    await vm.writes_nothing(state="absent")


async def test_the_tasks_of_kubevirt_core_run_as_they_are(kube):
    playbook = f"""
- hosts: localhost
  tasks:
    - name: Create
      kubevirt.core.kubevirt_vm:
        api_version: kubevirt.io/v1
        name: db
        namespace: {kube.namespace}
        labels: {{app: test}}
        running: yes
        instancetype: {{name: u1.medium}}
        preference: {{name: fedora}}
        wait: yes
        wait_sleep: 1
        hidden_fields: ["metadata.labels[app]"]
        spec:
          domain:
            devices:
              interfaces: [{{name: default, masquerade: {{}}}}]
          networks: [{{name: default, pod: {{}}}}]
          volumes: [{{name: root, containerDisk: {{image: "example/fedora:1"}}}}]
    - name: Stop
      kubevirt.core.kubevirt_vm: {{name: db, namespace: {kube.namespace}, state: stopped, wait: true}}
"""
    async with Run(load_pipeline(playbook)) as run:
        result = await run.apply()
    assert [step.status for step in result.steps.values()] == ["changed", "changed"]
    assert result.steps["create"].outputs["object"]["metadata"]["labels"] == {}
    assert (policy(kube), kube.get(VMIS, "db")) == ({"running": False}, None)


@pytest.mark.main_scenario
async def test_the_flow_creates_starts_restarts_stops_and_deletes(kube):
    from vmflow.flows import kubevirt_vm

    named = {"name": "db", "namespace": kube.namespace}
    kube.tune(vmi_start_seconds=0, vmi_termination_seconds=0)
    for options, phase in [
        ({"memory": "64Mi", "run_strategy": "Manual", "state": "started", "wait_for": "agent"}, "Running"),
        ({"memory": "128Mi"}, "Running"),
        ({"state": "stopped"}, "Stopped"),
        ({"state": "absent"}, None),
    ]:
        step = (await kubevirt_vm({**named, **options}, allow_restart=True)).steps["kubevirt_vm"]
        assert (step.status, step.outputs.get("phase")) == ("changed", phase)
    assert [write.subresource for write in kube.writes() if write.subresource] == ["start", "restart", "stop"]


async def test_a_guest_that_mounts_what_does_not_exist_fails_with_its_name_unless_that_is_optional(vm, kube):
    kube.tune(hold_start=True)
    disks = [
        {"name": "extra", "volume": {"secret": {"secretName": "extra", "optional": True}}},
        {"name": "settings", "volume": {"configMap": {"name": "settings"}}},
    ]
    cause = "the ConfigMap settings, which the guest db mounts, does not exist"
    await gives_up(cause, vm.attempt(memory="64Mi", state="started", disks=disks))
