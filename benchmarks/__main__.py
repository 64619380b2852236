"""`python -m benchmarks [ROW ...]` prints the table on standard output, and each measurement on standard error."""

import argparse
import os
import platform
import sys
from importlib.metadata import version

from benchmarks import chains, decort, flat, growth, guests, serving, single, startup
from benchmarks.lab import Lab, Void
from benchmarks.table import Check, markdown
from vmflow.sandbox import Sandbox

# Each group has a sandbox of its own, and its largest row comes last, so that no row's objects weigh on another.
GROUPS = [
    {
        "startup": startup.startup,
        "1": single.one,
        "playbook": single.playbook,
        "decort": decort.machines,
        "chains": chains.chains,
        "guests": guests.guests,
        "100": flat.hundred,
        "mapped": flat.mapped,
        "1000": flat.thousand,
        "kubectl": flat.against_kubectl,
        "10000": flat.ten_thousand,
    },
    {"namespaces": growth.namespaces, "looking": growth.looking, "cloud-inits": growth.cloud_inits},
    {"crowd": single.crowd},
    {"serve": serving.first_write, "rollout": serving.rollout},
]
ROWS = {name: measure for group in GROUPS for name, measure in group.items()}


def main() -> int:
    """A missed target is a result. Only a measurement that could not be made is a failure."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure vmflow against its targets.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median; 3 by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - ROWS.keys():
        parser.error(f"unknown row {', '.join(sorted(unknown))}; choose from {', '.join(ROWS)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")

    checks: list[Check] = []
    status = 0
    for names in filter(None, ([name for name in group if name in (arguments.rows or ROWS)] for group in GROUPS)):
        with Sandbox() as sandbox:
            lab = Lab(sandbox, arguments.repeats)
            # A server's first flow run is slower than all the others.
            flat.Volumes(lab, 1).vmflow("apply")
            for name in names:
                try:
                    checks += ROWS[name](lab)
                except Void as error:
                    print(f"Row {name} is void: {error}", file=sys.stderr)
                    status = 1
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    software = f"Python {platform.python_version()}, Prefect {version('prefect')}"
    print(f"{markdown(checks)}\n\nMedians of {arguments.repeats}. {machine}, {software}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
