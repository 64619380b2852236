"""`vmflow sandbox up` and `vmflow sandbox run`. Standard output is left to the exports, or to the command."""

import importlib.util
import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

from cyclopts import App, Parameter

if TYPE_CHECKING:
    from vmflow.sandbox import Sandbox

__all__ = ["app", "running_sandbox"]

app = App(name="sandbox", help="Run a throwaway Kubernetes control plane, Prefect server and DECORT simulator.")

_EXTRA_MODULES = ("cryptography", "rattler", "starlette", "uvicorn")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@Parameter(name="*")
@dataclass(frozen=True)
class Options:
    only: str | None = None
    """The parts to start, with commas: kubernetes, decort, prefect. All three by default."""
    crds: Path | None = None
    """A directory of CRDs to install in place of the bundled ones."""
    kubevirt: Literal["1.2", "1.3", "harvester-1.7", "newest"] = "newest"
    """The release of KubeVirt to play."""
    decort_version: Literal["3.8.6", "3.8.8", "4.6"] = "4.6"
    """The version of DECORT to simulate."""
    decort_tls: Annotated[bool, Parameter(negative=())] = False
    """Serve DECORT over TLS, with a certificate of the sandbox's own."""
    postgresql: Annotated[bool, Parameter(negative=())] = False
    """Put Prefect on PostgreSQL instead of SQLite, for many runs at once."""


_DEFAULTS = Options()


@app.command
def up(*, options: Options = _DEFAULTS) -> None:
    """Run a sandbox until Ctrl-C, and print the lines that point another shell at it."""
    with running_sandbox(**vars(options)) as sandbox, suppress(KeyboardInterrupt), _on_stop_signals(_interrupt):
        lines = [f"unset {name}" for name in sorted(os.environ.keys() - sandbox.environ().keys())]
        lines += [f"export {name}={shlex.quote(value)}" for name, value in sandbox.env.items()]
        print("\n".join(lines), flush=True)
        _say("Paste these lines into another shell. Ctrl-C stops the sandbox.")
        while True:
            sandbox.check()
            time.sleep(0.5)


@app.command
def run(*command: str, options: Options = _DEFAULTS) -> NoReturn:
    """Run one command in a sandbox, and exit with its status.

    Parameters
    ----------
    command
        The command and its arguments, after `--`.
    """
    if not command:
        _fail("Give the command to run: vmflow sandbox run [OPTIONS] -- COMMAND", 2)
    program, *arguments = command
    if not shutil.which(program) and program != "kubectl":
        _fail(f"{program}: command not found", 127)
    with running_sandbox(**vars(options)) as sandbox:
        if program == "kubectl":
            from vmflow.sandbox.binaries import find_program

            program = str(find_program(program))
        try:
            status = _run_passing_on_signals(sandbox, [program, *arguments])
        except OSError as error:
            _fail(f"{program}: {error.strerror}", 126)
    raise SystemExit(status if status >= 0 else 128 - status)


@contextmanager
def running_sandbox(
    only: str | None = None,
    crds: Path | None = None,
    decort_version: str = "4.6",
    decort_tls: bool = False,
    postgresql: bool = False,
    kubevirt: str = "newest",
) -> Iterator["Sandbox"]:
    """A sandbox for a command to use: progress goes to standard error, and a failure exits with a plain message."""
    if not all(importlib.util.find_spec(module) for module in _EXTRA_MODULES):
        _fail("The sandbox needs extra packages. Install vmflow with its sandbox extra: vmflow[sandbox].", 2)
    from vmflow.sandbox import Sandbox, SandboxError

    try:
        sandbox = Sandbox(only, crds, decort_version, kubevirt=kubevirt, decort_tls=decort_tls, postgresql=postgresql)
    except ValueError as error:
        _fail(str(error), 2)
    _say(f"Starting the sandbox: {', '.join(sandbox.parts)}")
    try:
        with _progress_shown(), _on_stop_signals(_exit), sandbox:
            add_blocks(sandbox)
            if "prefect" in sandbox.parts:
                _say(f"Prefect UI: {sandbox.env['PREFECT_API_URL'].removesuffix('/api')}")
                _say(f"Its login, to be typed whole: {sandbox.env['PREFECT_API_AUTH_STRING']}")
            _say(f"The sandbox is ready. Its logs are in {sandbox.directory / 'logs'}")
            yield sandbox
    except SandboxError as error:
        _fail(str(error), 1)


def add_blocks(sandbox: "Sandbox") -> None:
    """Save the Prefect blocks that a started sandbox holds. The tests' shared sandbox gets them from here too."""
    if {"prefect", "decort"} <= set(sandbox.parts):
        # In a process of its own, because Prefect reads its settings once, on import.
        command = [sys.executable, "-m", "vmflow.cli.sandbox_block"]
        subprocess.run(command, env=sandbox.environ(), check=True, stdin=subprocess.DEVNULL, stdout=sys.__stderr__)


def _run_passing_on_signals(sandbox: "Sandbox", command: list[str]) -> int:
    received: list[int] = []
    with _on_stop_signals(received.append), sandbox.command(command) as process:
        while process.poll() is None:
            while received:
                number = received.pop(0)
                if not (number == signal.SIGINT and _in_foreground()):  # the terminal gave the command its own Ctrl-C
                    process.send_signal(number)
            time.sleep(0.05)
    return process.returncode


@contextmanager
def _progress_shown() -> Iterator[None]:
    logger, handler = logging.getLogger("vmflow.sandbox"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _on_stop_signals(react: Callable[[int], None]) -> Iterator[None]:
    with ExitStack() as restore:
        for number in _STOP_SIGNALS:
            if number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN:
                continue  # under nohup
            restore.callback(signal.signal, number, signal.signal(number, lambda received, _: react(received)))
        yield


def _exit(number: int) -> NoReturn:
    raise SystemExit(128 + number)


def _interrupt(_: int) -> NoReturn:
    raise KeyboardInterrupt


def _in_foreground() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _fail(message: str, status: int) -> NoReturn:
    _say(message)
    raise SystemExit(status)
