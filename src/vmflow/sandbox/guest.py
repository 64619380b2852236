"""A stand-in guest's SSH server. It never runs a command: it answers vmflow's questions from what it has been told."""

import base64
import json
import shlex
import socket
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncssh

SSH_PORT = 22
_RUNCMD_FAILED = "('scripts_user', RuntimeError('Runparts: 1 failures (runcmd) in 1 attempted commands'))"
_SAYS = "The sandbox runs no commands, but a real guest would have run this script.\n"


@dataclass(frozen=True)
class Answer:
    """What a script is made out to do."""

    exit_code: int = 0
    stdout: str = _SAYS
    stderr: str = ""
    seconds: float | None = 0
    """None: it never ends."""


@dataclass
class Job:
    attempt: str
    boot_id: str
    answer: Answer | None
    """None if only `unless` was tried, in vain."""
    is_skipped: bool = False
    is_stopped: bool = False
    has_ended: bool = False
    began: float = field(default_factory=time.monotonic)


@dataclass
class Disk:
    jobs: dict[str, Job] = field(default_factory=dict)
    machine_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @cached_property
    def host_key(self) -> "asyncssh.SSHKey":
        import asyncssh

        return asyncssh.generate_private_key("ssh-ed25519")


@dataclass
class Guest:
    disk: Disk
    boot_id: str
    config: Mapping[str, Any]
    """Its cloud-config."""
    has_configured: bool = True
    scripts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For a text in a script or in an `unless`, the fields of its `Answer`."""

    def lets_in(self, user: str, key: str) -> bool:
        entries = (
            each for each in self.config.get("users") or () if isinstance(each, dict) and each.get("name") == user
        )
        keys = (each.get("ssh_authorized_keys") or each.get("ssh-authorized-keys") or () for each in entries)
        return any(key in str(line).split() for lines in keys for line in lines)

    def boot(self, _: str) -> dict[str, str]:
        if not self.has_configured:
            return {"status": json.dumps({"v1": {"stage": "modules-final"}})}
        fails = any(each in (False, "false", "exit 1") for each in self.config.get("runcmd") or ())
        return {"result": json.dumps({"v1": {"errors": [_RUNCMD_FAILED] * fails}})}

    def log(self, _: str) -> dict[str, str]:
        return {"log": ""}

    def job(self, _: str, digest: str, machine: str, *offsets: str) -> dict[str, str]:
        said = {"machine": self.disk.machine_id, "stdout": "", "stderr": ""}
        said |= {"stdout_from": offsets[0], "stderr_from": offsets[1]}
        if (job := self.disk.jobs.get(digest)) is None:
            return said
        said |= {"attempt": job.attempt, "stopped": "yes" * job.is_stopped, "skipped": "yes" * job.is_skipped}
        said["running"] = "yes" * self._is_running(job)
        if job.answer:
            for name, offset in zip(("stdout", "stderr"), offsets, strict=False):
                said[name] = getattr(job.answer, name).encode()[int(offset) :].decode()
            said |= {"code": str(job.answer.exit_code), "drained": "yes"} if job.has_ended else {}
        return said

    def start(self, text: str, digest: str, machine: str, attempt: str, before: str) -> dict[str, str]:
        earlier = self.disk.jobs.get(digest)
        if (earlier.attempt if earlier else "-") == before and not (earlier and self._is_running(earlier)):
            words = shlex.shlex(shlex.split(text.partition("\nprogram=")[2])[0], posix=True)
            words.whitespace_split = True
            given = dict(str(words.get_token()).split("=", 1) for _ in range(3))
            script, unless = given["vmflow_script"], self._answer(given["vmflow_unless"])
            is_skipped = unless is not None and unless.exit_code == 0
            answer = Answer(stdout="") if is_skipped else (self._answer(script) or Answer()) if script else None
            self.disk.jobs[digest] = Job(attempt, self.boot_id, answer, is_skipped)
        return {}

    def stop(self, _: str, digest: str, machine: str) -> dict[str, str]:
        if (job := self.disk.jobs.get(digest)) and self._is_running(job):
            job.is_stopped = True
        return {}

    def _answer(self, code: str) -> Answer | None:
        return next((Answer(**fields) for text, fields in self.scripts.items() if text in code), None)

    def _is_running(self, job: Job) -> bool:
        if job.answer is None or job.is_stopped or job.boot_id != self.boot_id:
            return False
        job.has_ended |= job.answer.seconds is not None and time.monotonic() - job.began >= job.answer.seconds
        return not job.has_ended


async def serve(guest: Callable[[], Guest | None], sock: socket.socket) -> None:
    """One connection, until it ends. `guest` gives it as it is now, or None once it is down."""
    import asyncssh

    class Server(asyncssh.SSHServer):
        def public_key_auth_supported(self) -> bool:
            return True

        def validate_public_key(self, username: str, key: asyncssh.SSHKey) -> bool:
            now = guest()
            return now is not None and now.lets_in(username, key.export_public_key().decode().split()[1])

    async def answer(process: "asyncssh.SSHServerProcess[bytes]") -> None:
        text, words = (await process.stdin.read()).decode(), (process.command or "").split()
        if (now := guest()) is None:
            process.channel.get_connection().abort()
        elif words[:2] == ["sh", "-s"] and words[2:3] in (["boot"], ["log"], ["job"], ["start"], ["stop"]):
            for name, value in (getattr(now, words[2])(text, *words[3:]) | {"boot_id": now.boot_id}).items():
                process.stdout.write(f"vmflow {name}={base64.b64encode(value.encode()).decode()}\n".encode())
            process.exit(0)
        else:
            process.stderr.write(b"The sandbox runs no commands.\n")
            process.exit(127)

    try:
        if first := guest():
            options: dict[str, Any] = {"process_factory": answer, "encoding": None, "gss_host": None, "config": None}
            connection = await asyncssh.run_server(
                sock, server_factory=Server, server_host_keys=[first.disk.host_key], **options
            )
            await connection.wait_closed()
    except (asyncssh.Error, OSError):
        return
    finally:
        sock.close()
