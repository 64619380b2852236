"""Guests and the disks that they mount. No I/O."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from vmflow.core.waiting import READY, Verdict, fault
from vmflow.kube.api.objects import Object, dig, is_terminating, name_of
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict


def mounted_disks(manifest: Object | None) -> list[str]:
    """The claims and DataVolumes that a template's volumes name."""
    paths = ("dataVolume.name", "persistentVolumeClaim.claimName", "ephemeral.persistentVolumeClaim.claimName")
    return [
        name
        for volume in dig(manifest, "spec.template.spec.volumes", [])
        for path in paths
        if (name := dig(volume, path))
    ]


def unused_verdict(disk: str, vmis: Iterable[Object]) -> Verdict:
    """A claim that is deleted while in use is doomed, and yet stays for as long as the guest runs."""
    for vmi in vmis:
        runs = dig(vmi, "status.phase") in ("Scheduled", "Running") and not is_terminating(vmi)
        if runs and disk in mounted_disks({"spec": {"template": vmi}}):
            return fault(f"it is in use by the guest {name_of(vmi)}; stop that first")
    return READY


def unfilled_claims(seen: Mapping[str, SeenDisk], owner: Object | None) -> dict[str, SeenDisk]:
    """KubeVirt holds a guest back for a DataVolume, but boots it from a bare claim as soon as that is bound."""
    disks = {name: seen.get(name, SeenDisk()) for name in mounted_disks(owner)}
    return {name: disk for name, disk in disks.items() if disk.source and not (disk.volume or disk.is_filled)}


def claims_verdict(claims: Mapping[str, SeenDisk], attempts: Mapping[str, Attempts]) -> Verdict:
    for name, disk in claims.items():
        verdict = disk_verdict(disk, attempts[name])
        if disk.is_deferred:
            verdict = fault("it would be filled only as the guest boots from it; give it bind_immediately: true")
        return replace(
            verdict, state="waiting" if verdict.ready else verdict.state, reason=f"disk {name}: {verdict.reason}"
        )
    return READY
