"""`vmflow demo`."""

import sys
from importlib.resources import as_file, files
from typing import Annotated

from cyclopts import Parameter

from vmflow.cli.sandbox import running_sandbox


def demo(*, json: Annotated[bool, Parameter(negative=())] = False) -> int:
    """Run an example pipeline in a sandbox: disks and VMs on both platforms, then a scale-down.

    Parameters
    ----------
    json
        Print the result as JSON, alone, on standard output.
    """
    with running_sandbox() as sandbox, as_file(files("vmflow.deployments") / "examples" / "demo.yaml") as example:
        print(f"vmflow apply {example}", file=sys.stderr)
        command = [sys.executable, "-m", "vmflow", "apply", str(example), *(["--json"] if json else [])]
        with sandbox.command(command) as process:
            return process.wait()
