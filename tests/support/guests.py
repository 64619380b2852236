"""Keys, and a real OpenSSH server on loopback, whose one user has a home of its own."""

import os
import subprocess
from pathlib import Path

import asyncssh

from support.waiting import eventually
from vmflow.sandbox.binaries import conda_prefix


def new_key():
    key = asyncssh.generate_private_key("ssh-ed25519")
    return key.export_private_key().decode(), key.export_public_key().decode().strip()


PRIVATE_KEY, PUBLIC_KEY = new_key()
SSH = {"user": "ops", "authorized_keys": [PUBLIC_KEY], "private_key": PRIVATE_KEY}
IMAGE = "https://images.example/ubuntu.qcow2"
SHORT = {"image": IMAGE, "disk_size": "1Gi", "memory": "1Gi"}
BROKEN = {"runcmd": ["false"]}
"""Cloud-init fails on it, in the sandbox and in a real guest."""


def children_of(pid):
    found = (each.read_text().split() for each in Path(f"/proc/{pid}/task").glob("*/children"))
    return [int(child) for children in found for child in children]


class OpenSsh:
    """nss_wrapper gives it a list of users of its own, so that it needs none on this machine."""

    def __init__(self, directory, port):
        self.port, self.home, self._directory = port, directory / "home", directory
        self.home.mkdir()
        uid, gid = os.getuid(), os.getgid()
        (directory / "passwd").write_text(f"ops:x:{uid}:{gid}::{self.home}:/bin/sh\nsshd:x:65534:65534::/:/bin/false\n")
        (directory / "group").write_text(f"ops:x:{gid}:\n")
        (directory / "keys").write_text(PUBLIC_KEY)
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": directory / "host_key",
            "AuthorizedKeysFile": directory / "keys",
            "PidFile": "none",
            **dict.fromkeys(("StrictModes", "PasswordAuthentication", "PerSourcePenalties"), "no"),
        }
        (directory / "config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        if uid == 0:  # Started by root, it confines its first steps to this.
            Path("/var/empty").mkdir(0o755, exist_ok=True)
        self._process = None

    def start(self):
        """With a new host key."""
        directory, key = self._directory, self._directory / "host_key"
        key.touch(0o600)
        key.write_text(new_key()[0])
        users = {
            "LD_PRELOAD": str(conda_prefix("nss_wrapper") / "lib/libnss_wrapper.so"),
            **{f"NSS_WRAPPER_{name.upper()}": str(directory / name) for name in ("passwd", "group")},
        }
        log = directory / "log"
        log.write_text("")
        command = [conda_prefix("openssh") / "bin/sshd", "-D", "-f", directory / "config", "-E", log]
        self._process = subprocess.Popen(command, env=users)
        eventually(lambda: "Server listening" in log.read_text() or self._process.poll(), log.read_text)
        assert self._process.poll() is None, log.read_text()
        return self

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def cut_connections(self):
        sessions = children_of(self._process.pid)
        for pid in [*sessions, *(child for each in sessions for child in children_of(each))]:
            if "sshd" in Path(f"/proc/{pid}/comm").read_text():
                os.kill(pid, 9)
        assert sessions

    def lines(self, name):
        file = self.home / name
        return file.read_text().splitlines() if file.exists() else []
