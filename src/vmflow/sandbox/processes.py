"""Starts the sandbox's servers, waits for them, and ends them."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import httpx

from vmflow.sandbox.errors import SandboxError

LOOPBACK = "127.0.0.1"
START_TIMEOUT = 300.0  # a server that dies is noticed at once, so this only has to outlast a busy machine
POLL_INTERVAL = 0.1


def reserve_port(stack: contextlib.ExitStack) -> int:
    """A free loopback port, which on Linux the system gives to nobody else until `stack` closes."""
    holder = stack.enter_context(socket.socket())
    # A socket that is bound but not listening lets a server bind the same port, if both set this option.
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((LOOPBACK, 0))
    port: int = holder.getsockname()[1]
    if sys.platform != "linux":
        holder.close()
    return port


def answers(url: str) -> bool:
    """Whether a plain HTTP server answers this URL with success."""
    try:
        # Without TLS there is nothing to verify, and loading the trust store on each poll is slow.
        return httpx.get(url, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False


class Processes:
    """The servers of one sandbox. They share a process group, which ends when this process does."""

    def __init__(self, directory: Path, environment: Mapping[str, str]) -> None:
        self.directory = directory
        self._environment = environment
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._closed = False
        self._ports = contextlib.ExitStack()
        (directory / "logs").mkdir()
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("keeper.py"), directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            process_group=0,
        )

    def free_port(self) -> int:
        with self._lock:
            return reserve_port(self._ports)

    def start(self, name: str, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> None:
        """Start a server, in place of any that has this name."""
        with self._lock:
            self._refuse_if_closed()
            if previous := self._running.pop(name, None):
                previous.kill()
                previous.wait()
            try:
                with self._log(name).open("ab") as log:
                    self._running[name] = subprocess.Popen(
                        command,
                        env={**self._environment, **(env or {})},
                        cwd=self.directory,
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=log,
                        process_group=self._keeper.pid,
                    )
            except OSError as error:
                raise SandboxError(f"Could not start {name}: {error}") from error

    def wait_until(self, name: str, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise SandboxError(f"{name} was not ready after {START_TIMEOUT:.0f} s. {self._last_words(name)}")
            time.sleep(POLL_INTERVAL)

    def check(self) -> None:
        """Raise if a server has ended."""
        with self._lock:
            self._refuse_if_closed()
            for name, process in self._running.items():
                if process.poll() is not None:
                    raise SandboxError(f"{name} ended with status {process.returncode}. {self._last_words(name)}")

    def set_command(self, pid: int | None) -> None:
        """Name a process outside the group that should be terminated if this one is killed."""
        assert self._keeper.stdin
        self._keeper.stdin.write(f"{pid or 0}\n".encode())

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            # Nothing in a sandbox is kept, so no server needs time to shut down.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._keeper.pid, signal.SIGKILL)
            for process in self._running.values():
                process.wait()
            self._keeper.communicate()
            self._ports.close()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise SandboxError("The sandbox has stopped.")

    def _log(self, name: str) -> Path:
        return self.directory / "logs" / f"{name}.log"

    def _last_words(self, name: str) -> str:
        lines = self._log(name).read_text(errors="replace").splitlines()[-15:]
        return "\n  ".join(["Its log ends:", *lines]) if lines else "Its log is empty."
