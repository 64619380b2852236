"""What office hours do to a replica set, a pool or a VM, and the mark that they keep on it. No I/O.

The mark is JSON: `{"version": 1, "replicas": 3}`, or `{"version": 1, "runStrategy": "Always"}`.
"""

import json
from dataclasses import dataclass
from typing import Any, get_args

from vmflow.core.marks import OFFICE_HOURS_MARK, RESTORING, RUN_STRATEGY
from vmflow.core.plan import Plan
from vmflow.core.result import change
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.kinds.vm.plan import VmPlan
from vmflow.kube.kinds.vm.power import Power, plan_power
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec, RunStrategy, policy_of, strategy_in
from vmflow.kube.kinds.vm.status import SeenVm, vm_verdict
from vmflow.kube.kinds.workload.status import Fleet, fleet_verdict, wanted_count
from vmflow.kube.matching import labels_of
from vmflow.kube.objects import Object, annotations_of, dig, holds, is_terminating, name_of
from vmflow.operations.power import rules as office_hours
from vmflow.operations.power.rules import CLEAR_MARK, OfficeHoursAction

_VERSION = 1
_LOSES_DISKS = (
    "scaling a pool down deletes its VMs along with their disks; set its "
    "scaleInStrategy.proactive.statePreservation to Offline, exempt it, or allow data loss"
)


@dataclass(kw_only=True)
class FleetPlan(Plan):
    desired: Object | None = None
    """What the object is to become."""
    replicas: int = 0


def plan_fleet(action: OfficeHoursAction, fleet: Fleet) -> FleetPlan:
    owner = fleet.owner
    if owner is None or is_terminating(owner):
        return FleetPlan(notes=[office_hours.GONE])
    if action == "stop" and office_hours.opts_out(labels_of(owner)):
        return FleetPlan(notes=[office_hours.EXEMPT])
    count, remembered = wanted_count(owner), _recall(owner, "replicas")

    if action == "start" and remembered is None:
        return FleetPlan(notes=[] if count else [office_hours.NOT_OURS])
    if action == "start":
        plan = _rescaling(owner, count or remembered, {})
        plan.action, plan.stages = "update", [*plan.stages, CLEAR_MARK]
        plan.changes.append(change(OFFICE_HOURS_MARK, annotations_of(owner)[OFFICE_HOURS_MARK], None))
        if count not in (0, remembered):
            plan.notes.append(f"it had {remembered} replicas, and keeps the {count} that somebody has given it since")
        return plan

    if not count:
        unfinished = remembered is not None and not fleet_verdict(fleet, 0).ready
        notes = [] if remembered else [office_hours.NOT_RUNNING]
        return FleetPlan(stages=["wait_for_replicas"] if unfinished else [], notes=notes)
    plan = _rescaling(owner, 0, _mark(replicas=count))
    plan.without_consent = _LOSES_DISKS
    return plan


def _rescaling(owner: Object, replicas: int, mark: Object) -> FleetPlan:
    plan = FleetPlan(stages=["wait_for_replicas"], replicas=replicas)
    if replicas != wanted_count(owner):
        plan.changes.append(change("replicas", wanted_count(owner), replicas))
        plan.desired = overlaid(owner, {"spec": {"replicas": replicas}, **mark})
        plan.action, plan.stages = "update", ["apply", *plan.stages]
    return plan


def plan_machine(spec: KubevirtVmSpec, seen: SeenVm) -> VmPlan:
    vm = seen.vm
    if vm is None:
        return VmPlan(notes=[office_hours.GONE])
    if spec.state == "stopped" and office_hours.opts_out(labels_of(vm)):
        return VmPlan(notes=[office_hours.EXEMPT])
    if RESTORING in annotations_of(vm):
        return VmPlan(notes=[office_hours.BEING_RESTORED])
    remembered = _recall(vm, "runStrategy")
    # KubeVirt's own start call turns Halted into Always, whatever the strategy was before. That is nobody's choice.
    by_start_call = seen.strategy == "Always" and annotations_of(vm).get(RUN_STRATEGY) == remembered
    strategy = remembered if remembered and (seen.strategy == "Halted" or by_start_call) else seen.strategy
    if spec.state == "stopped":
        return _plan_stop(spec, seen, vm, strategy, marked=remembered is not None)
    if remembered is None:
        return VmPlan(notes=[] if _is_to_run(seen) else [office_hours.NOT_OURS])
    return _plan_start(spec, seen, vm, strategy)


def _plan_stop(spec: KubevirtVmSpec, seen: SeenVm, vm: Object, strategy: str, *, marked: bool) -> VmPlan:
    if holds(seen.vmi, "Paused"):
        return VmPlan(notes=[office_hours.PAUSED_BY_SOMEBODY])
    if not _is_to_run(seen):
        unfinished = marked and not vm_verdict(seen, "stopped").ready
        notes = [] if marked else [office_hours.NOT_RUNNING]
        return VmPlan(goal="stopped", stages=["wait_for_vm"] if unfinished else [], notes=notes)
    return _switching(seen, vm, plan_power(_under(strategy, spec, vm), seen), _mark(runStrategy=strategy))


def _plan_start(spec: KubevirtVmSpec, seen: SeenVm, vm: Object, strategy: str) -> VmPlan:
    plan = _switching(seen, vm, plan_power(_under(strategy, spec, vm), seen), {})
    if holds(seen.vmi, "Paused"):
        plan.stages.remove("wait_for_vm")
    if _is_to_run(seen):
        plan.notes.append("it has been started since it was stopped")
    plan.stages.append(CLEAR_MARK)
    plan.changes.append(change(OFFICE_HOURS_MARK, annotations_of(vm)[OFFICE_HOURS_MARK], None))
    return plan


def _under(strategy: str, spec: KubevirtVmSpec, vm: Object) -> KubevirtVmSpec:
    """A VM that has the older `running` keeps it."""
    keeps_field = "running" in policy_of(vm) and strategy == "Always"
    return spec if keeps_field else spec.model_copy(update={"run_strategy": strategy})


def _switching(seen: SeenVm, vm: Object, power: Power, mark: Object) -> VmPlan:
    desired = overlaid(overlaid(vm, power.overlay()), mark)
    differs = policy_of(desired) != policy_of(vm) or annotations_of(desired) != annotations_of(vm)
    plan = VmPlan(action="update", goal=power.goal, call=power.call, desired=desired if differs else None)
    plan.stages = [*(["apply"] if differs else []), *([f"{power.call}_vm"] if power.call else []), "wait_for_vm"]
    if (now := "running" if _is_to_run(seen) else "stopped") != power.goal:
        plan.changes.append(change("power", now, power.goal))
    if strategy_in(power.policy) != seen.strategy:
        plan.changes.append(change("run_strategy", seen.strategy, strategy_in(power.policy)))
    return plan


def _is_to_run(seen: SeenVm) -> bool:
    """Whether it has a guest that is to stay, or is going to get one."""
    if seen.strategy in ("Always", "Halted"):
        return seen.strategy == "Always"
    return seen.has_guest or seen.start_is_coming or (seen.strategy == "Once" and seen.vmi is None)


def _mark(**restore: Any) -> Object:
    return {"metadata": {"annotations": {OFFICE_HOURS_MARK: json.dumps({"version": _VERSION, **restore})}}}


def _recall(obj: Object, key: str) -> Any:
    if (text := annotations_of(obj).get(OFFICE_HOURS_MARK)) is None:
        return None
    try:
        mark = json.loads(text)
    except ValueError:
        mark = None
    value = dig(mark, key)
    is_count = type(value) is int and value > 0
    is_sound = is_count if key == "replicas" else value in get_args(RunStrategy) and value != "Halted"
    if dig(mark, "version") != _VERSION or not is_sound:
        raise office_hours.unreadable_mark(f"{obj['kind']} {name_of(obj)}", text)
    return value
