"""What needs no cluster: the options of `kubevirt_vm`, and its planner and readiness on hand-written objects."""

from functools import partial

import pytest
from support.standins import data_volume, machine

from vmflow.core.gate import Authority
from vmflow.errors import InvalidInput
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.kinds.vm.plan import plan_vm, plan_vm_removal
from vmflow.kube.kinds.vm.resource import VirtualMachine
from vmflow.kube.kinds.vm.status import SeenVm, vm_verdict
from vmflow.specs import KubevirtDvSpec, KubevirtVmSpec

READY = {"type": "Ready", "status": "True"}
AGENT = {"type": "AgentConnected", "status": "True"}
QUEUED_START = {"stateChangeRequests": [{"action": "Start"}]}


def spec(**options):
    return KubevirtVmSpec.parse({"name": "db", "namespace": "vms", **options})


def vm(strategy="Always", fields=None, **status):
    live = machine(strategy, **(fields or {}))
    live["metadata"] |= {"namespace": "vms", "uid": "vm-1", "generation": 2}
    return {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine", **live, "status": status}


def vmi(phase="Running", *conditions, **status):
    return {
        "metadata": {"name": "db", "uid": "guest-1"},
        "status": {"phase": phase, "conditions": conditions, **status},
    }


def planned(seen, planner=plan_vm, **options):
    return planner(spec(**options), VirtualMachine.build(spec(**options), seen.vm)[0], seen)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"name": None, "generate_name": "db-"}, "another VM on every run"),
        ({"running": True, "run_strategy": "Always"}, "running: a run strategy is given too"),
        ({"run_strategy": "halted", "state": "started"}, "state: a halted VM cannot be started"),
        ({"state": "restarted", "grace_period_seconds": 30}, "grace_period_seconds"),
        ({"spec": {"template": {}}}, "this is the template's spec"),
        ({"data_volume_templates": [{"spec": {}}]}, "needs a metadata.name"),
        ({"data_volume_templates": [data_volume("a"), data_volume("a")]}, "two are named a"),
        ({"resource_definition": {"spec": {"dataVolumeTemplates": ["root"]}}}, "expected a list of mappings"),
        ({"wait_for": "login"}, "wait_for: expected 'running', 'agent', 'address', 'ssh', "),
    ],
)
def test_bad_options_are_refused_with_the_reason(options, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        spec(**options)


@pytest.mark.parametrize("url", ["https://me:secret@proxy.example", "ftp://proxy.example", "https://"])
def test_an_upload_proxys_url_is_only_an_address(url):
    with pytest.raises(InvalidInput, match="proxy_url: expected"):
        KubevirtDvSpec.parse({"name": "a", "namespace": "b", "cdi_source": {"upload": {"path": "x", "proxy_url": url}}})


@pytest.mark.parametrize(
    ("seen", "goal", "state", "reason"),
    [
        (
            SeenVm(vm(ready=True, observedGeneration=1, desiredGeneration=2), vmi("Running", READY)),
            "running",
            "ready",
            "",
        ),
        (SeenVm(vm(ready=True, desiredGeneration=1), vmi("Running", READY)), "running", "waiting", "yet to confirm"),
        (SeenVm(vm(ready=True), vmi("Running", READY), restarted_from="guest-1"), "running", "waiting", "last guest"),
        (SeenVm(vm(ready=True)), "running", "waiting", ""),
        (SeenVm(vm(printableStatus="Running"), vmi()), "running", "waiting", "not ready"),
        (SeenVm(vm(), vmi("Running", {"type": "Paused", "status": "True"})), "running", "fault", "paused"),
        (SeenVm(vm(startFailure={"consecutiveFailCount": 2}), vmi("Scheduling")), "running", "fault", "CrashLoop"),
        (SeenVm(vm("Once"), vmi("Failed")), "running", "failed", "not tried again"),
        (SeenVm(vm("Manual"), vmi("Succeeded")), "running", "fault", "has shut down"),
        (SeenVm(vm("Halted")), "running", "failed", "somebody stopped it"),
        (SeenVm(vm("Halted", created=True)), "stopped", "waiting", ""),
        (SeenVm(vm("Halted", printableStatus="Stopped"), vmi("Succeeded")), "stopped", "waiting", ""),
        (SeenVm(vm("Manual", created=True), vmi("Succeeded")), "stopped", "ready", ""),
        (SeenVm(vm("Manual", **QUEUED_START)), "stopped", "waiting", ""),
        (SeenVm(vm()), "stopped", "failed", "somebody started it"),
        (SeenVm(), "running", "failed", "somebody deleted it"),
    ],
)
def test_readiness(seen, goal, state, reason):
    verdict = vm_verdict(seen, goal)
    assert verdict.state == state and reason in verdict.reason


def test_an_address_counts_only_on_the_interface_that_was_asked_for():
    interfaces = [{"name": "default", "ipAddress": "10.0.0.5"}, {"name": "lan", "ipAddress": "169.254.1.1"}]
    interfaces = [each | {"infoSource": "domain, guest-agent"} for each in interfaces]
    seen = SeenVm(vm(ready=True), vmi("Running", READY, AGENT, interfaces=interfaces))
    states = [vm_verdict(seen, "running", "address", name).state for name in (None, "default", "lan", "wan")]
    assert states == ["ready", "ready", "waiting", "fault"]


@pytest.mark.parametrize(
    "seen",
    [
        SeenVm(vm("Manual", **QUEUED_START)),
        SeenVm(vm("RerunOnFailure", printableStatus="Provisioning")),
        SeenVm(vm("RerunOnFailure", runStrategy="RerunOnFailure"), vmi("Failed")),
    ],
)
def test_a_vm_that_is_about_to_start_is_halted_and_its_strategy_noted(seen):
    target = planned(seen, state="stopped").desired
    assert target["spec"]["runStrategy"] == "Halted"
    assert target["metadata"]["annotations"] == {"vmflow.io/run-strategy": seen.strategy}


def test_a_restart_that_an_interrupted_run_began_is_only_waited_for():
    queue = [{"action": "Stop", "uid": "guest-1"}, {"action": "Start"}]
    seen = SeenVm(vm(ready=True, stateChangeRequests=queue), vmi("Running", READY))
    assert planned(seen, state="restarted").stages == ["wait_for_vm"]


def test_choosing_the_other_power_field_drops_the_first():
    fields = planned(SeenVm(vm()), running=False).desired["spec"]
    assert fields["running"] is False and "runStrategy" not in fields


def test_another_instance_type_is_unpinned_and_needs_a_restart():
    live = vm(fields={"instancetype": {"name": "small", "revisionName": "small-1"}}, ready=True)
    del live["spec"]["template"]["spec"]["domain"]["resources"]
    seen = SeenVm(live, vmi("Running", READY))
    assert planned(seen, instancetype="small").action == "none"
    plan = planned(seen, instancetype="large")
    assert plan.desired["spec"]["instancetype"] == {"name": "large"} and plan.needs_restart


def test_a_hidden_field_is_written_and_not_shown():
    path = "annotations[example.org/key]"
    hidden = [f"metadata.{path}", f"spec.template.metadata.{path}"]
    plan = planned(SeenVm(vm("Halted")), annotations={"example.org/key": "marker"}, hidden_fields=hidden)
    assert plan.action == "update" and "marker" in str(plan.desired) and "marker" not in str(plan.changes)


def test_a_disk_that_another_vm_owns_is_not_deleted_for_being_named_in_a_template():
    theirs = data_volume("root")
    theirs["metadata"]["ownerReferences"] = [{"uid": "another-vm", "controller": True}]
    seen = SeenVm(vm(fields={"dataVolumeTemplates": [data_volume("root")]}), disks={"root": SeenDisk(volume=theirs)})
    plan = planned(seen, partial(plan_vm_removal, authority=Authority()), state="absent", allow_data_loss=True)
    assert (plan.action, plan.disk_deletions, plan.loses_data) == ("delete", [], False)


def test_disks_and_interfaces_as_a_form_sends_them():
    volume = {"dataVolume": {}, "containerDisk": {"image": "a"}}
    interfaces = [
        {"name": "a", "network": {"pod": "yes", "multus": {}}, "masquerade": "yes"},
        {"name": "b", "network": {"pod": "no", "multus": {"networkName": "b"}}, "masquerade": "no"},
    ]
    options = {"disks": [{"name": "root", "volume": volume}], "interfaces": interfaces}
    spec = KubevirtVmSpec.parse({"name": "db", "namespace": "vms", **options})
    assert spec.disks == [{"name": "root", "volume": {"containerDisk": {"image": "a"}}}]
    assert spec.interfaces == [
        {"name": "a", "network": {"pod": {}}, "masquerade": {}},
        {"name": "b", "network": {"multus": {"networkName": "b"}}},
    ]
