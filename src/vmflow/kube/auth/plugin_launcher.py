"""A program that the library starts in a plugin's place, and that starts the plugin.

The library has no time limit, lets a plugin read our input, and hides its prompts whenever our output is piped.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys


def main(seconds: str, terminal: str, *command: str) -> str | None:
    """`terminal` is ask, show or none. Returns what went wrong."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    request = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
    request["spec"]["interactive"] = terminal == "ask"
    os.environ["KUBERNETES_EXEC_INFO"] = json.dumps(request)
    stdin, stderr = None if terminal == "ask" else subprocess.DEVNULL, subprocess.PIPE
    if terminal != "none":
        with contextlib.suppress(OSError):
            stderr = os.open("/dev/tty", os.O_WRONLY)
    try:
        done = subprocess.run(command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, timeout=float(seconds))
    except subprocess.TimeoutExpired:
        return f"it did not finish in {seconds} s"
    except OSError as error:
        return f"cannot run {command[0]}: {error.strerror}"
    if done.returncode:
        # One that has printed a credential may repeat it.
        complaint = b"Run it yourself to see why" if done.stdout.strip() else done.stderr or b""
        return f"it ended with status {done.returncode}. {complaint.decode(errors='replace')}"
    sys.stdout.buffer.write(done.stdout)
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
