"""What a `k8s` step will do to its object. No I/O."""

from dataclasses import dataclass, replace
from typing import Any

from vmflow.core.marks import MANAGED
from vmflow.core.plan import Plan
from vmflow.core.result import Pending
from vmflow.kube.diff.merge import differences, merged, overlaid
from vmflow.kube.kinds.k8s.spec import K8sSpec
from vmflow.kube.kinds.k8s.status import object_verdict
from vmflow.kube.objects import Object, dig, is_terminating
from vmflow.kube.spec import merge_type_notes


@dataclass(kw_only=True)
class ObjectPlan(Plan):
    desired: Object | None = None


def plan_object(spec: K8sSpec, wanted: Object, live: Object | None) -> ObjectPlan:
    """`live` is None while a namesake is being deleted."""
    waits = ["wait_for_object"] if spec.wait else []
    if live is None and spec.state == "patched":
        return ObjectPlan(
            pending=[Pending(reason="there is no such object to patch", remedy="state: present creates it")]
        )
    if live is None:
        manifest = _without_nulls(wanted)
        desired = overlaid(manifest, {"metadata": {"annotations": {MANAGED: "true"}}})
        changes = differences(None, manifest, {}, spec.rules)
        return ObjectPlan(action="create", changes=changes, stages=["apply", *waits], desired=desired)
    desired = merged(live, _with_one_strategy(wanted), spec.rules)
    if changes := differences(live, desired, {}, spec.rules):
        plan = ObjectPlan(action="update", changes=changes, stages=["apply", *waits], desired=desired)
        plan.notes += merge_type_notes(spec.merge_type, force=spec.force)
        return plan
    verdict = object_verdict(live, spec.wait_condition)
    return ObjectPlan() if verdict.ready else ObjectPlan(stages=waits, verdict=verdict)


def plan_replacement(spec: K8sSpec, update: ObjectPlan) -> ObjectPlan:
    """For an update that the server refuses. The new object has only what the step says."""
    return replace(plan_object(spec, spec.manifest(), None), action="replace", changes=update.changes)


def _with_one_strategy(wanted: Object) -> Object:
    """The server fills in `rollingUpdate`, and refuses it beside any other type."""
    for key in ("strategy", "updateStrategy") if wanted["apiVersion"].startswith("apps/") else ():
        if dig(wanted, f"spec.{key}.type", "RollingUpdate") != "RollingUpdate":
            return overlaid({"spec": {key: {"rollingUpdate": None}}}, wanted)
    return wanted


def plan_removal(spec: K8sSpec, found: Object | None) -> ObjectPlan:
    waits = ["wait_for_deletion"] if spec.wait and found else []
    if found is None or is_terminating(found):
        return ObjectPlan(stages=waits)
    return ObjectPlan(action="delete", stages=["apply", *waits])


def _without_nulls(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _without_nulls(value) for key, value in tree.items() if value is not None}
    return [_without_nulls(item) for item in tree] if isinstance(tree, list) else tree
