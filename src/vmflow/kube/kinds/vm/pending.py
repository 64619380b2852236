"""What a VM's step asks for, and its guest or its disks do not have. No I/O."""

from collections.abc import Iterator

from vmflow.core.resource import pending_in
from vmflow.core.result import Pending
from vmflow.kube.kinds.disk.status import Attempts, disk_verdict
from vmflow.kube.kinds.guest.status import level_verdict
from vmflow.kube.kinds.vm.disks import disk_templates
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.kube.kinds.vm.status import SeenVm
from vmflow.kube.objects import Object, dig, is_up


def restart_pending(why: str | None) -> Pending:
    reason = "the running guest takes the change only when it restarts" + (f" ({why})" if why else "")
    return Pending(reason=reason, remedy="allow_restart restarts it")


def pending_for_guest(spec: KubevirtVmSpec, wanted: Object, seen: SeenVm) -> Iterator[Pending]:
    """KubeVirt neither passes a template's labels and annotations on to a running guest, nor asks for a restart."""
    if not (seen.vmi and seen.has_guest):
        return
    for section in ("labels", "annotations"):
        has = dig(seen.vmi, f"metadata.{section}", {})
        asked = dig(wanted, f"spec.template.metadata.{section}", {})
        if keys := [key for key, value in asked.items() if has.get(key) != value]:
            reason = f"the running guest does not have the new {section} ({', '.join(keys)})"
            yield Pending(reason=reason, remedy="it gets them when it next starts, as with state: restarted")
    if is_up(seen.vmi):
        yield from pending_in(level_verdict(seen.vmi, spec.level, spec.interface, seen.inside))


def pending_for_disks(spec: KubevirtVmSpec, wanted: Object, seen: SeenVm) -> Iterator[Pending]:
    for name in disk_templates(wanted, spec.namespace).keys() & seen.disks.keys():
        for each in pending_in(disk_verdict(seen.disks[name], Attempts())):
            yield Pending(reason=f"disk {name}: {each.reason}", remedy="that follows when the VM next starts")
