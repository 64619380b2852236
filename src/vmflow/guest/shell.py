"""One SSH login to one guest, and the questions of `ask.sh`."""

import asyncio
import base64
import contextlib
import functools
import re
import socket
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from vmflow.core.errors import NotReady, VmflowError
from vmflow.guest.options import Ssh
from vmflow.guest.ways import CHUNK, NoAnswer, Stream, Way

if TYPE_CHECKING:
    import asyncssh

_LOGIN_SECONDS = 15
_ANSWER_SECONDS = 30
_MOST_BYTES = 2**20
_ANSWER = re.compile(rb"^vmflow (\w+)=([A-Za-z0-9+/=]*)$", re.MULTILINE)
# In a fixed order, so that a guest with several keys always shows the one that was pinned.
_HOST_KEY_TYPES = ("ssh-ed25519", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)), "rsa-sha2-512", "ssh-rsa")

Answers = dict[str, bytes]


class Door(NamedTuple):
    way: Way
    host_key: str | None = None
    """The fingerprint to insist on."""
    remedy: str = ""
    """For when the guest has another."""


class Refused(VmflowError):
    """The guest answers, and does not let the user work. That may pass, as once cloud-init has made the user."""


@functools.cache
def program(name: str) -> str:
    return files("vmflow.guest").joinpath(name).read_text()


class Shell:
    """It logs in at the first question, and again after any that has failed."""

    def __init__(self, door: Door, ssh: Ssh) -> None:
        self.host_key: str | None = None
        """As shown in the last login that worked."""
        self._door = door
        self._ssh = ssh
        self._connection: asyncssh.SSHClientConnection | None = None
        self._carrier: asyncio.Task[None] | None = None

    async def ask(self, *question: str | int, variables: str = "") -> Answers:
        """The words of the question are vmflow's own. A user's text travels among the `variables`, quoted."""
        import asyncssh

        try:
            async with asyncio.timeout(_LOGIN_SECONDS):
                connection = self._connection = self._connection or await self._log_in()
            async with asyncio.timeout(_ANSWER_SECONDS):
                return await self._ask(connection, " ".join(map(str, question)), variables)
        except asyncssh.PermissionDenied:
            await self.aclose()
            fingerprint = self._ssh.key().get_fingerprint()
            raise Refused(f"the guest refuses the key {fingerprint} for the user {self._ssh.user}") from None
        except (asyncssh.Error, OSError) as error:
            await self.aclose()
            why = "no answer in time" if isinstance(error, TimeoutError) else str(error) or "connection lost"
            raise NoAnswer(f"SSH on port {self._ssh.port}: {why[:1].lower()}{why[1:]}") from None
        except BaseException:
            self._drop()
            raise

    async def aclose(self) -> None:
        carrier = self._carrier
        self._drop()
        if carrier:
            await asyncio.wait([carrier])

    def _drop(self) -> None:
        if self._connection:
            self._connection.abort()
        if self._carrier:
            self._carrier.cancel()
        self._connection = self._carrier = None

    async def _ask(self, connection: "asyncssh.SSHClientConnection", question: str, variables: str) -> Answers:
        import asyncssh

        # The call stands last, and in braces, so that a text which was cut short does nothing.
        text = f'{program("ask.sh")}\n{variables}\n{{ main "$@"; }}\n'.encode()
        process = await connection.create_process(
            f"sh -s {question}", input=text, encoding=None, stderr=asyncssh.STDOUT
        )
        output = b""
        while len(output) < _MOST_BYTES and (chunk := await process.stdout.read(CHUNK)):
            output += chunk
        process.close()
        answers = {name.decode(): base64.b64decode(value + b"==") for name, value in _ANSWER.findall(output)}
        if "boot_id" in answers:
            return answers
        await process.wait_closed()
        if process.returncode is None:
            raise ConnectionError("the connection was lost")
        said = " ".join(_ANSWER.sub(b"", output).decode(errors="replace").split())[-300:]
        raise Refused(f"the user {self._ssh.user} cannot work in the guest: {said or 'sh said nothing'}")

    async def _log_in(self) -> "asyncssh.SSHClientConnection":
        import asyncssh

        shown: list[str] = []
        pinned = self._door.host_key

        class Client(asyncssh.SSHClient):
            def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
                shown.append(key.get_fingerprint())
                return pinned in (None, shown[-1])

        near, far = socket.socketpair()
        opened = asyncio.get_running_loop().create_future()
        self._carrier = asyncio.create_task(_carry(self._door.way, far, opened))
        self._carrier.add_done_callback(lambda _: far.close())
        try:
            await opened
            # Nothing of this machine's own SSH setup has a say: no config, no agent, no known hosts.
            connection = await asyncssh.connect(
                "guest",
                sock=near,
                username=self._ssh.user,
                client_keys=[self._ssh.key()],
                client_factory=Client,
                known_hosts=([], [], []),
                server_host_key_algs=_HOST_KEY_TYPES,
                preferred_auth="publickey",
                config=None,
                agent_path=None,
                gss_host=None,
                x509_trusted_certs=None,
            )
        except BaseException:
            near.close()
            if pinned and shown and shown[-1] != pinned:
                why = f"its host key has changed from {pinned} to {shown[-1]}, so it may be another machine"
                raise NotReady(f"{why}; {self._door.remedy}") from None
            raise
        self.host_key = shown[-1]
        return connection


async def has_ssh_server(way: Way) -> bool:
    """A sign of life that takes no login. The connection alone is none, since a pod's proxy may take it."""
    with contextlib.suppress(Exception):
        async with asyncio.timeout(_LOGIN_SECONDS), way() as stream:
            return b"SSH-" in await stream.receive()
    return False


async def _carry(way: Way, far: socket.socket, opened: "asyncio.Future[None]") -> None:
    """In a task of its own, because a way must be left by the task that has entered it."""
    loop = asyncio.get_running_loop()
    far.setblocking(False)

    async def pass_on(source: Stream, sink: Stream) -> None:
        while data := await source.receive():
            await sink.send(data)
        raise EOFError

    local = Stream(lambda: loop.sock_recv(far, CHUNK), lambda data: loop.sock_sendall(far, data))
    try:
        async with way() as remote, asyncio.TaskGroup() as both:
            opened.set_result(None)
            both.create_task(pass_on(local, remote))
            both.create_task(pass_on(remote, local))
    except Exception as error:  # Once it is open, SSH hears of any end from its socket.
        if not opened.done():
            opened.set_exception(error)
