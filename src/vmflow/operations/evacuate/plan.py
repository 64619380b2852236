"""How one guest gets off a node, and whether it has. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vmflow.core.marks import MANAGED
from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.kube.busy import busy_mark
from vmflow.kube.effects.writes import Delete, PowerCall
from vmflow.kube.kinds.vm.live_changes import why_it_cannot_migrate
from vmflow.kube.kinds.vm.status import SeenVm
from vmflow.kube.objects import (
    MIGRATIONS,
    VMI_SETS,
    VMS,
    Object,
    condition,
    dig,
    explain,
    has_ended,
    is_terminating,
    name_of,
    namespace_of,
    uid_of,
)
from vmflow.kube.spec import KubeSpec

_HOSTNAME = "kubernetes.io/hostname"
_JOB = "kubevirt.io/migrationJobUID"
ELSEWHERE = "another node"


def evacuation_of(node: str) -> str:
    """What the mark says. It stays on the VM or the set of a guest that was restarted, and did not come back."""
    return f"a restart to leave {node}"


class EvacuationSpec(KubeSpec):
    namespace: str
    name: str
    node: str
    is_cordoned: bool | None = None
    """None if the login may not read the node."""
    is_set: bool = False
    """The name is that of a replica set, whose guest an earlier run has restarted."""

    @property
    def doing(self) -> str:
        return evacuation_of(self.node)

    @property
    def most_restarts_at_once(self) -> int:
        return 1


class SeenGuest(NamedTuple):
    vmi: Object | None = None
    owner: Object | None = None
    """Its VM or its replica set."""
    migration: Object | None = None
    """An unfinished one."""
    volumes: Sequence[Object] = ()
    """The PersistentVolumes of a guest that cannot migrate, as far as they may be read."""


@dataclass(kw_only=True)
class EvacuationPlan(Plan):
    migration: Object | None = None
    restart: PowerCall | Delete | None = None
    is_left_over: bool = False


def plan_evacuation(spec: EvacuationSpec, seen: SeenGuest) -> EvacuationPlan:
    vmi = seen.vmi
    is_still_there = dig(vmi, "status.nodeName") == spec.node and SeenVm(seen.owner, vmi).has_guest
    if busy_mark(seen.owner).get("doing") == spec.doing and not is_still_there:
        return EvacuationPlan(stages=["wait_for_move"], notes=["an earlier run has restarted it"], is_left_over=True)
    if vmi is None or has_ended(vmi):
        return EvacuationPlan(notes=["its guest has stopped"])
    if (node := dig(vmi, "status.nodeName")) != spec.node:
        return EvacuationPlan(notes=[f"it is on {node or ELSEWHERE} by now"])
    if is_terminating(vmi):
        return EvacuationPlan(stages=["wait_for_move"], notes=["its guest is shutting down"])
    plan = EvacuationPlan(action="update", changes=[change("node", spec.node, ELSEWHERE)], stages=["wait_for_move"])
    if seen.migration:
        plan.notes.append(f"the migration {name_of(seen.migration)} is under way already")
        return plan
    plan.stages.insert(0, "apply")
    if why := why_it_cannot_migrate(vmi):
        _plan_restart(plan, spec, seen, vmi, f"it cannot migrate ({why})")
    else:
        metadata = {"namespace": namespace_of(vmi), "annotations": {MANAGED: "true"}}
        plan.migration = {
            "apiVersion": MIGRATIONS.version,
            "kind": MIGRATIONS.kind,
            "metadata": {**metadata, "generateName": f"{name_of(vmi)[:40].rstrip('.-')}-evacuate-"},
            "spec": {"vmiName": name_of(vmi)},
        }
    return plan


def _plan_restart(plan: EvacuationPlan, spec: EvacuationSpec, seen: SeenGuest, vmi: Object, why: str) -> None:
    if seen.owner is None or seen.owner["kind"] not in (VMS.kind, VMI_SETS.kind):
        plan.blocked = f"{why}, and it has no VM or replica set that would start it again"
    elif tie := _tie_to(spec.node, vmi, seen.volumes):
        plan.blocked = f"{why}, and a restart would not help: {tie}"
    elif spec.is_cordoned is False:
        plan.blocked = f"{why}, and a restart could put it on {spec.node} again; cordon the node first"
    else:
        # KubeVirt refuses to restart a VM that runs once, but starts a guest whenever it has none.
        takes_the_call = seen.owner["kind"] == VMS.kind and SeenVm(seen.owner).strategy != "Once"
        plan.restart = PowerCall(seen.owner, "restart") if takes_the_call else Delete(vmi, is_restart=True)
        plan.needs_restart, plan.without_consent = True, f"{why}; allow_restart restarts it on another node"
        plan.outcome_notes += [why] * spec.allow_restart


def _tie_to(node: str, vmi: Object, volumes: Sequence[Object]) -> str | None:
    if dig(vmi, "spec.nodeSelector", {}).get(_HOSTNAME) == node:
        return "its node selector names this node"
    affinity = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"
    if _names_only(node, dig(vmi, affinity)):
        return "its affinity names this node"
    local = (each for each in volumes if _names_only(node, dig(each, "spec.nodeAffinity.required")))
    return next((f"the disk {dig(each, 'spec.claimRef.name')} is on this node's own storage" for each in local), None)


def _names_only(node: str, selector: Object | None) -> bool:
    """Any one of the terms would do, so each must name the node."""
    terms = [
        [*dig(each, "matchExpressions", []), *dig(each, "matchFields", [])]
        for each in dig(selector, "nodeSelectorTerms", [])
    ]
    return bool(terms) and all(
        any(rule.get("operator") == "In" and rule.get("values") == [node] for rule in term) for term in terms
    )


def migration_verdict(migration: Object | None, pods: Sequence[Object]) -> Verdict:
    """Neither end has a condition, and with nowhere to go only its target pod knows why. `pods` are the guest's."""
    if migration is None:
        return failed("somebody cancelled its migration")
    phase = dig(migration, "status.phase")
    if phase == "Succeeded":
        return READY
    refs = [pod for pod in pods if dig(pod, "metadata.labels", {}).get(_JOB) == uid_of(migration)]
    refusals = (entry for pod in refs if (entry := condition(pod, "PodScheduled")).get("status") == "False")
    refusal = next(map(explain, refusals), None)
    if phase == "Failed":
        reason = dig(migration, "status.migrationState.failureReason") or refusal or "KubeVirt gave no reason"
        return failed(f"its migration failed, and the guest runs on where it was: {reason}")
    if refusal:
        return fault(f"its migration has nowhere to go: {refusal}")
    return waiting(f"its migration is {phase or 'Pending'}")
