"""`python stopwatch.py REPORT COMMAND...` runs a command, and writes its seconds and peak memory to REPORT.

It is a process of its own, and a small one, because a child's peak memory starts at that of its parent.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - began
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(report, "w") as file:  # noqa: PTH123
        print(seconds, usage.ru_utime + usage.ru_stime, peak_bytes, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
