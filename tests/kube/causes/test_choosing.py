"""Which of the warnings and reasons about an object is the cause."""

import pytest

from vmflow.kube.causes.choosing import NEVER, REPEATEDLY, TWICE, Related, best_cause
from vmflow.kube.causes.statuses import start_fault
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict


def thing(kind, uid, **status):
    return {"kind": kind, "metadata": {"name": uid, "uid": uid}, "status": status}


def event(about, reason, second, count=1, kind="Warning"):
    time = f"2026-01-01T00:00:{second:02}Z"
    return {"involvedObject": {"uid": about}, "type": kind, "reason": reason, "count": count, "lastTimestamp": time}


GUEST, POD = thing("VirtualMachineInstance", "guest"), thing("Pod", "pod", phase="Pending")
UNBOUND = thing("PersistentVolumeClaim", "claim", phase="Pending")
SCHEDULED = {"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-01-01T00:00:05Z"}


@pytest.mark.parametrize(
    ("serving", "events", "needed", "expected"),
    [
        ([], [event("guest", "New", 1)], TWICE, (False, "New")),
        ([], [event("guest", "New", 1, count=2)], TWICE, (True, "New")),
        ([], [event("guest", "New", 1, count=2)], REPEATEDLY, (False, "New")),
        ([], [event("guest", "New", 1, count=25)], NEVER, (False, "New")),
        ([], [event("guest", "New", 1, count=25), event("guest", "Started", 2, kind="Normal")], TWICE, None),
        (
            [],
            [event("guest", "New", 1, count=2), event("guest", "Provisioning", 2, kind="Normal")],
            TWICE,
            (True, "New"),
        ),
        (
            [POD],
            [event("guest", "General", 2, count=2), event("pod", "Specific", 1, count=2)],
            TWICE,
            (True, "Specific"),
        ),
        (
            [POD, UNBOUND],
            [event("claim", "Driver", 1, count=2), event("pod", "Waits", 2, count=2)],
            TWICE,
            (True, "Driver"),
        ),
        ([thing("Pod", "pod", conditions=[SCHEDULED])], [event("pod", "FailedScheduling", 4, count=9)], TWICE, None),
        ([thing("Pod", "pod", phase="Running")], [event("pod", "Unhealthy", 1, count=9)], TWICE, (False, "Unhealthy")),
        ([thing("Pod", "pod", phase="Succeeded")], [event("pod", "Old", 1)], TWICE, None),
    ],
)
def test_which_warning_counts(serving, events, needed, expected):
    cause = best_cause(Related([GUEST], needed), [GUEST, *serving], events)
    assert (cause and (cause.is_fault, cause.text)) == expected


def test_a_pod_s_own_trouble_is_a_cause_with_no_warning():
    pod = thing("Pod", "pod", containerStatuses=[{"state": {"waiting": {"reason": "ErrImagePull"}}}])
    cause = best_cause(Related([GUEST], TWICE), [GUEST, pod], [])
    assert (cause.is_fault, cause.about, cause.text) == (True, "Pod pod: ", "ErrImagePull")


@pytest.mark.parametrize("kind", ["Bound", "Ready", "Running"])
def test_a_reason_that_is_new_to_us_is_a_fault_in_any_condition_of_a_data_volume(kind):
    volume = {**thing("DataVolume", "a"), "spec": {"source": {"blank": {}}}}
    volume["status"]["conditions"] = [{"type": kind, "status": "False", "reason": "Unheard", "message": "of"}]
    verdict = disk_verdict(SeenDisk(volume=volume), Attempts())
    assert (verdict.state, verdict.reason) == ("fault", "Unheard: of")


@pytest.mark.parametrize(("reason", "cause"), [("Unheard", "Unheard"), ("ContainerCreating", None)])
def test_so_is_one_of_a_container(reason, cause):
    assert start_fault(thing("Pod", "a", containerStatuses=[{"state": {"waiting": {"reason": reason}}}])) == cause
