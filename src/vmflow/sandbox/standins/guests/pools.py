"""KubeVirt's VirtualMachinePool controller, as far as scaling, status and other disk templates go."""

import copy
import hashlib
import json
from itertools import count, islice

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.guests.replicasets import replica_status
from vmflow.sandbox.standins.objects import (
    Json,
    annotations_of,
    child_metadata,
    condition,
    dig,
    is_terminating,
    key_of,
    uid_of,
)

_DISKS = "sandbox.vmflow.io/disk-templates"


def _member_manifest(pool: Json, index: int) -> Json:
    template = copy.deepcopy(pool["spec"]["virtualMachineTemplate"])
    spec = template["spec"]
    disks = [disk["metadata"] for disk in spec.get("dataVolumeTemplates", [])]
    names = {disk["name"] for disk in disks}
    volumes = dig(spec, "template", "spec", "volumes") or []
    for named in [*disks, *(volume["dataVolume"] for volume in volumes if dig(volume, "dataVolume", "name") in names)]:
        named["name"] += f"-{index}"
    metadata = child_metadata(pool, template, name=f"{key_of(pool)[1]}-{index}")
    metadata["annotations"] = {**metadata.get("annotations", {}), _DISKS: _disks_digest(pool)}
    return {"metadata": metadata, "spec": spec}


def _disks_digest(pool: Json) -> str:
    templates = dig(pool, "spec", "virtualMachineTemplate", "spec", "dataVolumeTemplates")
    return hashlib.sha256(json.dumps(templates, sort_keys=True).encode()).hexdigest()[:12]


class Pools(Controller):
    def is_settled(self, pool: Json) -> bool:
        return is_terminating(pool)

    async def reconcile(self, pool: Json) -> None:
        if self.cluster.settings(pool).hold_controller:
            return
        members = self.cluster.machines.owned_by(pool)
        failure = None if pool["spec"].get("paused") else await self._scale(pool, members)
        if not pool["spec"].get("updateStrategy", {}).keys() & {"unmanaged", "opportunistic"}:
            await self._replace_for_other_disks(pool, members)
        await self.store.set_status(pool, replica_status(pool, members, failure))

    async def _scale(self, pool: Json, members: list[Json]) -> Json | None:
        machines, (namespace, name) = self.cluster.machines, key_of(pool)
        wanted = pool["spec"].get("replicas", 1)
        free = (index for index in count() if not machines.get(namespace, f"{name}-{index}"))
        # UIDs are random, as the real controller's choice of victims is.
        surplus = sorted((vm for vm in members if not is_terminating(vm)), key=uid_of)[wanted:]
        try:
            if len(members) < wanted and await self.is_alive(pool):
                for index in islice(free, wanted - len(members)):
                    await machines.create(_member_manifest(pool, index))
            if not pool["spec"].get("scaleInStrategy", {}).keys() & {"unmanaged", "opportunistic"}:
                for vm in surplus:
                    if dig(pool, "spec", "scaleInStrategy", "proactive", "statePreservation") in ("Offline", "Online"):
                        await self._preserve_disks(vm)
                    await machines.delete(vm)
        except ApiError as error:
            if not error.is_refusal:
                raise
            self.come_back(key_of(pool))
            return condition("ReplicaFailure", True, "FailedScaleIn" if surplus else "FailedScaleOut", str(error))
        return None

    async def _replace_for_other_disks(self, pool: Json, members: list[Json]) -> None:
        """From 1.6 on, each running member goes with its disks if the templates differ at all."""
        for vm in members:
            is_outdated = annotations_of(vm).get(_DISKS, _disks_digest(pool)) != _disks_digest(pool)
            if is_outdated and self.cluster.instances.get(*key_of(vm)) and not is_terminating(vm):
                await self.cluster.machines.delete(vm)

    async def _preserve_disks(self, vm: Json) -> None:
        for volume in self.cluster.data_volumes.owned_by(vm):
            await self.cluster.data_volumes.patch(volume, {"metadata": {"ownerReferences": None}})
