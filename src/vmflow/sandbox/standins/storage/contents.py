"""Which data a volume holds. No disk is stored, so an identity stands for the data, and follows it into copies."""

from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.objects import Json, annotations_of, dig, is_terminating, key_of, phase_of, uid_of
from vmflow.sandbox.standins.storage import cdi

DATA = "sandbox.vmflow.io/data"
"""On a PersistentVolume or a VolumeSnapshot. No client of KubeVirt or CDI has a reason to read it."""
TAKEN_OF = "sandbox.vmflow.io/taken-of"
"""On a VolumeSnapshot: the UID of its claim."""


def data_of(cluster: Cluster, claim: Json) -> str:
    """The identity of what the claim holds, or will hold once it is filled."""
    volume = cluster.volumes.peek(("", claim["spec"].get("volumeName", "")))
    if volume and DATA in annotations_of(volume):
        return annotations_of(volume)[DATA]
    if dig(claim, "spec", "dataSource", "kind") == "PersistentVolumeClaim" and (
        original := cluster.claims.peek((key_of(claim)[0], claim["spec"]["dataSource"]["name"]))
    ):
        return data_of(cluster, original)
    namespace, _, name = cdi.state_of(claim).get(cdi.SNAPSHOT, "").partition("/")
    if dig(claim, "spec", "dataSource", "kind") == "VolumeSnapshot":
        namespace, name = key_of(claim)[0], claim["spec"]["dataSource"]["name"]
    # Where there is no such snapshot, its name stands for its data.
    restored = annotations_of(cluster.volume_snapshots.peek((namespace, name)) or {}).get(DATA, name)
    return cluster.copying.get(uid_of(claim)) or restored or uid_of(claim)


class Contents(Controller):
    def is_settled(self, claim: Json) -> bool:
        is_empty = phase_of(claim) != "Bound" or (bool(cdi.operation(claim)) and not cdi.is_filled(claim))
        return is_empty or is_terminating(claim) or "is recorded" in self.notes(claim)

    async def reconcile(self, claim: Json) -> None:
        if volume := self.cluster.volumes.get("", claim["spec"]["volumeName"]):
            await self.cluster.volumes.annotate(volume, {DATA: data_of(self.cluster, claim)}, guarded=False)
            self.cluster.copying.pop(uid_of(claim), None)
            self.notes(claim)["is recorded"] = True
