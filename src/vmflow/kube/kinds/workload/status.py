"""When a scaled workload is really done. No I/O.

Counters alone never prove it: they lag, they leave out what is still shutting down, and KubeVirt's carry no
observed generation. So the members themselves are counted too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.kube.causes.choosing import NEVER, TWICE, Related
from vmflow.kube.causes.statuses import bad_conditions, start_fault
from vmflow.kube.objects import (
    DEPLOYMENTS,
    JOBS,
    VM_POOLS,
    VMI_SETS,
    Object,
    condition,
    dig,
    explain,
    has_ended,
    holds,
    is_terminating,
    is_up,
    latest,
    name_of,
)


@dataclass(frozen=True)
class Fleet:
    """A workload, and the VMIs, VMs or pods that it owns, the terminating ones included."""

    owner: Object | None
    members: Sequence[Object] = ()
    events: Sequence[Object] = ()
    """A StatefulSet's, since it has no condition for a pod that it cannot create."""

    @property
    def ready(self) -> list[Object]:
        return [member for member in self.members if is_up(member)]


def count_field(kind: str) -> str:
    return "parallelism" if kind == JOBS.kind else "replicas"


def wanted_count(obj: Object) -> int:
    return int(dig(obj, f"spec.{count_field(obj['kind'])}", 1))


def related_member(member: Object) -> Related:
    """One that runs may only be slow to boot, whatever is said of it."""
    is_running = "Running" in (dig(member, "status.phase"), dig(member, "status.printableStatus"))
    return Related([member], NEVER if is_running else TWICE, label=f"{name_of(member)}: ")


def member_fault(member: Object) -> str | None:
    return (cause := start_fault(member)) and f"{name_of(member)}: {cause}"


def fleet_verdict(fleet: Fleet, wanted: int) -> Verdict:
    owner = fleet.owner
    if owner is None or is_terminating(owner):
        return failed("somebody deleted it")
    if wanted_count(owner) != wanted:
        return failed(f"somebody scaled it to {wanted_count(owner)} while this step waited for {wanted}")
    if owner["kind"] == JOBS.kind:
        return _job_verdict(owner, fleet.members, wanted)

    is_kubevirt = owner["kind"] in (VMI_SETS.kind, VM_POOLS.kind)
    # An evicted pod stays on record, and is no replica.
    members = [member for member in fleet.members if is_kubevirt or not has_ended(member)]
    leaving = sum(map(is_terminating, members))
    must_run = _members_run(owner)
    ready = len(fleet.ready) if must_run else len(members) - leaving
    if len(members) == ready == wanted and _counters_agree(owner, wanted, is_kubevirt, must_run):
        return READY

    tally = f"{min(ready, wanted)} of {wanted} ready"
    if surplus := max(leaving, len(members) - wanted):
        tally += f", {surplus} still to go"
    if is_kubevirt and dig(owner, "spec.paused") and len(members) - leaving != wanted:
        return failed(f"it is paused, so its controller will not scale it; {tally}")
    passive = dig(owner, "spec.scaleInStrategy", {}).keys() & {"unmanaged", "opportunistic"}
    if passive and len(members) - leaving > wanted:
        return fault(f"{tally}: its scaleInStrategy is {passive.pop()}, so it removes no running VM")
    event = latest(fleet.events)
    causes = [
        *bad_conditions(owner),
        explain(stalled) if (stalled := condition(owner, "Progressing")).get("status") == "False" else None,
        explain(event) if event.get("reason") == "FailedCreate" and len(members) < wanted else None,
        *map(member_fault, members),
    ]
    if cause := next(filter(None, causes), None):
        return fault(f"{tally}: {cause}")
    if is_kubevirt and not owner.get("status"):
        return waiting("KubeVirt's controller has not looked at it yet")
    return waiting(tally)


def _members_run(owner: Object) -> bool:
    """A pool of halted VMs is done when they exist."""
    vm = dig(owner, "spec.virtualMachineTemplate.spec", {})
    return vm.get("runStrategy") not in ("Halted", "Manual") and vm.get("running") is not False


def _counters_agree(owner: Object, wanted: int, is_kubevirt: bool, must_run: bool) -> bool:
    status = owner.get("status") or {}
    counters = ["replicas", *(["readyReplicas"] if must_run else [])]
    if is_kubevirt:
        seen = bool(status.get("labelSelector"))
    else:
        seen = status.get("observedGeneration", 0) >= owner["metadata"]["generation"]
        counters.append("availableReplicas")
    if owner["kind"] == DEPLOYMENTS.kind and not dig(owner, "spec.paused"):
        counters.append("updatedReplicas")
    return seen and all(status.get(counter, 0) == wanted for counter in counters)


def _job_verdict(job: Object, pods: Sequence[Object], wanted: int) -> Verdict:
    """A Job runs no more pods than it has work left for, so only the upper bound can be waited for."""
    if holds(job, "Failed"):
        return failed(f"the Job has failed: {explain(condition(job, 'Failed'))}")
    running = [pod for pod in pods if not has_ended(pod)]
    active = max(len(running), dig(job, "status.active", 0))
    if holds(job, "Complete") or (active <= wanted and not any(map(is_terminating, running))):
        return READY
    return waiting(f"{active} pods left, for a parallelism of {wanted}")


def custom_verdict(obj: Object | None, scale: Object, pods: Sequence[Object], wanted: int) -> Verdict:
    """For any other kind with `/scale`: its count, whatever conventional status it has, and the pods it selects."""
    if obj is None or is_terminating(obj):
        return failed("somebody deleted it")
    if (asked := dig(scale, "spec.replicas", 0)) != wanted:
        return failed(f"somebody scaled it to {asked} while this step waited for {wanted}")
    generation = obj["metadata"].get("generation", 0)
    count = dig(scale, "status.replicas", 0)
    ready = dig(obj, "status.readyReplicas", count)
    running = [pod for pod in pods if not has_ended(pod)]
    seen = dig(obj, "status.observedGeneration", generation) >= generation
    if seen and count == ready == wanted and all(map(is_up, running)):
        return READY
    tally = f"{min(ready, wanted)} of {wanted} ready"
    cause = next(filter(None, map(member_fault, running)), None)
    return fault(f"{tally}: {cause}") if cause else waiting(tally)
