"""The sandbox as a whole: starting it, attaching to it, stopping it."""

import json
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from vmflow.sandbox.access import ClusterAccess
from vmflow.sandbox.control_plane import ControlPlane
from vmflow.sandbox.crds import read_crds
from vmflow.sandbox.environment import inherited, isolation
from vmflow.sandbox.errors import SandboxError
from vmflow.sandbox.files import is_locked, locked, write_whole
from vmflow.sandbox.processes import POLL_INTERVAL, Processes
from vmflow.sandbox.servers import start_decort, start_prefect
from vmflow.sandbox.standins.release import RELEASES

PARTS = ("kubernetes", "decort", "prefect")
DECORT_VERSIONS = ("3.8.6", "3.8.8", "4.6")

_STATE = "sandbox.json"
_OWNER_LOCK = "owner.lock"
_RESTART_REQUEST = "restart.request"
_RESTART_ERROR = "restart.error"


class Sandbox:
    """A context manager: entering starts the servers, and leaving ends them and removes their files.

    `only` names the parts to start, as a list or with commas. `crds` is a directory of definitions that take the
    place of the bundled ones. `postgresql` puts Prefect on PostgreSQL, from conda-forge, instead of SQLite.
    `prefect_port` and `prefect_login` are for a caller who has to know them beforehand.
    """

    directory: Path
    env: dict[str, str]

    def __init__(
        self,
        only: str | Iterable[str] | None = None,
        crds: str | Path | None = None,
        decort_version: str = "4.6",
        *,
        kubevirt: str = "newest",
        decort_tls: bool = False,
        postgresql: bool = False,
        prefect_port: int | None = None,
        prefect_login: str | None = None,
    ) -> None:
        self.parts = _choose_parts(only)
        if decort_version not in DECORT_VERSIONS:
            raise ValueError(f"decort_version: {decort_version!r} is not one of {', '.join(DECORT_VERSIONS)}.")
        if kubevirt not in RELEASES:
            raise ValueError(f"kubevirt: {kubevirt!r} is not one of {', '.join(RELEASES)}.")
        self._kubevirt = kubevirt
        self._crds = Path(crds) if crds else None
        if self._crds and not self._crds.is_dir():
            raise ValueError(f"crds: {crds} is not a directory. Name one that holds the definitions' YAML files.")
        self._decort_version = decort_version
        self._decort_tls = decort_tls
        self._postgresql = postgresql
        self._prefect_port = prefect_port
        self._prefect_login = prefect_login
        self._processes: Processes | None = None
        self._cleanup = ExitStack()

    @classmethod
    def attach(cls, directory: str | Path) -> Self:
        """A sandbox that another process started, and will stop."""
        directory = Path(directory).absolute()
        if not (is_locked(directory / _OWNER_LOCK) and (directory / _STATE).exists()):
            raise SandboxError(f"No sandbox is running in {directory}. Start one with `vmflow sandbox up`.")
        state = json.loads((directory / _STATE).read_text())
        sandbox = cls(only=state["parts"])
        sandbox.directory, sandbox.env = directory, state["env"]
        return sandbox

    def __enter__(self) -> Self:
        if hasattr(self, "directory"):
            raise SandboxError("This sandbox was started before. Make a new one.")
        with ExitStack() as cleanup:
            self._start(cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def cluster(self) -> ClusterAccess:
        """The API server's address, users and audit log."""
        self._require_kubernetes()
        return ClusterAccess.load(self.directory / "kubernetes")

    def environ(self) -> dict[str, str]:
        """A whole environment for a command: this process's, less all that could lead to a real system, plus `env`."""
        return inherited() | self.env

    @contextmanager
    def command(self, arguments: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
        """Start a command in the sandbox. Leaving the block waits for it, and an exception terminates it first."""
        processes = self._own_processes()
        try:
            with subprocess.Popen(arguments, env=self.environ()) as process:
                processes.set_command(process.pid)
                try:
                    yield process
                except BaseException:
                    process.terminate()
                    raise
        finally:
            processes.set_command(None)

    def check(self) -> None:
        """Raise if one of the servers has ended, quoting its log."""
        self._own_processes().check()

    def restart_apiserver(self) -> None:
        """Kill the API server, and return when a new one is ready at the same address with the same objects."""
        self._require_kubernetes()
        self._require_running()
        # Only the owner can start a process that ends with the sandbox, so it is asked, through a file.
        request, error = self.directory / _RESTART_REQUEST, self.directory / _RESTART_ERROR
        with locked(self.directory / "restart.lock"):
            error.unlink(missing_ok=True)
            request.touch()
            while request.exists() and is_locked(self.directory / _OWNER_LOCK):
                time.sleep(POLL_INTERVAL)
            self._require_running()
            if error.exists():
                raise SandboxError(error.read_text())

    def _start(self, cleanup: ExitStack) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="vmflow-sandbox-")).resolve()
        cleanup.callback(shutil.rmtree, self.directory, ignore_errors=True)
        cleanup.enter_context(locked(self.directory / _OWNER_LOCK))
        (self.directory / "prefect").mkdir()
        self.env = {"VMFLOW_SANDBOX": str(self.directory), **isolation(self.directory)}

        # Unwound in reverse: ending the processes is what lets the threads that wait for them finish.
        threads = cleanup.enter_context(ThreadPoolExecutor(len(PARTS)))
        processes = self._processes = Processes(self.directory, self.environ())
        cleanup.callback(processes.close)

        starting = []
        if "prefect" in self.parts:
            starting.append(
                threads.submit(start_prefect, processes, self._prefect_port, self._prefect_login, self._postgresql)
            )
        if "decort" in self.parts:
            starting.append(threads.submit(start_decort, processes, self._decort_version, self._decort_tls))
        if "kubernetes" in self.parts:
            control_plane = ControlPlane(processes, read_crds(self._crds), self._kubevirt)
            starting.append(threads.submit(control_plane.start))
            stopped = threading.Event()
            cleanup.callback(stopped.set)
            threading.Thread(
                target=self._serve_restarts, args=(control_plane.start_apiserver, stopped), daemon=True
            ).start()
        for part in as_completed(starting):
            part.result()
        for part in starting:
            self.env |= part.result()
        write_whole(self.directory / _STATE, json.dumps({"parts": self.parts, "env": self.env}))

    def _serve_restarts(self, restart: Callable[[], None], stopped: threading.Event) -> None:
        request = self.directory / _RESTART_REQUEST
        while not stopped.wait(POLL_INTERVAL):
            if request.exists():
                try:
                    restart()
                except SandboxError as error:
                    if stopped.is_set():
                        return
                    (self.directory / _RESTART_ERROR).write_text(str(error))
                request.unlink(missing_ok=True)

    def _own_processes(self) -> Processes:
        if self._processes is None:
            raise SandboxError("Only the process that started a sandbox can do this.")
        return self._processes

    def _require_kubernetes(self) -> None:
        if "kubernetes" not in self.parts:
            raise SandboxError("This sandbox was started without its kubernetes part.")

    def _require_running(self) -> None:
        if not is_locked(self.directory / _OWNER_LOCK):
            raise SandboxError("The sandbox has stopped.")


def _choose_parts(only: str | Iterable[str] | None) -> tuple[str, ...]:
    if only is None:
        return PARTS
    names = [name.strip() for name in (only.split(",") if isinstance(only, str) else only)]
    for name in names or [""]:
        if name not in PARTS:
            raise ValueError(f"only: {name!r} is not a part of the sandbox. Choose from {', '.join(PARTS)}.")
    return tuple(part for part in PARTS if part in names)
