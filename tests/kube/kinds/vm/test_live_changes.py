"""Whether a running guest has what was stored for it."""

import pytest
from support.standins import guest
from support.states import READY, vm, vmi

from vmflow.kube.diff.quantity import amount
from vmflow.kube.kinds.vm.live_changes import Size
from vmflow.kube.kinds.vm.status import SeenVm, in_effect_verdict

MIGRATING = {"migrationState": {"startTimestamp": "now"}}
DATA = {"dataVolume": {"name": "data", "hotpluggable": True}}


def sized(sockets=2, memory="2Gi"):
    return guest(domain={"cpu": {"sockets": sockets}, "memory": {"guest": memory}})


def edited(stored, running, *conditions, new_type=None, failure=None, **status):
    failures = [{"type": "Failure", "status": "True", "reason": failure}] if failure else []
    machine = vm(fields={"spec": stored}, ready=True, observedGeneration=1, conditions=failures)
    return SeenVm(machine, vmi("Running", READY, *conditions, **status) | {"spec": running}, new_type=new_type)


def plugging(stored, running, **entry):
    return edited(stored, running, volumeStatus=[{"name": "disk0", "hotplugVolume": {}, **entry}])


@pytest.mark.parametrize(
    ("seen", "state", "reason"),
    [
        (edited(sized(), sized()), "ready", ""),
        (edited(sized(4), sized(), **MIGRATING), "waiting", "has 2 of its 4 CPUs; it is migrating"),
        (edited(sized(memory="4Gi"), sized(), **MIGRATING), "waiting", "has 2048 MiB of its 4096 MiB"),
        (edited(guest(), sized(1), new_type=Size(2, amount("8Gi")), **MIGRATING), "waiting", "has 1 of its 2 CPUs"),
        (edited(sized(4), sized()), "fault", "none has begun; allow_restart restarts it instead"),
        (
            edited(sized(4), sized(), migrationState={"failed": True, "failureReason": "no room"}),
            "fault",
            "the last one failed: no room",
        ),
        (plugging(guest(DATA), guest(DATA), phase="Ready"), "ready", ""),
        (plugging(guest(DATA), guest(DATA), phase="AttachedToNode"), "waiting", "not in the guest yet: AttachedToNode"),
        (plugging(guest(DATA), guest(DATA), reason="FailedPvcNotFound"), "fault", "FailedPvcNotFound"),
        (plugging(guest(), guest(), phase="Detaching"), "waiting", "volume disk0 is still being unplugged"),
        (edited(guest(DATA), guest()), "fault", "has not passed the change of volume disk0 on"),
        (edited(guest(DATA), guest(), failure="HotPlugVolumeError"), "fault", "HotPlugVolumeError"),
    ],
)
def test_a_change_is_in_effect_only_once_the_guest_has_it(seen, state, reason):
    verdict = in_effect_verdict(seen)
    assert (verdict.state, reason in verdict.reason) == (state, True), verdict


def test_a_guest_that_cannot_migrate_needs_a_restart_for_more_sockets():
    seen = edited(sized(4), sized(), {"type": "LiveMigratable", "status": "False", "reason": "DisksNotLiveMigratable"})
    assert seen.why_restart == "it has 2 of its 4 CPUs, and cannot migrate to get that (DisksNotLiveMigratable)"
