"""What readiness makes of objects from a real node, on which guests booted."""

import pytest
from support.recordings import recorded

from vmflow.kube.causes.choosing import Related, best_cause
from vmflow.kube.causes.statuses import start_fault
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict
from vmflow.kube.kinds.guest.status import level_verdict
from vmflow.kube.kinds.k8s.status import object_verdict
from vmflow.kube.kinds.snapshot.status import consistency_of
from vmflow.kube.kinds.vm.restore_plan import restore_verdict
from vmflow.kube.kinds.vm.status import SeenVm, vm_verdict


def seen(case, name):
    return recorded(f"node/{case}")[name]


def told(verdict):
    return "pending" if verdict.remedy else verdict.state


@pytest.mark.parametrize(
    ("case", "name", "state", "words"),
    [
        ("vmi-running-before-boot", "cd", "pending", "only that of its pod"),
        ("vmi-agent-no-network", "tpl", "waiting", "the guest agent reports no address"),
        ("vmi-agent-reported", "db", "ready", ""),
        ("vmi-readiness-probe", "webwwgn2", "ready", ""),
    ],
)
def test_an_address_counts_only_with_a_sign_from_the_guest(case, name, state, words):
    verdict = level_verdict(seen(case, name)["vmi"], "address", None)
    assert (told(verdict), words in verdict.reason) == (state, True)


@pytest.mark.parametrize(
    ("case", "name", "state", "words"),
    [
        ("vm-cannot-start", "huge", "fault", "Insufficient memory"),
        ("vm-cannot-start", "noclaim", "fault", "does not exist"),
        ("vm-cannot-start", "nonet", "fault", "Synchronizing with the Domain failed"),
        ("vm-cannot-start", "notype", "fault", "FailedFindInstancetype"),
        ("vm-paused", "cd", "fault", "its guest is paused"),
        ("node-reboot-guests", "db", "waiting", ""),
        ("vmi-hotplugged", "db", "ready", ""),
    ],
)
def test_how_a_vm_stands(case, name, state, words):
    verdict = vm_verdict(SeenVm(**seen(case, name)), "running")
    assert (verdict.state, words in verdict.reason) == (state, True), verdict


@pytest.mark.parametrize(
    ("case", "name", "is_required"),
    [
        ("vm-cpu-model-restartrequired", "model", False),
        ("vm-cpu-model-restartrequired", "feat", False),
        ("vm-cpu-model-restartrequired", "both", False),
        ("node-reboot-guests", "db", True),
    ],
)
def test_a_restart_is_owed_only_for_an_edit(case, name, is_required):
    assert SeenVm(**seen(case, name)).restart_is_required is is_required


@pytest.mark.parametrize(
    ("case", "name", "is_mounted", "state", "words"),
    [
        ("dv-failures", "good", False, "ready", ""),
        ("dv-failures", "badsum", False, "failed", "checksum"),
        ("dv-failures", "small", False, "failed", "raise size"),
        ("dv-failures", "nf", False, "fault", "404"),
        ("dv-failures", "noclass", False, "fault", "ErrClaimNotValid"),
        ("dv-failures", "smaller", False, "fault", "Error"),
        ("dv-failures", "wffc", False, "ready", "deferred"),
        ("dv-scratch-restart", "db-root", False, "waiting", "ImportScheduled"),
        ("bare-clone-crash", "bareclone", False, "fault", "Error getting env var OWNER_UID"),
        ("pvc-grow-mounted", "db-root", True, "waiting", "its node is growing the filesystem"),
        ("pvc-grow-mounted", "db-root", False, "pending", "its filesystem has not"),
        ("restore-in-place", "db-root", False, "ready", ""),
    ],
)
def test_how_a_disk_stands(case, name, is_mounted, state, words):
    disk = SeenDisk(seen(case, name).get("pvc"), seen(case, name).get("dv"), is_mounted=is_mounted)
    verdict = disk_verdict(disk, Attempts().after(disk))
    assert (told(verdict), words in verdict.reason) == (state, True), verdict


def test_a_snapshot_and_its_restore():
    snapshot = seen("snapshot-online2", "db-s1")["snap"]
    failed_freeze = overlaid(snapshot, {"status": {"indications": ["GuestAgent", "Online", "QuiesceFailed"]}})
    assert (consistency_of(snapshot), consistency_of(failed_freeze)) == ("quiesced", "crash")
    assert restore_verdict(seen("restore-in-place", "db-4ec3ae-08c6b1c5")["restore"]).ready


def test_a_race_that_cdi_lost_once_is_no_cause():
    events = seen("events-prime-already-exists", "events")
    (about,) = [each["involvedObject"] for each in events if each["reason"] == "ErrCreatingPVCPrime"]
    claim = {"kind": about["kind"], "metadata": about}
    assert best_cause(Related([claim]), [claim], events) is None


def test_a_busy_node_is_no_fault():
    vmi = seen("vm-cannot-start", "nonet")["vmi"]
    assert start_fault(vmi)
    for each in vmi["status"]["conditions"]:
        each["message"] = "unknown error encountered sending command SyncVMI: rpc error: code = DeadlineExceeded"
    assert start_fault(vmi) is None


def test_a_guest_that_ran_once_and_was_refused_says_why():
    machine = seen("vm-cannot-start", "huge")
    machine["vm"]["spec"]["runStrategy"] = "Once"
    machine["vmi"]["status"] |= {"phase": "Failed", "reason": "UnexpectedAdmissionError"}
    assert "UnexpectedAdmissionError" in vm_verdict(SeenVm(**machine), "running").reason


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ({"readyToUse": False}, "waiting"),
        ({"readyToUse": False, "error": {"message": "the pool is full"}}, "fault"),
        ({"readyToUse": True}, "ready"),
        ({"phase": "Failed"}, "failed"),
        ({"conditions": [{"type": "Failure", "status": "True"}]}, "fault"),
    ],
)
def test_an_object_with_no_rule_is_taken_at_its_word(status, state):
    assert object_verdict(seen("snapshot-online", "it")["vs"] | {"metadata": {}, "status": status}).state == state
