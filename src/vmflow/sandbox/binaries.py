"""Finds the programs that the sandbox runs: on PATH, else from conda-forge in the user's cache."""

import logging
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from vmflow.sandbox.errors import SandboxError

__all__ = ["cache_directory", "conda_prefix", "find_program"]

logger = logging.getLogger(__name__)

PACKAGES = {
    "etcd": "etcd=3.4.16",
    "kube-apiserver": "kubernetes-server=1.34.3",
    "kube-controller-manager": "kubernetes-server=1.34.3",
    "kubectl": "kubernetes-client=1.34.3",
}
INSTALLED_MARK = ".installed"


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vmflow"


def find_program(name: str, package: str | None = None) -> Path:
    """The path of a program. One that is not in PACKAGES needs its `package`, such as "postgresql=17"."""
    if on_path := shutil.which(name):
        return Path(on_path).absolute()
    package = package or PACKAGES[name]
    program = conda_prefix(package) / "bin" / name
    if not program.exists():
        raise SandboxError(f"{program} is missing. Remove {program.parent.parent} to install {package} again.")
    return program


def conda_prefix(package: str) -> Path:
    """The directory that holds a conda-forge package and its dependencies, installed on first use."""
    prefix = cache_directory() / "programs" / re.sub(r"[^\w.-]", "-", package)
    if not (prefix / INSTALLED_MARK).exists():
        logger.info("Installing %s from conda-forge into %s", package, prefix)
        # In a process of its own, the installer can be interrupted and needs no event loop of the caller's.
        command = [sys.executable, "-P", "-m", "vmflow.sandbox.installer", package, str(prefix)]
        installer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if not (prefix / INSTALLED_MARK).exists():
            raise SandboxError(
                f"Could not install {package} from conda-forge: {installer.stderr.strip()}\n"
                "Check the network, or put its programs on PATH."
            )
    return prefix
