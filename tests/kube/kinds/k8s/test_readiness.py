"""Readiness of any object, as a catalogue."""

import pytest
from support.objects import manifest

from vmflow.kube.kinds.k8s.spec import WaitCondition
from vmflow.kube.kinds.k8s.status import object_verdict


def having(kind, version, spec=None, conditions=(), **status):
    entries = [dict(zip(("type", "status", "reason", "observedGeneration"), each, strict=False)) for each in conditions]
    return manifest(
        kind, "a", version, metadata={"generation": 2}, spec=spec or {}, status={"conditions": entries, **status}
    )


def app(kind, spec=None, conditions=(), **status):
    counts = dict.fromkeys(["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"], 2)
    return having(
        kind, "apps/v1", {"replicas": 2, **(spec or {})}, conditions, **{"observedGeneration": 2, **counts, **status}
    )


def custom(*conditions, **status):
    return having("Deployment", "example.com/v1", None, conditions, **status)


ROLLED = [("Available", "True"), ("Progressing", "True", "NewReplicaSetAvailable")]
CRASHING = [{"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]
DAEMONS = dict.fromkeys(["desiredNumberScheduled", "currentNumberScheduled", "numberReady", "numberAvailable"], 2)
CATALOGUE = [
    (app("Deployment", conditions=ROLLED), "ready", ""),
    (app("Deployment", conditions=ROLLED, observedGeneration=1), "waiting", "has not seen the change"),
    (app("Deployment", conditions=ROLLED, updatedReplicas=1), "waiting", "1 of 2 updated"),
    (app("Deployment", conditions=ROLLED, replicas=3), "waiting", "still shutting down"),
    (app("Deployment", conditions=[("Progressing", "False", "ProgressDeadlineExceeded")]), "failed", "Deadline"),
    (app("Deployment", conditions=[("ReplicaFailure", "True", "FailedCreate")]), "fault", "FailedCreate"),
    (manifest("Deployment", "a", "apps/v1", spec={"replicas": 0}), "waiting", "has not seen it"),
    (app("StatefulSet", updatedReplicas=1), "waiting", "1 of 2 updated"),
    (app("StatefulSet", {"updateStrategy": {"rollingUpdate": {"partition": 1}}}, updatedReplicas=1), "ready", ""),
    (app("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, updatedReplicas=0), "ready", ""),
    (app("DaemonSet", updatedNumberScheduled=1, **DAEMONS), "waiting", "1 of 2 updated"),
    (app("DaemonSet", updatedNumberScheduled=2, **DAEMONS), "ready", ""),
    (app("ReplicaSet", readyReplicas=0), "waiting", "0 of 2 ready"),
    (having("Pod", "v1", None, [("Ready", "True")], phase="Running"), "ready", ""),
    (having("Pod", "v1", phase="Succeeded"), "ready", ""),
    (having("Pod", "v1", phase="Failed", reason="Evicted"), "failed", "Evicted"),
    (having("Pod", "v1", phase="Running", containerStatuses=CRASHING), "fault", "CrashLoopBackOff"),
    (having("Pod", "v1", None, [("PodScheduled", "False", "Unschedulable")]), "fault", "Unschedulable"),
    (having("Job", "batch/v1"), "waiting", "not started"),
    (having("Job", "batch/v1", startTime="2026-01-01T00:00:00Z"), "ready", ""),
    (having("Job", "batch/v1", None, [("Failed", "True", "BackoffLimitExceeded")]), "failed", "BackoffLimitExceeded"),
    (having("CustomResourceDefinition", "apiextensions.k8s.io/v1"), "waiting", "not established"),
    (
        having(
            "VirtualMachinePool",
            "pool.kubevirt.io/v1beta1",
            {"virtualMachineTemplate": {"spec": {"running": True}}},
            replicas=1,
        ),
        "waiting",
        "0 of 1 ready",
    ),
    (custom(), "ready", ""),
    (custom(("Ready", "False", "NeverHeardOfIt")), "waiting", "NeverHeardOfIt"),
    (custom(("Ready", "True", "Done", 1)), "waiting", "from before the change"),
    (custom(("Ready", "True"), observedGeneration=1), "waiting", "has not seen the change"),
    (custom(("Ready", "True"), ("Reconciling", "True")), "waiting", "Reconciling"),
    (custom(("Stalled", "True", "BadSpec")), "failed", "BadSpec"),
    (manifest("Widget", "a", "example.com/v1", status={"conditions": "fine", "observedGeneration": "x"}), "ready", ""),
]


@pytest.mark.parametrize(("obj", "state", "said"), CATALOGUE)
def test_the_catalogue(obj, state, said):
    verdict = object_verdict(obj)
    assert verdict.state == state
    assert said in verdict.reason


@pytest.mark.parametrize(
    ("conditions", "wanted", "state"),
    [
        ([], {"type": "Complete"}, "waiting"),
        ([("Complete", "True")], {"type": "Complete"}, "ready"),
        ([("Complete", "True", "A")], {"type": "Complete", "reason": "B"}, "waiting"),
        ([("Suspended", "False")], {"type": "Suspended", "status": False}, "ready"),
        ([("Failed", "True")], {"type": "Complete"}, "failed"),
    ],
)
def test_a_wait_condition_takes_the_place_of_the_usual_signs_but_a_failure_still_counts(conditions, wanted, state):
    job = having("Job", "batch/v1", None, conditions, startTime="2026-01-01T00:00:00Z")
    assert object_verdict(job, WaitCondition.parse(wanted)).state == state
