"""Whether an object of any kind is ready. For Kubernetes' own kinds, these are kstatus's rules. No I/O."""

from collections.abc import Callable, Iterable
from typing import Any

from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.kube.causes.statuses import start_fault
from vmflow.kube.kinds.k8s.spec import WaitCondition
from vmflow.kube.objects import Object, dig, explain, has_ended, is_terminating, name_of

_FAILURES = ("Failed", "Failure", "Error")


def object_verdict(obj: Object, wanted: WaitCondition | None = None) -> Verdict:
    if is_terminating(obj):
        return failed("it is being deleted")
    if _is_behind(obj, dig(obj, "status.observedGeneration")):
        return waiting("its controller has not seen the change yet")
    usual = _usual_verdict(obj)
    if wanted is None:
        return usual
    found = _condition(obj, wanted.type)
    if found.get("status") == wanted.status and wanted.reason in (None, found.get("reason")):
        return READY
    if usual.state in ("failed", "fault"):
        return usual
    return waiting(_quoted(found) if found else f"it has no condition {wanted.type} yet")


def _usual_verdict(obj: Object) -> Verdict:
    if _holds(obj, "Stalled"):
        return failed(_quoted(_condition(obj, "Stalled")))
    if _holds(obj, "Reconciling"):
        return waiting(_quoted(_condition(obj, "Reconciling")))
    return _RULES.get((obj["apiVersion"].rpartition("/")[0], obj["kind"]), _by_ready_condition)(obj)


def _conditions(obj: Object) -> list[Object]:
    """A stranger's status may have any shape."""
    entries = dig(obj, "status.conditions")
    return [each for each in entries if isinstance(each, dict)] if isinstance(entries, list) else []


def _condition(obj: Object, type_: str) -> Object:
    """One that was written for an older generation says nothing of this one."""
    found = next((each for each in _conditions(obj) if each.get("type") == type_), {})
    is_stale = _is_behind(obj, found.get("observedGeneration"))
    return {"type": type_, "status": "Unknown", "message": "it is from before the change"} if is_stale else found


def _is_behind(obj: Object, observed: Any) -> bool:
    return isinstance(observed, int) and observed < dig(obj, "metadata.generation", 0)


def _holds(obj: Object, type_: str) -> bool:
    return _condition(obj, type_).get("status") == "True"


def _quoted(condition: Object) -> str:
    return f"{condition.get('type')} is {condition.get('status')}" + (
        f" ({why})" if (why := explain(condition)) else ""
    )


def _by_ready_condition(obj: Object) -> Verdict:
    """There is no rule for its kind, so it is read by the words that most kinds use."""
    ready, error = _condition(obj, "Ready"), dig(obj, "status.error.message")
    causes = [*(_quoted(_condition(obj, each)) for each in _FAILURES if _holds(obj, each)), error]
    cause = next((each for each in causes if isinstance(each, str) and each), None)
    if str(phase := dig(obj, "status.phase") or dig(obj, "status.state")).lower() in ("failed", "error"):
        why = cause or dig(obj, "status.migrationState.failureReason") or dig(obj, "status.message")
        return failed(f"its status is {phase}" + (f": {why}" if why else ""))
    if cause and ready.get("status") != "True" and dig(obj, "status.readyToUse") is not True:
        return fault(cause)
    if ready and ready.get("status") != "True":
        return waiting(_quoted(ready))
    unmet = next((each for each in ("readyToUse", "complete") if dig(obj, f"status.{each}") is False), None)
    return waiting(f"its {unmet} is false") if unmet else READY


def _migration(obj: Object) -> Verdict:
    verdict, phase = _by_ready_condition(obj), dig(obj, "status.phase", "Pending")
    return waiting(f"it is {phase}") if verdict.ready and phase != "Succeeded" else verdict


def _counted(obj: Object, wanted: int, **fields: str) -> Verdict:
    """`fields` has the word for each count in the status that must be reached."""
    if "observedGeneration" not in dig(obj, "status", {}) and obj["apiVersion"].startswith("apps/"):
        return waiting("its controller has not seen it yet")
    if _holds(obj, "ReplicaFailure"):
        return fault(_quoted(_condition(obj, "ReplicaFailure")))
    for field, word in fields.items():
        if (count := dig(obj, f"status.{field}", 0)) < wanted:
            return waiting(f"{count} of {wanted} {word}")
    surplus = dig(obj, "status.replicas", 0) - wanted
    return waiting(f"{surplus} old replicas still shutting down") if surplus > 0 else READY


def _replicas(obj: Object) -> int:
    return int(dig(obj, "spec.replicas", 1))


def _deployment(obj: Object) -> Verdict:
    progress = _condition(obj, "Progressing")
    if progress.get("reason") == "ProgressDeadlineExceeded":
        return failed(_quoted(progress))
    verdict = _counted(
        obj, _replicas(obj), updatedReplicas="updated", readyReplicas="ready", availableReplicas="available"
    )
    if verdict.ready and progress and progress.get("reason") != "NewReplicaSetAvailable":
        return waiting(_quoted(progress))
    return waiting("it is not available yet") if verdict.ready and not _holds(obj, "Available") else verdict


def _stateful_set(obj: Object) -> Verdict:
    if dig(obj, "spec.updateStrategy.type") == "OnDelete":
        return READY
    verdict = _counted(obj, _replicas(obj), readyReplicas="ready")
    to_update = _replicas(obj) - dig(obj, "spec.updateStrategy.rollingUpdate.partition", 0)
    updated = dig(obj, "status.updatedReplicas", 0)
    return waiting(f"{updated} of {to_update} updated") if verdict.ready and updated < to_update else verdict


def _daemon_set(obj: Object) -> Verdict:
    counts = {"updatedNumberScheduled": "updated", "numberReady": "ready", "numberAvailable": "available"}
    return _counted(obj, dig(obj, "status.desiredNumberScheduled", 0), currentNumberScheduled="scheduled", **counts)


def _pool(obj: Object) -> Verdict:
    template = dig(obj, "spec.virtualMachineTemplate.spec", {})
    runs = template.get("running") or template.get("runStrategy") in ("Always", "RerunOnFailure", "Once")
    return _counted(obj, _replicas(obj), replicas="made", **({"readyReplicas": "ready"} if runs else {}))


def _pod(obj: Object) -> Verdict:
    phase = dig(obj, "status.phase", "Pending")
    if phase == "Failed":  # kstatus calls this current, and green must mean more than that.
        return failed(f"the pod has failed: {explain(obj['status']) or 'a container ended with an error'}")
    if phase == "Succeeded" or (phase == "Running" and _holds(obj, "Ready")):
        return READY
    return fault(cause) if (cause := start_fault(obj)) else waiting(f"the pod is {phase}, and not ready")


def pods_verdict(workload: Object, pods: Iterable[Object]) -> Verdict | None:
    """A workload's status never tells why its pods do not start. Those of an older template are on their way out."""

    def images(spec: Object) -> set[str]:
        return {each.get("image") for each in dig(spec, "containers", [])}

    wanted = images(dig(workload, "spec.template.spec", {}))
    current = (pod for pod in pods if wanted <= images(pod["spec"]) and not has_ended(pod))
    return next((fault(f"pod {name_of(pod)}: {cause}") for pod in current if (cause := start_fault(pod))), None)


def _job(obj: Object) -> Verdict:
    if _holds(obj, "Failed"):
        return failed(_quoted(_condition(obj, "Failed")))
    is_under_way = dig(obj, "status.startTime") or dig(obj, "spec.suspend")
    return READY if is_under_way or _holds(obj, "Complete") else waiting("the job has not started")


def _service(obj: Object) -> Verdict:
    is_pending = dig(obj, "spec.type") == "LoadBalancer" and not dig(obj, "spec.clusterIP")
    return waiting("it has no cluster address yet") if is_pending else READY


def _definition(obj: Object) -> Verdict:
    if (names := _condition(obj, "NamesAccepted")).get("status") == "False":
        return failed(_quoted(names))
    return READY if _holds(obj, "Established") else waiting("it is not established yet")


_RULES: dict[tuple[str, str], Callable[[Object], Verdict]] = {
    ("", "Pod"): _pod,
    ("", "Service"): _service,
    ("apps", "Deployment"): _deployment,
    ("apps", "StatefulSet"): _stateful_set,
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "ReplicaSet"): lambda obj: _counted(
        obj, _replicas(obj), readyReplicas="ready", availableReplicas="available"
    ),
    ("batch", "Job"): _job,
    ("kubevirt.io", "VirtualMachineInstanceMigration"): _migration,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
    ("pool.kubevirt.io", "VirtualMachinePool"): _pool,
    ("kubevirt.io", "VirtualMachineInstance"): lambda obj: (
        READY
        if _holds(obj, "Ready")
        else fault(cause)
        if (cause := start_fault(obj))
        else waiting("its guest is not ready")
    ),
}
