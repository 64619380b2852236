"""What this cluster's KubeVirt can do, from its version and, where the login may read them, its settings."""

import re
from dataclasses import dataclass

from vmflow.core.errors import NotReady
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.objects import VM_CALLS, VMS, Api, Object, dig, version_path

KUBEVIRTS = Api(VMS.version, "KubeVirt", "kubevirts")
_VERSION = f"{version_path(VM_CALLS.version)}/version"
_NEWEST = (1, 9)


@dataclass(frozen=True)
class Abilities:
    name: str | None = None
    """Such as `v1.6.3`. A cluster that does not tell is taken for the newest, and its own refusals count."""
    configuration: Object | None = None
    """None if the login may not read it."""

    @property
    def release(self) -> tuple[int, int]:
        """A build from source calls itself 0.0."""
        found = re.match(r"v?(\d+)\.(\d+)", self.name or "")
        release = (int(found[1]), int(found[2])) if found else (0, 0)
        return _NEWEST if release == (0, 0) else release

    @property
    def gates(self) -> list[str]:
        return list(dig(self.configuration, "developerConfiguration.featureGates", []))

    @property
    def changes_live(self) -> bool:
        usual = "LiveUpdate" if self.release >= (1, 6) else "Stage"
        return bool(dig(self.configuration, "vmRolloutStrategy", usual) == "LiveUpdate")

    @property
    def plugs_disks(self) -> bool:
        """From the VM's template. With the older gate on, KubeVirt neither plugs one nor asks for a restart."""
        return "HotplugVolumes" not in self.gates and (
            self.release >= (1, 9) or "DeclarativeHotplugVolumes" in self.gates
        )

    @property
    def restore_policies(self) -> Object:
        """By default a restore gives the disks new names, and makes the VM the owner of claims that it only mounts."""
        since = {("volumeRestorePolicy", "InPlace"): (1, 6), ("volumeOwnershipPolicy", "None"): (1, 7)}
        return dict(policy for policy, release in since.items() if self.release >= release)

    @property
    def restores_in_place(self) -> bool:
        return "volumeRestorePolicy" in self.restore_policies

    @property
    def why_unsupported(self) -> str | None:
        is_too_old = self.release < (1, 2)
        return (
            f"KubeVirt {self.name} does not tell when a guest needs a restart; vmflow needs 1.2" if is_too_old else None
        )

    @property
    def why_no_snapshots(self) -> str | None:
        if self.release < (1, 3):
            return f"snapshots and restores need KubeVirt 1.3, and this cluster has {self.name}"
        if self.release < (1, 9) and self.configuration is not None and "Snapshot" not in self.gates:
            return f"KubeVirt {self.name} takes no snapshots until its feature gate Snapshot is turned on"
        return None

    def require_snapshots(self) -> None:
        if self.why_no_snapshots:
            raise NotReady(self.why_no_snapshots)


async def abilities_of(cluster: Cluster) -> Abilities:
    """It asks once a run."""
    version = await cluster.told(_VERSION)
    installations = dig(await cluster.told(KUBEVIRTS.path()), "items", [])
    return Abilities(
        dig(version, "gitVersion"), dig(installations[0], "spec.configuration", {}) if installations else None
    )
