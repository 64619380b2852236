"""The commands that need no server must not pay for Prefect."""

import re
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.lab import Lab
from benchmarks.programs import HERE, vmflow_executable
from benchmarks.table import Check, race

COMMANDS = {
    "`vmflow --help`": ["--help"],
    "`vmflow validate`": ["validate", str(HERE.parent / "deployments" / "examples" / "demo.yaml")],
}
IMPORT_PREFECT = "import prefect"


def startup(lab: Lab) -> Iterator[Check]:
    for name, arguments in COMMANDS.items():
        ours, prefect = [], []
        for _ in range(lab.repeats):
            ours.append(lab.vmflow(name, *arguments))
            prefect.append(lab.time(IMPORT_PREFECT, sys.executable, "-c", IMPORT_PREFECT))
        yield race(name, ours, "importing Prefect", prefect, "under", 0.5)
        modules = _imported(lab, arguments)
        of_prefect = sum(module.partition(".")[0] == "prefect" for module in modules)
        yield Check(name, f"{len(modules)} modules imported", "of Prefect", of_prefect, "at most", 0)


def _imported(lab: Lab, arguments: list[str]) -> list[str]:
    command = [sys.executable, "-X", "importtime", str(vmflow_executable()), *arguments]
    trace = subprocess.run(command, env=lab.sandbox.environ(), capture_output=True, text=True, check=True).stderr
    return re.findall(r"^import time: +\d+ \| +\d+ \| +(\S+)$", trace, re.MULTILINE)
