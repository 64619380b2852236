"""What a forked process does."""

import os
import runpy
import sys


def carry_out(run_id: str, env: dict[str, str]) -> None:
    """As `python -m prefect.engine RUN_ID`."""
    os.environ.update(env)
    sys.argv[1:] = [run_id]
    sys.modules.pop("prefect.engine", None)  # Or runpy would warn that it has been imported already.
    runpy.run_module("prefect.engine", run_name="__main__")
