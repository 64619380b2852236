"""Runs the command line in real processes, forked from one that has imported everything: that is most of their cost."""

import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_LOADED_LATE = ("prefect.flow_engine", "prefect.task_engine", "httpcore")


@dataclass(frozen=True)
class Ended:
    status: int
    seconds: float
    stdout: str
    stderr: str

    @property
    def steps(self):
        """Those of the printed result, if there is one."""
        with suppress(ValueError):
            return json.loads(self.stdout).get("steps", {})
        return {}


class Command:
    """One `vmflow` process. Its output goes to files named after `stem`."""

    def __init__(self, address, arguments, env, stem):
        self._outputs = [stem.with_suffix(".out"), stem.with_suffix(".err")]
        self._link = socket.socket(socket.AF_UNIX)
        self._link.connect(str(address))
        self._began = time.monotonic()
        order = {"arguments": arguments, "env": env, "outputs": self._outputs}
        self._link.sendall(json.dumps(order, default=str).encode() + b"\n")

    def kill(self):
        with suppress(OSError):  # It has ended.
            self._link.shutdown(socket.SHUT_WR)

    def wait(self, limit):
        """It is killed once it has run for `limit` seconds."""
        overdue = threading.Timer(limit, self.kill)
        overdue.start()
        with self._link:
            status = int(self._link.recv(16))
        overdue.cancel()
        return Ended(status, time.monotonic() - self._began, *(path.read_text() for path in self._outputs))


@contextmanager
def fork_server(environment):
    """Gives a function that starts a `Command`."""
    with tempfile.TemporaryDirectory(prefix="vmflow-forks-") as directory, socket.socket(socket.AF_UNIX) as listener:
        address = Path(directory) / "socket"
        listener.bind(str(address))
        listener.listen(256)
        command = [sys.executable, "-P", __file__, str(listener.fileno())]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()], **pipes) as server:
            listener.close()
            assert server.stdout.readline(), "the fork server did not start"
            yield lambda arguments, env, stem: Command(address, arguments, env, stem)


def _warm_up():
    from vmflow.cli.with_prefect import prepare_prefect

    prepare_prefect()
    for name in ("cli", "decort", "kube", "pipeline", "engine", "operations", "flowrun", "flows"):
        package = importlib.import_module(f"vmflow.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    for name in ("vmflow.blocks", *_LOADED_LATE):
        importlib.import_module(name)
    gc.freeze()


def _next_order(listener):
    """Returns only in a new process, which is to carry the order out. The server ends with its standard input."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as link:
            if os.fork() == 0:
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                with link.makefile() as lines:
                    order = json.loads(lines.readline())
                if child := os.fork():
                    _attend(child, link)
                return order
    os._exit(0)


def _attend(child, link):
    """Report the child's exit status, and kill it if the other end hangs up first."""

    def kill_on_hang_up():
        with suppress(OSError):
            link.recv(1)
        os.kill(child, signal.SIGKILL)

    threading.Thread(target=kill_on_hang_up, daemon=True).start()
    # It is left unreaped, so that its id cannot pass to another process before this one has gone.
    ended = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    with suppress(OSError):
        link.sendall(str(ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status).encode())
    os._exit(0)


def _carry_out(order):
    import prefect.context

    from vmflow.cli import main

    for descriptor, path in enumerate(order["outputs"], 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), descriptor)
    os.environ.update(order["env"])
    prefect.context.GLOBAL_SETTINGS_CONTEXT = prefect.context.root_settings_context()  # They were read on import.
    return main(order["arguments"])


if __name__ == "__main__":
    _warm_up()
    print("ready", flush=True)
    sys.exit(_carry_out(_next_order(socket.socket(fileno=int(sys.argv[1])))))
