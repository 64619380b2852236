"""The release of KubeVirt that the stand-ins play. They go by the `KubeVirt` object, so a test can change it."""

from collections.abc import Iterator
from typing import NamedTuple

from vmflow.sandbox.standins.objects import Json, dig

RELEASES = {
    "1.2": ("v1.2.2", []),
    "1.3": ("v1.3.1", ["Snapshot"]),
    "harvester-1.7": ("v1.6.3", ["HotplugVolumes"]),
    "newest": ("v1.9.0", []),
}
PLACE = {"namespace": "kube-system", "name": "kubevirt"}


def installation(release: str) -> Json:
    version, gates = RELEASES[release]
    return {
        "metadata": PLACE,
        "spec": {"configuration": {"developerConfiguration": {"featureGates": gates}}},
        "status": {"observedKubeVirtVersion": version},
    }


class Release(NamedTuple):
    installed: Json

    @property
    def name(self) -> str:
        return str(self.installed["status"]["observedKubeVirtVersion"])

    def has(self, minor: int) -> bool:
        return int(self.name.split(".")[1]) >= minor

    def is_on(self, gate: str) -> bool:
        return gate in (dig(self.installed, "spec", "configuration", "developerConfiguration", "featureGates") or [])

    @property
    def updates_live(self) -> bool:
        return self.has(6)

    @property
    def plugs_from_templates(self) -> bool:
        return (self.has(9) or self.is_on("DeclarativeHotplugVolumes")) and not self.is_on("HotplugVolumes")

    def objections(self, obj: Json) -> Iterator[tuple[str, str]]:
        """To a new snapshot or restore."""
        if not (self.has(9) or self.is_on("Snapshot")):
            yield "kind", "is refused: snapshot feature gate not enabled"
        for field, minor in (("targetReadinessPolicy", 5), ("volumeRestorePolicy", 6), ("volumeOwnershipPolicy", 7)):
            if field in obj["spec"] and not self.has(minor):
                yield f"spec.{field}", "is an unknown field"
