"""Reading as much of a VM's surroundings as its planner needs."""

from dataclasses import replace
from typing import Any

from vmflow.core.record import Record
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.lookups import ANY_AGE, together
from vmflow.decort.api.records import Compute, Disk, Group, Vins
from vmflow.decort.guest import forwards_of, vinses_of
from vmflow.decort.kinds.kvmvm.entries import HAS_FORWARDS
from vmflow.decort.kinds.kvmvm.parts import Observed, pair_networks
from vmflow.decort.kinds.kvmvm.spec import DecortKvmvmSpec

_BEING_BUILT = ("MODELED", "CREATED", "ALLOCATED")


class Survey:
    def __init__(self, cloud: Cloud, spec: DecortKvmvmSpec, pipeline: str | None) -> None:
        self.group: Group | None = None
        self.seen = Observed(vm=None)
        self._cloud = cloud
        self._spec = spec
        self._pipeline = pipeline

    async def candidates(self, since: float) -> list[Compute]:
        if self.group:
            return await self._cloud.computes(self.group.id, since)
        return await self._cloud.computes(None, since) if self._spec.id else []

    async def around(self, found: Compute | None) -> None:
        """Read what the planner needs beside the VM. One that matches its spec needs only what all steps share."""
        cloud, spec = self._cloud, self._spec
        exists = found is not None and not found.gone
        vm = found if found and exists else Compute(id=0)
        seen: dict[str, Any] = {"vm": found, "vinses": await self.vinses(vm)}
        if spec.state not in ("absent", "check") and (account_id := vm.account_id or await self._account_id()):
            if not exists:
                images = cloud.images(account_id, spec.image_id)
                seen["images"], seen["policies"] = await together(images, cloud.storage_policies(account_id))
            elif (spec.cpu or 0) > vm.cpus or (spec.ram or 0) > vm.ram:
                seen["images"] = await cloud.images(account_id, vm.image_id)
            missing = pair_networks(spec.networks or [], vm)[1]
            if any(network.type == "EXTNET" for network in missing):
                seen["extnets"] = {extnet.id: extnet for extnet in await cloud.extnets(account_id)}
            if any(network.ip_addr for network in missing):
                seen["neighbours"] = await self.candidates(ANY_AGE)
            if unattached := set(spec.data_disks or ()) - {disk.id for disk in vm.disks}:
                seen["disks"] = await self._data_disks(account_id, unattached)
        has_forwards = spec.port_forwards is not None or HAS_FORWARDS in Record.read(vm.record, self._pipeline).entries
        is_behind_nat = (spec.ssh or spec.state == "check") and not vm.interfaces_on("EXTNET")
        is_needed = vm.live and exists and not spec.removes and (has_forwards or is_behind_nat)
        seen["forwards"] = await forwards_of(cloud, vm) if is_needed else []
        self.seen = replace(self.seen, **seen)

    async def _account_id(self) -> int | None:
        spec = self._spec
        if self.group:
            return self.group.account_id
        return None if spec.id or spec.rg_id else (await self._cloud.account(spec.account_id, spec.account_name)).id

    async def vinses(self, vm: Compute) -> dict[int, Vins]:
        named = (network.id for network in self._spec.networks or () if network.type == "VINS")
        return await vinses_of(self._cloud, vm, named)

    async def _data_disks(self, account_id: int, ids: set[int]) -> dict[int, Disk]:
        listed = [disk for disk in await self._cloud.disks(account_id) if disk.id in ids and disk.live]
        # An earlier step may have detached a disk since the list was read.
        return {disk.id: await self._cloud.get(Disk, disk.id) if disk.computes else disk for disk in listed}
