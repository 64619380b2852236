"""Prints prefect.yaml: the catalogue in the form that `prefect deploy` reads."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from vmflow.deployments import WORK_POOL
from vmflow.deployments.catalogue import NAME, TAG, Entry, catalogue

_HEADER = """\
# `make docs` writes this file from deployments/catalogue.py. For deployments of your own, edit a copy.
# Keep secrets and cloud-init out of it: `prefect deploy` fills in or blanks whatever stands in double braces.
"""


def project_file() -> str:
    # With no pull step, a worker runs the flows from the installed package.
    project = {"name": "vmflow", "pull": [], "deployments": [_deployment(entry) for entry in catalogue()]}
    walk_tree(project)
    yaml, text = YAML(), io.StringIO()
    yaml.indent(sequence=4, offset=2)
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(project, text)
    return _HEADER + text.getvalue()


def _deployment(entry: Entry) -> dict[str, Any]:
    schedules = [
        {"slug": schedule.slug, "cron": schedule.cron, "timezone": "UTC", "active": False}
        | ({"parameters": schedule.parameters} if schedule.parameters else {})
        for schedule in entry.schedules
    ]
    return {
        "name": NAME,
        "entrypoint": entry.entrypoint,
        "tags": [TAG],
        "work_pool": {"name": WORK_POOL},
        "description": entry.description,
        **({"schedules": schedules} if schedules else {}),
    }


if __name__ == "__main__":
    print(project_file(), end="")
