"""`python -m vmflow.sandbox.installer PACKAGE PREFIX` installs one conda-forge package."""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler

from vmflow.sandbox.binaries import INSTALLED_MARK
from vmflow.sandbox.files import locked


async def install(package: str, prefix: Path) -> None:
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def install_once(package: str, prefix: Path) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    # A prefix cannot be built elsewhere and renamed: its path is written into the files.
    with locked(prefix.with_name(f"{prefix.name}.lock")):
        if not (prefix / INSTALLED_MARK).exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(install(package, prefix))
            (prefix / INSTALLED_MARK).touch()


if __name__ == "__main__":
    try:
        install_once(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:  # rattler's errors have no common base
        sys.exit(str(error))
