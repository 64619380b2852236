"""Which workloads to scale, and which to wait for. No I/O."""

from dataclasses import dataclass, field

from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.core.waiting import Verdict
from vmflow.kube.kinds.scale.spec import K8sScaleSpec
from vmflow.kube.objects import Object, name_of


@dataclass(frozen=True)
class Workload:
    obj: Object
    replicas: int
    ready_replicas: int
    verdict: Verdict
    """Against the count that the spec asks for."""


@dataclass(kw_only=True)
class ScalePlan(Plan):
    scale: list[Workload] = field(default_factory=list)
    wait_for: list[Workload] = field(default_factory=list)


def plan_scale(spec: K8sScaleSpec, workloads: list[Workload]) -> ScalePlan:
    plan = ScalePlan(notes=[] if workloads else ["nothing matches"], matches_nothing=not workloads)
    for workload in workloads:
        name, version = name_of(workload.obj), workload.obj["metadata"]["resourceVersion"]
        if workload.replicas == spec.replicas:
            plan.wait_for += [] if workload.verdict.ready else [workload]
        elif spec.current_replicas not in (None, workload.replicas):
            plan.notes.append(f"{name} has {workload.replicas} replicas, not current_replicas {spec.current_replicas}")
        elif spec.resource_version not in (None, version):
            plan.notes.append(f"{name} is at version {version}, not resource_version {spec.resource_version}")
        else:
            plan.changes.append(
                change("replicas" if spec.name else f"{name}.replicas", workload.replicas, spec.replicas)
            )
            plan.scale.append(workload)
            plan.wait_for.append(workload)
    if plan.scale:
        plan.action, plan.stages = "update", ["apply"]
    if plan.wait_for and spec.wait:
        plan.stages.append("wait_for_replicas")
    return plan
