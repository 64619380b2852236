"""How a VirtualMachine is doing, judged from what was observed. No I/O.

The VM's status lags behind its guest, and its `observedGeneration` may never catch up. So the VMI is judged too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.kube.abilities import Abilities
from vmflow.kube.causes.statuses import bad_conditions, start_fault
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.kinds.guest.spec import WaitLevel
from vmflow.kube.kinds.guest.status import level_verdict
from vmflow.kube.kinds.vm.live_changes import (
    Size,
    comes_with_every_guest,
    size_verdict,
    volumes_verdict,
    why_not_plugged,
    why_only_a_restart,
)
from vmflow.kube.kinds.vm.spec import policy_of, strategy_in
from vmflow.kube.objects import Object, condition, dig, explain, has_ended, holds, is_terminating, is_up, uid_of

Goal = Literal["running", "stopped", "as it is"]

ON_REQUEST = ("Manual", "RerunOnFailure")
"""The strategies under which a guest is started and stopped by a call, with no change to the spec."""

_AWAITING_GUEST = ("WaitForFirstConsumer", "PendingPopulation")

FINISHED = Verdict("ready", "its guest ran once and has finished; state: restarted runs it again")


@dataclass(frozen=True)
class SeenVm:
    vm: Object | None = None
    vmi: Object | None = None
    disks: Mapping[str, SeenDisk] = field(default_factory=dict)
    """Those that it mounts, has templates for or owns. Empty if they may not be read."""
    restarted_from: str | None = None
    """The UID of the guest that this run has asked to have replaced."""
    new_type: Size | None = None
    """Of the instance type that this run changes to, if a running guest could take that."""
    unplugged: frozenset[str] = frozenset()
    """The volumes that this run takes out."""
    state: Sequence[Object] = ()
    """The claims with the TPM or EFI state of a VM of this name."""
    abilities: Abilities = field(default_factory=Abilities)
    inside: Verdict | None = None
    """What the guest has said through the tunnel."""

    @property
    def strategy(self) -> str:
        return strategy_in(policy_of(self.vm))

    @property
    def queue(self) -> list[str]:
        return [request.get("action") for request in dig(self.vm, "status.stateChangeRequests", [])]

    @property
    def has_guest(self) -> bool:
        """A guest is running or starting, and nobody has asked it to go."""
        return bool(self.vmi and not (has_ended(self.vmi) or is_terminating(self.vmi) or "Stop" in self.queue))

    @property
    def start_is_coming(self) -> bool:
        """Under an `ON_REQUEST` strategy: KubeVirt is going to start a guest without being asked again."""
        if "Start" in self.queue or self.strategy != "RerunOnFailure":
            return "Start" in self.queue
        if self.vmi:
            return bool(dig(self.vmi, "status.phase") == "Failed" and not is_terminating(self.vmi))
        return dig(self.vm, "status.runStrategy") != self.strategy or bool(dig(self.vm, "status.startFailure"))

    @property
    def edit_is_seen(self) -> bool:
        """`desiredGeneration` moves only while there is a guest."""
        generation = dig(self.vm, "metadata.generation", 0)
        return not self.has_guest or dig(self.vm, "status.desiredGeneration", generation) >= generation

    @property
    def restart_is_required(self) -> bool:
        return self.why_restart is not None

    @property
    def why_restart(self) -> str | None:
        if not (self.has_guest and self.vm and self.vmi):
            return None
        if holds(self.vm, "RestartRequired") and not comes_with_every_guest(self.vm):
            return explain(condition(self.vm, "RestartRequired"))
        why = None if self.abilities.plugs_disks else why_not_plugged(self.vm, self.vmi, self.unplugged)
        return why or why_only_a_restart(self.vm, self.vmi, self.new_type)

    @property
    def lacks_its_size(self) -> bool:
        return bool(self.vm and self.vmi and size_verdict(self.vm, self.vmi, self.new_type).state == "fault")

    @property
    def unfilled_template(self) -> str | None:
        """While there is one, KubeVirt attends to no edit and to no request, though it counts them as seen."""
        names = (dig(template, "metadata.name") for template in dig(self.vm, "spec.dataVolumeTemplates", []))
        disks = {name: self.disks[name] for name in names if name in self.disks}
        unusable = (
            name
            for name, disk in disks.items()
            if not disk.main
            or (disk.volume and not (disk.is_filled or dig(disk.volume, "status.phase") in _AWAITING_GUEST))
        )
        return next(unusable, None)


def vm_verdict(seen: SeenVm, goal: Goal, level: WaitLevel = "running", interface: str | None = None) -> Verdict:
    if seen.vm is None or is_terminating(seen.vm):
        return failed("somebody deleted it")
    if goal == "as it is":
        return Verdict("ready", f"it is not running, and under {seen.strategy} it starts only when it is asked to")
    if goal == "stopped":
        return _stopped_verdict(seen)
    verdict = _running_verdict(seen)
    if verdict is READY:
        verdict = in_effect_verdict(seen)
    return level_verdict(seen.vmi, level, interface, seen.inside) if verdict is READY and seen.vmi else verdict


def start_verdict(seen: SeenVm) -> Verdict:
    """Ready once KubeVirt would take a start: it refuses one while the last guest is still on its way down."""
    going = seen.vmi is not None and not seen.has_guest and (is_terminating(seen.vmi) or not has_ended(seen.vmi))
    return waiting("its last guest is still shutting down") if going and "Start" not in seen.queue else READY


def edit_verdict(seen: SeenVm) -> Verdict:
    """Ready once `RestartRequired` can be believed."""
    if seen.has_guest and (disk := seen.unfilled_template):
        failure = _failure(seen.vm)
        return fault(failure) if failure else waiting(f"KubeVirt takes up no change until the disk {disk} is filled")
    return READY if seen.edit_is_seen else waiting("KubeVirt has not looked at the change yet")


def in_effect_verdict(seen: SeenVm) -> Verdict:
    """Ready once a running guest has all that it can take without a restart."""
    vm, vmi = seen.vm, seen.vmi
    if not (vm and vmi and seen.has_guest and dig(vmi, "status.phase") == "Running"):
        return READY
    if not (verdict := edit_verdict(seen)).ready:
        return verdict
    verdict = volumes_verdict(vm, vmi, seen.unplugged, awaits_restart=seen.restart_is_required)
    if verdict.ready and not seen.restart_is_required:
        verdict = size_verdict(vm, vmi, seen.new_type)
    # One change can be refused because another is under way.
    failure = None if verdict.state == "waiting" else _failure(vm)
    return fault(failure) if failure else verdict


def _failure(vm: Object | None) -> str | None:
    failure = next(bad_conditions(vm), None)
    if failure and "insufficient permissions in clone source namespace" in failure:
        return (
            f"{failure}; it is the VM's service account that clones, so bind that to the role vmflow-clone-source there"
        )
    return failure


def _stopped_verdict(seen: SeenVm) -> Verdict:
    if seen.strategy == "Always":
        return failed("somebody started it while this step waited for it to stop")
    if seen.strategy == "Halted":
        is_down = seen.vmi is None and not dig(seen.vm, "status.created")
    else:
        is_down = not seen.queue and (has_ended(seen.vmi) if seen.vmi else not dig(seen.vm, "status.created"))
    if is_down:
        return READY
    if holds(seen.vm, "Failure"):
        return fault(explain(condition(seen.vm, "Failure")))
    return waiting("its guest is still running" if seen.has_guest else "its guest is shutting down")


def _running_verdict(seen: SeenVm) -> Verdict:
    vm, vmi = seen.vm or {}, seen.vmi
    if seen.strategy == "Halted":
        return failed("somebody stopped it while this step waited for it to run")
    if vmi and (uid_of(vmi) == seen.restarted_from or is_terminating(vmi) or "Stop" in seen.queue):
        return waiting("its last guest is still shutting down")
    if vmi and is_up(vmi):
        is_confirmed = dig(vm, "status.ready") and not seen.queue and seen.edit_is_seen
        return READY if is_confirmed else waiting("its guest is up, and KubeVirt has yet to confirm it")
    phase = dig(vmi, "status.phase")
    if vmi and has_ended(vmi) and seen.strategy == "Once":
        again = "under Once it is not tried again, except with state: restarted"
        return FINISHED if phase == "Succeeded" else failed(f"its guest has failed{_why(vmi)}, and {again}")
    if cause := _cause(seen):
        pending = "; a change is waiting for a restart, which allow_restart consents to"
        return fault(cause + pending * seen.restart_is_required)
    if phase == "Running":
        return waiting(": ".join(filter(None, ["running, and not ready", explain(condition(vmi, "Ready"))])))
    if vmi:
        return waiting(f"its guest is {phase or 'Pending'}")
    status = dig(vm, "status.printableStatus")
    return waiting(f"no guest yet: {status}" if status else "KubeVirt's controller has not looked at it yet")


def _why(vmi: Object) -> str:
    why = explain(vmi["status"]) or next(bad_conditions(vmi), None)
    return f" ({why})" if why else ""


def _cause(seen: SeenVm) -> str | None:
    failures = dig(seen.vm, "status.startFailure.consecutiveFailCount")
    if failures and dig(seen.vmi, "status.phase") != "Running":
        # The status shows CrashLoopBackOff only between attempts, and this count stays throughout.
        return f"CrashLoopBackOff: its guest keeps failing to start (failures: {failures})"
    if holds(seen.vmi, "Paused"):
        paused = condition(seen.vmi, "Paused")
        advice = "; unpause it with virtctl" * (paused.get("reason") == "PausedByUser")
        return ": ".join(filter(None, ["its guest is paused", explain(paused)])) + advice
    if cause := (seen.vmi and start_fault(seen.vmi)) or _failure(seen.vm) or (seen.vm and start_fault(seen.vm)):
        return cause
    if seen.strategy in ON_REQUEST and not (seen.has_guest or seen.start_is_coming):
        return f"its guest has shut down, and under {seen.strategy} it is not started again"
    return None
