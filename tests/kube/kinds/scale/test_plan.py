"""Which workloads are scaled, and which are waited for."""

import pytest

from vmflow.core.waiting import READY, waiting
from vmflow.kube.kinds.scale.plan import Workload, plan_scale
from vmflow.specs import K8sScaleSpec

BOTH = ["apply", "wait_for_replicas"]


@pytest.mark.parametrize(
    ("replicas", "verdict", "wish", "stages", "note"),
    [
        (1, READY, {}, BOTH, ""),
        (1, READY, {"wait": False}, ["apply"], ""),
        (2, READY, {}, [], ""),
        (2, waiting("1 of 2 ready"), {}, ["wait_for_replicas"], ""),
        (1, READY, {"current_replicas": 1, "resource_version": "7"}, BOTH, ""),
        (1, READY, {"current_replicas": 5}, [], "web has 1 replicas, not current_replicas 5"),
        (1, READY, {"resource_version": "1"}, [], "web is at version 7, not resource_version 1"),
        (2, READY, {"current_replicas": 1}, [], ""),
    ],
)
def test_transition(replicas, verdict, wish, stages, note):
    spec = K8sScaleSpec.parse({"kind": "Deployment", "name": "web", "namespace": "vms", "replicas": 2, **wish})
    plan = plan_scale(spec, [Workload({"metadata": {"name": "web", "resourceVersion": "7"}}, replicas, 1, verdict)])
    assert (plan.action, plan.stages, "".join(plan.notes)) == ("update" if "apply" in stages else "none", stages, note)
