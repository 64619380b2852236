"""Whether a VM has reached a power state. No I/O."""

from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.decort.api.records import Compute
from vmflow.decort.kinds.kvmvm.plan import DOWN, PAUSED, STARTED, STOPPED

POWER_AFTER = {
    "compute/start": STARTED,
    "compute/resume": STARTED,
    "compute/reboot": STARTED,
    "compute/stop": STOPPED,
    "compute/pause": PAUSED,
}


def power_verdict(power: str, vm: Compute | None) -> Verdict:
    if vm is None or not vm.live or vm.status == "ERROR" or vm.tech_status == DOWN:
        state = f"{vm.status}, {vm.tech_status}" if vm else "gone"
        return failed(f"it is {state}, instead of {power}")
    if vm.passing:
        return waiting(f"it is {vm.passing}")
    # A guest takes its time to shut down, and the platform may call it STARTED all the while.
    not_yet = waiting if power == STOPPED else fault
    return READY if vm.tech_status == power else not_yet(f"it is {vm.tech_status}, not yet {power}")
