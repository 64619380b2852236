"""What each state of a workload means for a step that waits for its replicas."""

import pytest
from support.states import counted_set, going, live, member

from vmflow.kube.kinds.workload.status import Fleet, fleet_verdict
from vmflow.kube.objects import DEPLOYMENTS, JOBS, VM_POOLS, VMI_SETS

ONE, TWO = member("web1"), member("web2")
POD = {"metadata": {"name": "pod"}, "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


def stuck(kind, reason, message=""):
    return Fleet(
        counted_set(1), [member(condition={"type": kind, "status": "False", "reason": reason, "message": message})]
    )


def deployment(generation=2, **status):
    counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas", "updatedReplicas"), 1)
    manifest = {"metadata": {"name": "web", "generation": generation}, "spec": {"replicas": 1}}
    return live(DEPLOYMENTS, manifest, **counts | status, observedGeneration=2)


def job(**status):
    return live(JOBS, {"metadata": {"name": "web"}, "spec": {"parallelism": 1}}, **status)


@pytest.mark.parametrize(
    ("fleet", "wanted", "state", "reason"),
    [
        (Fleet(counted_set(2), [ONE, TWO]), 2, "ready", ""),
        (Fleet(counted_set(0)), 0, "ready", ""),
        (Fleet(counted_set(2), [ONE]), 2, "waiting", "1 of 2 ready"),
        (Fleet(counted_set(2, counted=1), [ONE, TWO]), 2, "waiting", "2 of 2 ready"),
        (Fleet(counted_set(1), [ONE, going(TWO)]), 1, "waiting", "1 of 1 ready, 1 still to go"),
        (Fleet(counted_set(0), [going(ONE), going(TWO)]), 0, "waiting", "2 still to go"),
        (Fleet(live(VMI_SETS, counted_set(0))), 0, "waiting", "controller has not looked at it yet"),
        (Fleet(counted_set(4)), 1, "failed", "somebody scaled it to 4"),
        (Fleet(None), 1, "failed", "somebody deleted it"),
        (Fleet(going(counted_set(1)), [ONE]), 1, "failed", "somebody deleted it"),
        (Fleet(counted_set(1, counted=0, paused=True)), 1, "failed", "it is paused"),
        (
            stuck("PodScheduled", "Unschedulable", "no node has the KVM device"),
            1,
            "fault",
            "no node has the KVM device",
        ),
        (stuck("Synchronized", "ImagePullBackOff"), 1, "fault", "ImagePull"),
        (stuck("Synchronized", "FailedPvcNotFound"), 1, "fault", "PvcNotFound"),
        (stuck("Synchronized", "Other", "no disk.img"), 1, "fault", "0 of 1 ready: web1: Other: no disk.img"),
        (Fleet(deployment(), [POD]), 1, "ready", ""),
        (Fleet(deployment(generation=3), [POD]), 1, "waiting", "1 of 1 ready"),
        (Fleet(deployment(updatedReplicas=0), [POD]), 1, "waiting", "1 of 1 ready"),
        (Fleet(deployment(), [POD, going(POD)]), 1, "waiting", "1 still to go"),
        (Fleet(deployment(), [POD, POD | {"status": {"phase": "Failed"}}]), 1, "ready", ""),
        (Fleet(job(active=1), [POD]), 1, "ready", ""),
        (Fleet(job(active=1), [POD, going(POD)]), 1, "waiting", "2 pods left"),
        (Fleet(job(conditions=[{"type": "Failed", "status": "True"}])), 1, "failed", "the Job has failed"),
    ],
)
def test_readiness(fleet, wanted, state, reason):
    verdict = fleet_verdict(fleet, wanted)
    assert (verdict.state, reason in verdict.reason) == (state, True), verdict


def test_a_pool_that_removes_no_running_vm_says_so():
    pool = live(VM_POOLS, {"metadata": {"name": "web"}, "spec": {"replicas": 0, "scaleInStrategy": {"unmanaged": {}}}})
    verdict = fleet_verdict(Fleet(pool, [ONE]), 0)
    assert (verdict.state, "scaleInStrategy" in verdict.reason) == ("fault", True)
