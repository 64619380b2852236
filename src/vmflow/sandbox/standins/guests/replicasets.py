"""KubeVirt's VirtualMachineInstanceReplicaSet controller."""

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.guests.marshalling import round_trip
from vmflow.sandbox.standins.objects import (
    Json,
    annotations_of,
    child_metadata,
    condition,
    condition_of,
    dig,
    has_ended,
    is_ready,
    is_terminating,
    key_of,
    labels_of,
    owner_reference,
    selector_text,
    selects,
    stamped,
    uid_of,
    without_empty,
)
from vmflow.sandbox.standins.store import Store

BURST = 250
_OBSERVED = {"kubevirt.io/latest-observed-api-version": "v1", "kubevirt.io/storage-observed-api-version": "v1"}


async def first_pass(store: Store, obj: Json, finalizer: str = "") -> Json:
    """Rewrite an object as KubeVirt does on first sight; the round trip through Go changes its spec."""
    finalizers = obj["metadata"].get("finalizers", [])
    metadata: Json = {}
    if finalizer and finalizer not in finalizers:
        metadata["finalizers"] = [*finalizers, finalizer]
    elif _OBSERVED.keys() <= annotations_of(obj).keys():
        return obj
    metadata["annotations"] = annotations_of(obj) | _OBSERVED
    return await store.replace(
        {**obj, "metadata": obj["metadata"] | metadata, "spec": None}, "spec", round_trip(obj["spec"])
    )


def replica_status(owner: Json, members: list[Json], failure: Json | None) -> Json:
    """The status of a replica set or a pool. A failure keeps its first message for as long as it lasts."""
    conditions = []
    if owner["spec"].get("paused"):
        conditions.append(condition("ReplicaPaused", True, "Paused", "Controller got paused"))
    if failure:
        conditions.append(condition_of(owner, "ReplicaFailure") or failure)
    status = {
        "replicas": len(members),
        "readyReplicas": sum(map(is_ready, members)),
        "labelSelector": selector_text(owner["spec"]["selector"]),
        "conditions": stamped(owner, conditions),
    }
    return without_empty(status)


def _is_active(vmi: Json) -> bool:
    return not (has_ended(vmi) or is_terminating(vmi) or condition_of(vmi, "Ready").get("reason") == "PodTerminating")


class ReplicaSets(Controller):
    def is_settled(self, replica_set: Json) -> bool:
        return is_terminating(replica_set)

    async def reconcile(self, replica_set: Json) -> None:
        if self.cluster.settings(replica_set).hold_controller:
            return
        replica_set = await first_pass(self.store, replica_set)
        spec = replica_set["spec"]
        if not labels_of(spec["template"]) or not selects(spec["selector"], labels_of(spec["template"])):
            return
        owned = await self._claim_members(replica_set)
        active = [vmi for vmi in owned if _is_active(vmi)]
        failure = None
        if not spec.get("paused"):
            ended = [vmi for vmi in owned if not _is_active(vmi) and not is_terminating(vmi)]
            failure = await self._scale(replica_set, active, ended)
        # The counts are from before this pass acted, so they lag as the real ones do.
        was_paused = bool(condition_of(replica_set, "ReplicaPaused"))
        await self.store.set_status(replica_set, replica_status(replica_set, active, failure))
        if was_paused != bool(spec.get("paused")):
            verb = "Resumed" if was_paused else "Paused"
            await self.record(replica_set, f"Successful{verb}", verb, "Normal")

    async def _claim_members(self, replica_set: Json) -> list[Json]:
        instances, selector = self.cluster.instances, replica_set["spec"]["selector"]
        for vmi in instances.under("unowned", key_of(replica_set)[0]):
            if selects(selector, labels_of(vmi)) and not is_terminating(vmi) and await self.is_alive(replica_set):
                owners = [*vmi["metadata"].get("ownerReferences", []), owner_reference(replica_set)]
                await instances.patch(vmi, {"metadata": {"ownerReferences": owners}})
        members = []
        for vmi in instances.owned_by(replica_set):
            if selects(selector, labels_of(vmi)):
                members.append(vmi)
            else:
                owners = [owner for owner in vmi["metadata"]["ownerReferences"] if owner["uid"] != uid_of(replica_set)]
                await instances.patch(vmi, {"metadata": {"ownerReferences": owners}})
        return members

    async def _scale(self, replica_set: Json, active: list[Json], ended: list[Json]) -> Json | None:
        """Create and delete VMIs; return the ReplicaFailure condition if the API server refuses."""
        instances, template = self.cluster.instances, replica_set["spec"]["template"]
        lacking = max(-BURST, min(BURST, replica_set["spec"].get("replicas", 1) - len(active)))
        prefix = (
            dig(template, "metadata", "name") or dig(template, "metadata", "generateName") or key_of(replica_set)[1]
        )
        manifest = {
            "metadata": child_metadata(replica_set, template, generateName=prefix),
            "spec": template.get("spec"),
        }
        # The real choice is arbitrary; names are random, so this one is too.
        surplus = sorted(active, key=key_of)[: max(0, -lacking)]
        verb = "Delete"
        try:
            for vmi in [*ended, *surplus]:
                await instances.delete(vmi)
                await self.record(replica_set, "SuccessfulDelete", f"Deleted VMI {key_of(vmi)[1]}", "Normal")
            verb = "Create"
            for _ in range(lacking if lacking > 0 and await self.is_alive(replica_set) else 0):
                vmi = await instances.create(manifest)
                await self.record(replica_set, "SuccessfulCreate", f"Created VMI {key_of(vmi)[1]}", "Normal")
        except ApiError as error:
            if not error.is_refusal:
                raise
            self.come_back(key_of(replica_set))
            if not condition_of(replica_set, "ReplicaFailure"):
                await self.record(replica_set, f"Failed{verb}", str(error))
            return condition("ReplicaFailure", True, f"Failed{verb}", str(error))
        return None
