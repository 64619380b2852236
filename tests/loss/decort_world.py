"""One sequence's simulated cloud, and the outsider in it."""

import contextlib
from collections import Counter
from unittest import mock

from support.decort import GUESSES, Lab

from loss.decort_author import MACHINES, DecortAuthor
from loss.ledger import Ledger
from loss.things import Thing, View
from vmflow.sandbox.decort import VERSIONS
from vmflow.sandbox.decort.app import API_PREFIX
from vmflow.sandbox.decort.calls.computes import discard_compute, restore
from vmflow.sandbox.decort.endpoints import ENDPOINTS
from vmflow.sandbox.decort.state import EMPTY_ACCOUNT


class DecortWorld:
    """Only one can be open at a time, because it takes the place of the product's network."""

    platform = "decort"
    author = DecortAuthor

    def __init__(self, seed):
        self.ledger, self.counts, self.view = Ledger(), Counter(), View()
        self._lab = Lab(VERSIONS[seed % 3], GUESSES["contrary" if seed % 2 else "default"])
        self._state = self._lab.state
        self._state.accounts[EMPTY_ACCOUNT].limits["CU_D"] = 1
        self._outsider = Outsider(self._state)
        self._stack = contextlib.ExitStack()

    async def __aenter__(self):
        self._stack.enter_context(self._lab.plugged_in())

    async def __aexit__(self, *error):
        self._stack.close()

    async def document(self, document, round):
        return document

    def lost_state(self):
        return []

    @property
    def territory(self):
        return {"account_name": "demo"}

    @property
    def has_snapshot(self):
        return any(vm.snapshots for vm in self._state.computes.values())

    def can_be_adopted(self, thing):
        """No call changes the description of a disk, where its mark would stand."""
        return thing.kind == "VM"

    def intercepting(self, run, send):
        deliver = self._lab.wire.handle_async_request

        async def handle(request):
            endpoint = ENDPOINTS.get(request.url.path.removeprefix(API_PREFIX))
            return await send(lambda: deliver(request), is_write=bool(endpoint and endpoint.writes))

        return mock.patch.object(self._lab.wire, "handle_async_request", handle)

    async def act(self, act):
        if happened := getattr(self._outsider, act.verb)(*act.arguments):
            self.counts["acts"] += 1
            await self.settle()
        return bool(happened)

    async def rest_mark(self):
        """None: a run polls here, so it is never silent for long, and never given up."""

    async def settle(self):
        self._state.advance(60)
        self.view = View(self._things())
        return self.view

    def _things(self):
        for disk in self._state.disks.values():
            if disk.type == "D" and disk.status != "DESTROYED":
                yield Thing("disk", disk.name, str(disk.id), data=disk.data, is_binned=not disk.live)
        for vm in (each for each in self._state.computes.values() if each.status != "DESTROYED"):
            boot, *others = self._state.disks_of(vm)
            mounts = {str(disk.id): str(disk.id) for disk in others}
            networks = frozenset(f"{each.net_type} {each.net_id}" for each in vm.interfaces)
            traits = {"mounts": mounts, "networks": networks, "shape": (vm.cpu, vm.ram), "is_binned": not vm.live}
            yield Thing("VM", vm.name, str(vm.id), data=boot.data, **traits)
            if vm.tech_status == "STARTED":
                yield Thing("guest", f"of {vm.name}", f"{vm.id}, boot {vm.boots}", str(vm.id), is_running=True)


class Outsider:
    """Each act returns something true if it did anything."""

    def __init__(self, state):
        self._state = state
        self._copies = set()

    def mount(self, disk_name, vm_name):
        """The outsider makes the disk or the VM if need be."""
        disk, vm = self._find(disk_name), self._find(vm_name)
        if (disk and (disk.compute_id or not disk.live)) or (vm and not vm.live):
            return False
        disk = disk or self._add(disk_name)
        disk.compute_id, disk.status = (vm or self._add(vm_name)).id, "ASSIGNED"
        return True

    def unmount(self, name):
        if can := (disk := self._find(name)) and disk.compute_id:
            disk.compute_id, disk.status = 0, "CREATED"
        return can

    def connect(self, name):
        vm = self._find(name)
        if can := vm and vm.status == "ENABLED" and [nic.net_type for nic in vm.interfaces] == ["VINS"]:
            vm.interfaces.append(self._state.new_interface("EXTNET", 3, "", vm.interfaces))
        return can

    def remake(self, name):
        """Another of the same name, a day later, with the description of the old one."""
        if not (found := self._find(name)):
            return False
        self._discard(found, permanently=True)
        self._add(name, desc=found.desc).created += 86400
        return True

    def switch(self, name):
        if can := (vm := self._find(name)) and vm.status == "ENABLED":
            vm.tech_status, vm.boots = "STOPPED" if vm.tech_status == "STARTED" else "STARTED", vm.boots + 1
        return can

    def write(self, name, when):
        if can := (vm := self._find(name)) and (vm.tech_status == "STARTED" or when != "if it runs"):
            for disk in self._state.disks_of(vm):
                disk.data += "+"
        return can

    def rescale(self, name, size):
        if vm := self._find(name):
            vm.cpu, vm.ram = size, size * 1024
        return vm

    def bin(self, name):
        return (found := self._find(name)) and found.live and self._discard(found, permanently=False)

    def restore(self, name):
        found = self._find(name)
        if not found or found.live:
            return False
        if name in MACHINES:
            restore(self._state, found.id)
            found.status = "ENABLED"
        else:
            found.status = "CREATED"
        return True

    def recreate(self, name):
        """Another of the same name, with other data."""
        return (found := self._find(name)) and self._discard(found, permanently=True) and self._add(name)

    def export(self, name, new_name):
        """A copy, with the data and the description."""
        original = self._find(name)
        if not original or original.id in self._copies or self._find(new_name):
            return False
        copy = self._add(new_name, desc=original.desc)
        self._holder(copy).data = self._holder(original).data
        self._copies.add(copy.id)
        return True

    def _find(self, name):
        everything = (*self._state.disks.values(), *self._state.computes.values())
        named = [each for each in everything if each.name == name and each.status != "DESTROYED"]
        return max(named, key=lambda each: (each.live, each.id), default=None)

    def _add(self, name, **fields):
        if name in (*MACHINES, "other"):
            return self._state.add_compute(name, networks=[("VINS", 20)], tech_status="STARTED", **fields)
        return self._state.add_disk(name, **fields)

    def _holder(self, found):
        return self._state.disks_of(found)[0] if found.name in MACHINES else found

    def _discard(self, found, *, permanently):
        if found.name in MACHINES:
            discard_compute(self._state, found, permanently, detach_disks=True)
        else:
            found.compute_id, found.status = 0, "DESTROYED" if permanently else "DELETED"
        return True
