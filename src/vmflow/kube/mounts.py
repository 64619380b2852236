"""Guests and the disks that they mount. No I/O."""

from collections.abc import Iterable

from vmflow.core.waiting import READY, Verdict, fault
from vmflow.kube.objects import Object, dig, is_terminating, name_of
from vmflow.kube.template import mounted_disks


def unused_verdict(disk: str, vmis: Iterable[Object]) -> Verdict:
    """A claim that is deleted while in use is doomed, and yet stays for as long as the guest runs."""
    for vmi in vmis:
        runs = dig(vmi, "status.phase") in ("Scheduled", "Running") and not is_terminating(vmi)
        if runs and disk in mounted_disks({"spec": {"template": vmi}}):
            return fault(f"it is in use by the guest {name_of(vmi)}; stop that first")
    return READY
