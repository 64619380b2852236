"""Where a DECORT VM's guest can be reached, the key that it is known by, and the wait for its boot."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from vmflow.core.errors import NotReady, PlatformError, TransientError
from vmflow.core.marks import HOST_KEY
from vmflow.core.resource import Resource
from vmflow.core.values import any_case
from vmflow.core.waiting import Verdict, failed
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.records import Compute, Forward, Vins
from vmflow.guest.boot import Boot
from vmflow.guest.options import LOGIN_LEVELS, SSH_PORT, Ssh, checked_login, default_level
from vmflow.guest.shell import Door, Shell
from vmflow.guest.ways import over_tcp

_Level = Literal["running", "ssh", "cloud-init"]
WaitFor = Annotated[
    Annotated[_Level, any_case(_Level)] | None,
    Field(description="What a guest that is to run must reach. Unset: cloud-init if `ssh` has a private key."),
]

UNREACHABLE = "it has no public address, and no port forward to its SSH port; give it one of the two"
_NEW_KEY = f"if you know why, apply the VM once with tags: {{{HOST_KEY}: null}}"


class Endpoint(NamedTuple):
    address: str
    port: int


def takes_wait_default(value: object) -> bool:
    """A file's `defaults` may hold a level that is meant for its KubeVirt steps."""
    return str(value).lower() in LOGIN_LEVELS


def endpoint_of(
    vm: Compute, vinses: Mapping[int, Vins], forwards: Sequence[Forward], ssh: Ssh | None
) -> Endpoint | None:
    port = ssh.port if ssh else SSH_PORT
    for interface in vm.interfaces_on("EXTNET"):
        return Endpoint(interface.ip_address, port)
    for interface in vm.interfaces_on("VINS"):
        gateway = vinses[interface.net_id].nat_ip if interface.net_id in vinses else None
        for each in forwards if gateway else ():
            is_ours = each.local_ip in ("", interface.ip_address) and each.protocol.lower() in ("", "tcp")
            if gateway and is_ours and each.local_port == port:
                return Endpoint(gateway, each.public_port_start)
    return None


async def vinses_of(cloud: Cloud, vm: Compute, also: Iterable[int] = ()) -> dict[int, Vins]:
    ids = {*(interface.net_id for interface in vm.interfaces_on("VINS")), *also}
    return {vins.id: vins for vins_id in sorted(ids) if (vins := await cloud.vins(vins_id))}


async def forwards_of(cloud: Cloud, vm: Compute) -> list[Forward]:
    interfaces = vm.interfaces_on("VINS")
    gateways = [vins for vins in (await vinses_of(cloud, vm)).values() if vins.nat_ip]
    if len(interfaces) == 1 and gateways:
        call = "compute/pfwList"
        return [Forward.read(call, item) for item in await cloud.client.items(call, {"computeId": vm.id}, paged=False)]
    forwards, call = [], "vins/natRuleList"
    for vins in gateways:
        addresses = {interface.ip_address for interface in interfaces if interface.net_id == vins.id}
        items = await cloud.client.items(call, {"vinsId": vins.id}, paged=False)
        ours = (item for item in items if item.get("localIp") in addresses or item.get("vmId") == vm.id)
        forwards += [Forward.read(call, {**item, "vinsId": vins.id}) for item in ours]
    return forwards


async def door_of(cloud: Cloud, vm: Compute, ssh: Ssh) -> Door | None:
    forwards = [] if vm.interfaces_on("EXTNET") else await forwards_of(cloud, vm)
    endpoint = endpoint_of(vm, await vinses_of(cloud, vm), forwards, ssh)
    return endpoint and Door(partial(over_tcp, *endpoint), vm.tags.get(HOST_KEY), _NEW_KEY)


async def pin(step: Resource[Any, Cloud], vm: Compute, host_key: str) -> None:
    """It goes past the gate and is no change, since it only adds a mark."""
    if HOST_KEY in vm.tags:
        return
    await step.before_write()
    if (pinned := (await step.session.get(Compute, vm.id)).tags.get(HOST_KEY)) is None:
        try:
            await step.session.client.write("compute/tagAdd", {"computeId": vm.id, "key": HOST_KEY, "value": host_key})
        except TransientError:
            raise
        except PlatformError as error:
            raise PlatformError(f"its host key could not be pinned in a tag: {error}", error.status) from None
        step.notes.append(f"its host key is pinned from now on: {host_key}")
    elif pinned != host_key:
        raise NotReady(f"its host key has changed from {pinned} to {host_key}; {_NEW_KEY}")


class Login:
    """A step's wait for the guest of its VM."""

    def __init__(self, step: Resource[Any, Cloud], ssh: Ssh | None, wait_for: str | None) -> None:
        self.level = wait_for or default_level(ssh) or "running"
        self.is_wanted = self.level in LOGIN_LEVELS
        self.has_reached = False
        self.boot_id: str | None = None
        self._step = step
        self._ssh = ssh

    async def look(self, vm: Compute | None, earlier_boot: str | None = None) -> None:
        """Once, for a plan. Until its key is pinned, a guest has not reached the level."""
        checked_login(self._ssh, self.level)
        self.has_reached = False
        if vm and vm.live and vm.tech_status == "STARTED" and (boot := await self._boot(vm, earlier_boot)):
            try:
                self.has_reached = (await boot.ask()).ready and HOST_KEY in vm.tags
                self.boot_id = boot.boot_id
            except NotReady:
                return  # The wait says it. A changed key must not keep a step from stopping the VM.
            finally:
                await boot.shell.aclose()

    def is_due(self, *, is_to_run: bool, has_work: bool) -> bool:
        """Whether the plan has a wait."""
        return self.is_wanted and self._step.spec.wait and is_to_run and (has_work or not self.has_reached)

    async def wait(self, vm: Compute, earlier_boot: str | None = None) -> None:
        if not self.is_wanted:
            return
        if (boot := await self._boot(vm, earlier_boot)) is None:
            raise NotReady(f"{self._step.label}: {UNREACHABLE}")

        async def check() -> Verdict:
            try:
                return await boot.ask()
            except NotReady as error:
                return failed(error.reason)

        try:
            await self._step.waiter.until(check, changed=asyncio.Event())
        finally:
            await boot.shell.aclose()
        await pin(self._step, vm, boot.shell.host_key or "")
        self.has_reached = True

    async def _boot(self, vm: Compute, earlier_boot: str | None) -> Boot | None:
        if not (self.is_wanted and self._ssh):
            return None
        door = await door_of(self._step.session, vm, self._ssh)
        return door and Boot(Shell(door, self._ssh), self.level, earlier_boot)
