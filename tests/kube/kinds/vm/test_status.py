"""What each state of a VM means for a step that waits for it."""

import pytest
from support.states import AGENT, READY, vm, vmi

from vmflow.kube.kinds.vm.status import SeenVm, vm_verdict

QUEUED_START = {"stateChangeRequests": [{"action": "Start"}]}
UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no node has kvm"}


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
        (SeenVm(vm(), vmi("Scheduling", UNSCHEDULABLE)), "running", "fault", "no node has kvm"),
        (SeenVm(vm(printableStatus="ErrorPvcNotFound")), "running", "fault", "PvcNotFound"),
        (SeenVm(vm("Once"), vmi("Succeeded")), "running", "ready", "has finished"),
        (SeenVm(vm("Manual")), "as it is", "ready", "only when it is asked to"),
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


@pytest.mark.parametrize(("strategy", "goal"), [("Halted", "stopped"), ("Manual", "as it is")])
def test_a_vm_that_is_not_meant_to_run_is_not_waited_for_to_get_an_address(strategy, goal):
    assert vm_verdict(SeenVm(vm(strategy)), goal, "address").ready
