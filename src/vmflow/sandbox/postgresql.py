"""PostgreSQL for the Prefect server. On SQLite, runs that start at the same moment are answered with 503."""

import os
import shutil
import subprocess

from vmflow.sandbox.binaries import conda_prefix
from vmflow.sandbox.errors import SandboxError
from vmflow.sandbox.processes import Processes

_PACKAGE = "postgresql=17"
# PostgreSQL refuses to run as root. In a user namespace it sees another user, and can still read root's cache.
_NOT_AS_ROOT = ["unshare", "--user", "--map-user=65534", "--map-group=65534", "--ipc"]
_SETTINGS = {"listen_addresses": "", "fsync": "off", "synchronous_commit": "off", "dynamic_shared_memory_type": "mmap"}


def can_run_postgresql() -> bool:
    if os.geteuid() != 0:
        return True
    return (
        bool(shutil.which("unshare")) and subprocess.run([*_NOT_AS_ROOT, "true"], capture_output=True).returncode == 0
    )


def start_postgresql(processes: Processes) -> str:
    """Returns the database's URL. It listens only on a socket in the sandbox's private directory."""
    if not can_run_postgresql():
        raise SandboxError("PostgreSQL does not run as root, and user namespaces are not available. Use another user.")
    launcher = _NOT_AS_ROOT if os.geteuid() == 0 else []
    programs, data = conda_prefix(_PACKAGE) / "bin", processes.directory / "postgresql"
    options = ["--username=prefect", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
    made = subprocess.run([*launcher, programs / "initdb", *options, data], capture_output=True, text=True)
    if made.returncode:
        raise SandboxError(f"Could not create the PostgreSQL database: {made.stderr.strip()}")

    settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
    processes.start("postgresql", [*launcher, programs / "postgres", "-D", data, "-k", data, *settings])
    is_ready = [str(programs / "pg_isready"), "--quiet", f"--host={data}", "--username=prefect", "--dbname=postgres"]
    processes.wait_until("postgresql", lambda: subprocess.run(is_ready).returncode == 0)
    return f"postgresql+asyncpg://prefect@/postgres?host={data}"
