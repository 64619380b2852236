"""Reading a VM, and as much of its surroundings as its planner needs."""

from dataclasses import replace
from functools import partial
from typing import Any

from vmflow.core.errors import NotReady
from vmflow.core.waiting import Verdict, fault
from vmflow.decort.api.lookups import ANY_AGE, together
from vmflow.decort.api.records import Compute, Disk, Forward, Group, Vins
from vmflow.decort.kinds.kvmvm.parts import Observed, pair_networks
from vmflow.decort.kinds.kvmvm.plan import read_mark
from vmflow.decort.kinds.kvmvm.spec import DecortKvmvmSpec
from vmflow.decort.kinds.kvmvm.status import power_verdict
from vmflow.decort.resource import DecortResource

_BEING_BUILT = ("MODELED", "CREATED", "ALLOCATED")


class ObservedKvmvm(DecortResource[DecortKvmvmSpec, Compute]):
    _owner: Group | None = None
    _seen = Observed(vm=None)
    _behind = False
    """Whether `found` is from before the last write."""

    async def observe(self) -> None:
        spec = self.spec

        async def locate() -> list[str]:
            self._owner, names = (None, []) if spec.id else await self._group(spec)
            await self._find(wait=spec.state != "check")
            return names

        # The networks are shared and will be needed either way, so their calls need not wait their turn.
        names, _ = await together(locate(), self._vinses(Compute(id=0)))
        if self.found is None and spec.id and spec.state == "check":
            self.found = await self.session.get_unlisted(Compute, spec.id)  # Lists may leave out destroyed VMs.
        self._behind = False
        self._seen = Observed(vm=self.found, group=self._owner, group_names=names)
        await self._survey()

    async def _candidates(self, since: float) -> list[Compute]:
        if self._owner:
            return await self.session.computes(self._owner.id, since)
        return await self.session.computes(None, since) if self.spec.id else []

    async def _survey(self) -> None:
        """Read what the planner needs beside the VM. One that matches its spec needs only what all steps share."""
        cloud, spec = self.session, self.spec
        exists = self.found is not None and not self.found.gone
        vm = self.found if self.found and exists else Compute(id=0)
        seen: dict[str, Any] = {"vm": self.found, "vinses": await self._vinses(vm)}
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
                seen["neighbours"] = await self._candidates(ANY_AGE)
            if unattached := set(spec.data_disks or ()) - {disk.id for disk in vm.disks}:
                seen["disks"] = await self._data_disks(account_id, unattached)
            seen["forwards"] = await self._forwards(vm) if spec.port_forwards is not None and vm.live else []
        self._seen = replace(self._seen, **seen)

    async def _account_id(self) -> int | None:
        spec = self.spec
        if self._owner:
            return self._owner.account_id
        return None if spec.id or spec.rg_id else (await self.session.account(spec.account_id, spec.account_name)).id

    async def _vinses(self, vm: Compute) -> dict[int, Vins]:
        ids = {interface.net_id for interface in vm.interfaces_on("VINS")}
        ids.update(network.id for network in self.spec.networks or () if network.type == "VINS")
        return {vins.id: vins for vins_id in sorted(ids) if (vins := await self.session.vins(vins_id))}

    async def _data_disks(self, account_id: int, ids: set[int]) -> dict[int, Disk]:
        listed = [disk for disk in await self.session.disks(account_id) if disk.id in ids and disk.live]
        # An earlier step may have detached a disk since the list was read.
        return {disk.id: await self.session.get(Disk, disk.id) if disk.computes else disk for disk in listed}

    async def _forwards(self, vm: Compute) -> list[Forward]:
        client, interfaces = self.session.client, vm.interfaces_on("VINS")
        gateways = [vins for vins in (await self._vinses(vm)).values() if vins.nat_ip]
        if len(interfaces) == 1 and any(vins.id == interfaces[0].net_id for vins in gateways):
            call = "compute/pfwList"
            return [Forward.read(call, item) for item in await client.items(call, {"computeId": vm.id}, paged=False)]
        forwards, call = [], "vins/natRuleList"
        for vins in gateways:
            if addresses := {interface.ip_address for interface in interfaces if interface.net_id == vins.id}:
                items = await client.items(call, {"vinsId": vins.id}, paged=False)
                ours = (item for item in items if item.get("localIp") in addresses or item.get("vmId") == vm.id)
                forwards += [Forward.read(call, {**item, "vinsId": vins.id}) for item in ours]
        return forwards

    @property
    def _vm(self) -> Compute:
        if self.found is None or self.found.gone:
            raise NotReady(f"{self.label}: the VM does not exist; provision comes first")
        return self.found

    def _steady(self, entity: Compute | None) -> Verdict:
        if entity and entity.status in _BEING_BUILT and (self._created_id or read_mark(entity)[1]):
            return fault(f"it is {entity.status}")
        return super()._steady(entity)

    async def _until_power(self, power: str) -> None:
        await self._until(self._vm.id, partial(power_verdict, power))
        self._behind = False
