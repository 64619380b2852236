"""Starting and stopping a VirtualMachine without losing its run strategy. No I/O."""

from dataclasses import dataclass, replace
from typing import Literal

from vmflow.core.marks import RUN_STRATEGY
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec, policy_of, strategy_in
from vmflow.kube.kinds.vm.status import ON_REQUEST, Goal, SeenVm
from vmflow.kube.objects import Object, annotations_of, has_ended, is_terminating

Call = Literal["start", "stop", "restart"]


@dataclass(frozen=True)
class Power:
    goal: Goal
    policy: Object
    """`running` or `runStrategy`, as the VM is to store it."""
    held: str | None = None
    """The strategy to go back to, while the VM is halted in its stead."""
    call: Call | None = None
    """What must be asked of KubeVirt besides."""

    def overlay(self) -> Object:
        """KubeVirt refuses a spec with both fields, so the other is nulled."""
        spec = {"running": None, "runStrategy": None, **self.policy}
        return {"metadata": {"annotations": {RUN_STRATEGY: self.held}}, "spec": spec}


def plan_power(spec: KubevirtVmSpec, seen: SeenVm) -> Power:
    stored = policy_of(seen.vm)
    held = annotations_of(seen.vm).get(RUN_STRATEGY)
    if spec.state == "present":
        policy = spec.policy or stored or {"runStrategy": "Always" if spec.start_when_created else "Halted"}
        return Power(_implied_goal(policy, seen), policy, held if policy == stored else None)

    policy = spec.policy or _policy_when_running(stored, held)
    power = _stopping(policy, seen, held) if spec.state == "stopped" else _starting(policy, seen)
    if spec.state == "restarted" and _has_guest_to_replace(seen):
        power = replace(power, call="restart")
    # A mark that outlived its stop means nothing, and is no reason to write.
    is_halted = strategy_in(power.policy) == "Halted"
    return replace(power, held=held) if power.policy == stored and not is_halted else power


def _policy_when_running(stored: Object, held: str | None) -> Object:
    if strategy_in(stored) != "Halted":
        return stored
    return {"running": True} if "running" in stored else {"runStrategy": held or "Always"}


def _implied_goal(policy: Object, seen: SeenVm) -> Goal:
    strategy = strategy_in(policy)
    if strategy == "Halted":
        return "stopped"
    is_new = strategy != seen.strategy
    runs_unasked = strategy in ("Always", "Once") or (strategy == "RerunOnFailure" and is_new)
    return "running" if runs_unasked or seen.has_guest or (seen.start_is_coming and not is_new) else "as it is"


def _stopping(policy: Object, seen: SeenVm, held: str | None) -> Power:
    strategy = strategy_in(policy)
    if strategy == seen.strategy:
        stays_down = strategy in ON_REQUEST and not seen.start_is_coming
    else:
        stays_down = strategy == "Manual" and not (seen.strategy == "Halted" and held == strategy)
    if stays_down:
        return Power("stopped", policy, call="stop" if seen.has_guest else None)
    halted = {"running": False} if "running" in policy else {"runStrategy": "Halted"}
    return Power("stopped", halted, None if strategy in ("Always", "Halted") else strategy)


def _starting(policy: Object, seen: SeenVm) -> Power:
    strategy = strategy_in(policy)
    is_coming = strategy == seen.strategy and seen.start_is_coming
    must_ask = strategy in ON_REQUEST and not (seen.has_guest or is_coming)
    return Power("running", policy, call="start" if must_ask else None)


def _has_guest_to_replace(seen: SeenVm) -> bool:
    """Restarting a VM that is down, or on its way down, is starting it."""
    finished = seen.vmi is not None and has_ended(seen.vmi) and not is_terminating(seen.vmi)
    return seen.has_guest or (finished and seen.strategy == "Once")


def is_plain_switch(seen: SeenVm, power: Power) -> bool:
    """Whether a `start` or `stop` call changes the spec exactly as `power` asks, with no right to patch the VM."""
    stored = policy_of(seen.vm)
    if stored.keys() != power.policy.keys() or power.held or RUN_STRATEGY in annotations_of(seen.vm):
        return False
    change = (seen.strategy, strategy_in(power.policy))
    return change == ("Always", "Halted") or (change == ("Halted", "Always") and seen.vmi is None)
