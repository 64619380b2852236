"""Guests and the disks that they mount. No I/O."""

from collections.abc import Mapping
from dataclasses import replace

from vmflow.core.waiting import READY, Verdict, fault
from vmflow.kube.effects.mounts import claims_mounted_by
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict
from vmflow.kube.objects import Object


def mounted_disks(manifest: Object | None) -> list[str]:
    return claims_mounted_by(manifest) if manifest else []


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
