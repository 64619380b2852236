"""What a VirtualMachineSnapshot holds, and whether it could be restored. No I/O."""

from collections.abc import Sequence
from typing import Literal

from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.kube.effects.mounts import asks_for_state, persistent_disks
from vmflow.kube.objects import Object, condition, dig, explain, is_terminating, name_of

Consistency = Literal["stopped", "quiesced", "crash"]

CONSISTENCY_NOTES: dict[Consistency, str] = {
    "stopped": "the VM was stopped, so its disks were at rest",
    "quiesced": "the guest was quiesced through its agent",
    "crash": "the guest was not quiesced, so its disks are as after a power cut",
}
ALLOW_PARTIAL = "allow_partial accepts that"


def unsupported_disks(vm: Object) -> str | None:
    """What the VM tells beforehand. An entry that its template lacks is the claim of its TPM or EFI state."""
    disks = persistent_disks(vm)
    without_claim = {volume["name"] for volume in dig(vm, "spec.template.spec.volumes", [])} - disks.keys()
    reasons = [
        f"the disk {disks.get(entry['name'], entry['name'])} cannot be snapshotted ({entry.get('reason')})"
        for entry in dig(vm, "status.volumeSnapshotStatuses", [])
        # A claim that is missing may yet come, and the snapshot waits for it.
        if not entry.get("enabled") and entry["name"] not in without_claim and entry.get("reason") != "PVC not found"
    ]
    return "; ".join(reasons) or None


def state_left_out(vm: Object | None, state: Sequence[Object]) -> str | None:
    """KubeVirt takes the TPM or EFI state into a snapshot only if the VM's own spec asks for it to persist."""
    if not state or vm is None or asks_for_state(vm):
        return None
    return (
        f"KubeVirt leaves the TPM or EFI state ({name_of(state[0])}) out of a snapshot, "
        "since only a preference asks for it; write persistent: true under the VM's own tpm or efi"
    )


def missing_disks(snapshot: Object, content: Object | None) -> list[str]:
    """KubeVirt also lists as excluded what has no claim, such as cloud-init."""
    excluded = dig(snapshot, "status.snapshotVolumes.excludedVolumes", [])
    if (vm := dig(content, "spec.source.virtualMachine")) is None:
        return excluded if "PartialSnapshot" in dig(snapshot, "status.indications", []) else []
    disks, entries = persistent_disks(vm), {volume["name"] for volume in dig(vm, "spec.template.spec.volumes", [])}
    return [disks.get(entry, entry) for entry in excluded if entry in disks or entry not in entries]


def consistency_of(snapshot: Object) -> Consistency:
    indications = dig(snapshot, "status.indications", [])
    if "Online" not in indications:
        return "stopped"
    has_failed = {"QuiesceTimeout", "QuiesceFailed"}.intersection(indications)
    return "quiesced" if "GuestAgent" in indications and not has_failed else "crash"


def is_usable(snapshot: Object | None) -> bool:
    return bool(dig(snapshot, "status.readyToUse")) and not is_terminating(snapshot)


def snapshot_verdict(snapshot: Object | None, content: Object | None, *, allow_partial: bool) -> Verdict:
    """`Succeeded` may come long before `readyToUse`, and stays when a VolumeSnapshot is lost."""
    if snapshot is None or is_terminating(snapshot):
        return failed("somebody deleted it")
    phase, error = dig(snapshot, "status.phase"), dig(snapshot, "status.error.message")
    if phase == "Failed":
        return failed(": ".join(filter(None, [explain(condition(snapshot, "Failure")), error])) or "it has failed")
    if (missing := missing_disks(snapshot, content)) and not allow_partial:
        return failed(f"it lacks the disk {', '.join(missing)}, whose storage takes no snapshots; {ALLOW_PARTIAL}")
    if is_usable(snapshot):
        return READY
    if error:
        return fault(error)
    if phase == "Succeeded":
        return waiting("it has been taken, and is not ready to use yet")
    progress = condition(snapshot, "Progressing")
    # Another snapshot of the VM takes as long as it takes.
    if progress.get("status") == "False" and not explain(progress).endswith("in progress"):
        return fault(explain(progress))
    return waiting(explain(progress) or "KubeVirt's controller has not looked at it yet")
