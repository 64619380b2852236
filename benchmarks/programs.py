"""The contenders' executables, each as its own installer would leave it."""

import compileall
import functools
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import vmflow
from vmflow.sandbox.binaries import PACKAGES, cache_directory, conda_prefix

HERE = Path(__file__).parent
_BIN = Path(sys.executable).parent


@functools.cache
def vmflow_executable() -> Path:
    # An editable install has no bytecode, and gets none under PYTHONDONTWRITEBYTECODE.
    for package in ("vmflow", "ansible_collections/vmflow"):
        compileall.compile_dir(Path(vmflow.__file__).parent.parent / package, quiet=1)
    return _BIN / "vmflow"


def kubectl() -> Path:
    """The pinned one, whatever is on PATH."""
    return conda_prefix(PACKAGES["kubectl"]) / "bin" / "kubectl"


def ansible_bin() -> Path:
    """The `bin` of an environment that holds peers.txt, installed on first use."""
    pins = HERE / "peers.txt"
    prefix = cache_directory() / "programs" / f"ansible-{zlib.crc32(pins.read_bytes() + sys.version.encode()):08x}"
    installed = prefix / ".installed"
    if not installed.exists():
        print(f"Installing Ansible into {prefix}", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        uv = [str(_BIN / "uv"), "--quiet"]
        subprocess.run([*uv, "venv", "--python", sys.executable, prefix], check=True)
        subprocess.run([*uv, "pip", "install", "--python", prefix, "--requirement", pins], check=True)
        # Of the hundred collections in the package, only this one is worth the time to compile.
        [packages] = prefix.glob("lib/*/site-packages")
        for package in [*packages.iterdir(), packages / "ansible_collections" / "kubernetes"]:
            if package.is_dir() and package.name != "ansible_collections":
                compileall.compile_dir(package, quiet=2, workers=0)
        installed.touch()
    return prefix / "bin"
