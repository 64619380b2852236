"""Serve a simulated DECORT controller on 127.0.0.1 until interrupted."""

import argparse
import json
import signal
import sys
from pathlib import Path

from vmflow.sandbox.decort import VERSIONS, Guesses, Simulator
from vmflow.sandbox.tls import write_private


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m vmflow.sandbox.decort", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--version", choices=VERSIONS, default="4.6", help="of the platform; default: 4.6")
    parser.add_argument("--directory", type=Path, required=True, help="gets env.json once the controller serves")
    parser.add_argument("--tls", action="store_true", help="serve HTTPS, under a private authority")
    parser.add_argument("--latency", type=float, default=0, help="seconds added to every call")
    parser.add_argument("--contrary", action="store_true", help="make the opposite guesses")
    options = parser.parse_args()

    stop_signals = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)  # before the server's thread starts, which inherits it
    directory = options.directory.resolve()
    simulator = Simulator(
        options.version,
        tls=options.tls,
        guesses=Guesses.contrary() if options.contrary else Guesses(),
        port=options.port,
        directory=directory,
        latency=options.latency,
    )
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with simulator:
            write_private(directory / "env.json", json.dumps(simulator.env, indent=2).encode())
            signal.sigwait(stop_signals)
            (directory / "env.json").unlink(missing_ok=True)
    except (OSError, OverflowError) as error:
        sys.exit(f"cannot serve on port {options.port} from {directory}: {error}")


if __name__ == "__main__":
    main()
