"""Cleans up after a sandbox whose owner was killed.

The keeper leads the process group of all the sandbox's servers. Its standard input is a pipe from the owner, which
closes however the owner dies. The last line sent is the id of the user's command, or 0 when none is running.
"""

import contextlib
import os
import shutil
import signal
import sys
import time
from pathlib import Path


def keep(directory: Path) -> None:
    command = int(["0", *sys.stdin][-1])
    group = os.getpgrp()
    if os.fork():
        os.wait()
        return
    os.setsid()  # step out of the group, to outlive it
    os.killpg(group, signal.SIGKILL)
    if command:
        with contextlib.suppress(ProcessLookupError):
            os.kill(command, signal.SIGTERM)
    for _ in range(50):  # a dying server may still add a file
        shutil.rmtree(directory, ignore_errors=True)
        if not directory.exists():
            return
        time.sleep(0.1)


if __name__ == "__main__":
    keep(Path(sys.argv[1]))
