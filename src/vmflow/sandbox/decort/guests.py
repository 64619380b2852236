"""An HTTP proxy that leads to stand-ins of the VMs' guests, so that their invented addresses are never dialled."""

import asyncio
import contextlib
import socket
from collections import defaultdict
from typing import Any

from vmflow.sandbox.decort.model import Compute
from vmflow.sandbox.decort.state import State
from vmflow.sandbox.guest import SSH_PORT, Disk, Guest, serve


class Guests:
    def __init__(self, state: State) -> None:
        self.disks: dict[int, Disk] = defaultdict(Disk)
        """By the VM's id."""
        self.scripts: dict[str, dict[str, Any]] = {}
        self._state = state

    async def serve(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        async with asyncio.TaskGroup() as connections:
            while True:
                connections.create_task(self._connect((await asyncio.get_running_loop().sock_accept(listener))[0]))

    async def _connect(self, client: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        with client, contextlib.suppress(OSError, ValueError):
            _, target, _ = (await loop.sock_recv(client, 4096)).decode().split(maxsplit=2)
            address, port = target.split(":")
            if (vm := self._behind(address, int(port))) is None or vm.tech_status != "STARTED":
                await loop.sock_sendall(client, b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
                return
            await loop.sock_sendall(client, b"HTTP/1.1 200 OK\r\n\r\n")
            boots = vm.boots
            await serve(lambda: self._guest(vm) if (vm.tech_status, vm.boots) == ("STARTED", boots) else None, client)

    def _guest(self, vm: Compute) -> Guest:
        return Guest(self.disks[vm.id], f"{vm.id}-{vm.boots}", vm.userdata or {}, scripts=self.scripts)

    def _behind(self, address: str, port: int) -> Compute | None:
        self._state.advance()
        with self._state.lock:
            places = [("EXTNET", None, address)] * (port == SSH_PORT) + [
                ("VINS", vins.id, rule.local_ip)
                for vins in self._state.vinses.values()
                for rule in vins.forwards
                if (vins.ext_ip, rule.start, rule.local_port) == (address, port, SSH_PORT)
            ]
            for vm in self._state.computes.values():
                if any(
                    (nic.net_type, nic.net_id if nic.net_type == "VINS" else None, nic.ip) in places
                    for nic in vm.interfaces
                ):
                    return vm
        return None
