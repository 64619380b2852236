"""Asks a step's guests themselves how they are: through the tunnel, and from their serial consoles."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from functools import partial

from vmflow.core.errors import NotReady, PlatformError
from vmflow.core.waiting import READY, Verdict
from vmflow.guest.boot import Boot, last_lines
from vmflow.guest.options import LOGIN_LEVELS, SSH_PORT, Ssh
from vmflow.guest.shell import Door, Shell, has_ssh_server
from vmflow.guest.ways import Way
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.tunnel import tunnel
from vmflow.kube.kinds.guest.spec import WaitLevel
from vmflow.kube.kinds.guest.status import lacks_sign_of_life, level_verdict
from vmflow.kube.needs import Needs
from vmflow.kube.objects import GUEST_CALLS, PODS, Object, dig, is_up, name_of, namespace_of, uid_of

_CONSOLE_LINES = 6
_SECONDS_TO_READ = 5
_SECONDS_TO_BOOT_QUIETLY = 30
_DEAD_END = re.compile(r"Kernel panic|No bootable (device|option)|in emergency mode|grub rescue>|\(initramfs\)")


def add_inside_needs(namespace: str, level: WaitLevel, needs: Needs) -> None:
    if level in LOGIN_LEVELS or level == "address":
        needs.allow(
            "explain" if level == "address" else "plan", GUEST_CALLS, namespace, "get", subresource="portforward"
        )
    if level != "running":
        needs.allow("explain", PODS, namespace, "get", subresource="log")


def way_into(cluster: Cluster, vmi: Object, ssh: Ssh | None) -> Way:
    return partial(tunnel, cluster, namespace_of(vmi), name_of(vmi), ssh.port if ssh else SSH_PORT)


class Inside:
    def __init__(
        self, cluster: Cluster, level: WaitLevel, interface: str | None = None, ssh: Ssh | None = None
    ) -> None:
        self.level: WaitLevel = level
        self.interface = interface
        self.answers: dict[str | None, Verdict] = {}
        """By the guest's UID. A good one stays true for as long as the step lasts."""
        self._cluster = cluster
        self._ssh = ssh
        self._boots: dict[str | None, Boot] = {}
        self._guests: list[Object] = []
        self._is_waiting = False

    async def ask(self, guests: Iterable[Object | None]) -> None:
        self._guests = [*filter(None, guests)]
        due = [vmi for vmi in self._guests if is_up(vmi) and self.answers.get(uid_of(vmi)) != READY]
        try:
            for outcome in await asyncio.gather(*map(self._ask, due), return_exceptions=True):
                if outcome:
                    raise outcome
        finally:
            if not self._is_waiting:
                await self._log_out()

    @contextlib.asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Around a wait. Logins stay open, and a failure gets the last words of a guest that never let us in."""
        self._is_waiting = True
        try:
            yield
        except NotReady as error:
            silent = next(filter(self._is_silent, self._guests), None)
            if not (silent and (lines := await self._console(silent))) or lines in str(error):
                raise
            said = f"; the serial console of {name_of(silent)} ends: {lines}"
            raise type(error)(f"{error}{said}", error.reason + said) from None
        finally:
            self._is_waiting = False
            await self._log_out()

    def _is_silent(self, vmi: Object) -> bool:
        boot, phase = self._boots.get(uid_of(vmi)), dig(vmi, "status.phase")
        has_reached = is_up(vmi) and level_verdict(vmi, self.level, self.interface, self.answers.get(uid_of(vmi))).ready
        return phase in ("Running", "Failed") and not has_reached and not (boot and boot.boot_id)

    async def _ask(self, vmi: Object) -> None:
        uid, way = uid_of(vmi), way_into(self._cluster, vmi, self._ssh)
        if self.level == "address" and lacks_sign_of_life(vmi, self.interface) and await has_ssh_server(way):
            self.answers[uid] = READY
        if self.level not in LOGIN_LEVELS or self._ssh is None:
            return
        boot = self._boots[uid] = self._boots.get(uid) or Boot(Shell(Door(way), self._ssh), self.level)
        verdict = await boot.ask()
        is_late = verdict.state == "waiting" and not boot.boot_id and boot.seconds > _SECONDS_TO_BOOT_QUIETLY
        if verdict.ready:
            await boot.shell.aclose()
        elif is_late and _DEAD_END.search(lines := await self._console(vmi)):
            verdict = replace(verdict, state="fault", reason=f"it has not booted; its serial console ends: {lines}")
        self.answers[uid] = verdict

    async def _console(self, vmi: Object) -> str:
        """Empty if it is turned off, or may not be read."""
        with contextlib.suppress(PlatformError, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_READ):
                pods = self._cluster.store(PODS, namespace_of(vmi))
                await pods.sync()
                launchers = (pod for pod in pods.owned_by(uid_of(vmi)) if name_of(pod).startswith("virt-launcher-"))
                for pod in sorted(launchers, key=lambda pod: pod["metadata"]["creationTimestamp"])[-1:]:
                    query = {"container": "guest-console-log", "tailLines": "40", "limitBytes": "65536"}
                    text = await self._cluster.client.text(PODS.path(namespace_of(vmi), name_of(pod), "log"), query)
                    return last_lines(text, _CONSOLE_LINES)
        return ""

    async def _log_out(self) -> None:
        await asyncio.gather(*(boot.shell.aclose() for boot in self._boots.values()))
