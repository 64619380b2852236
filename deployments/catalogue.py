"""Every deployment, once. `vmflow serve` and `vmflow setup` read this, and `make docs` writes prefect.yaml from it.

Each flow is deployed as `<flow-name>/default`, described by its docstring and its example.
"""

import json
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from vmflow.kinds import KINDS, kind_named

__all__ = ["NAME", "TAG", "Cron", "Entry", "catalogue"]

NAME = "default"
TAG = "vmflow"


@dataclass(frozen=True)
class Cron:
    """A schedule that is inactive until the user turns it on. `flowrun/schedules.py` has its defaults."""

    slug: str
    cron: str
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    entrypoint: str
    example: dict[str, Any]
    """For the description. Were it preset, a form would apply it to whatever object the user names."""
    schedules: tuple[Cron, ...] = ()

    @property
    def flow(self) -> str:
        """The name of its function."""
        return self.entrypoint.rpartition(".")[2]

    @property
    def description(self) -> str:
        about: str = resolve_name(":".join(self.entrypoint.rsplit(".", 1))).description
        example = self.example.get("pipeline") or (self.example and json.dumps(self.example["spec"], indent=2))
        return f"{about}\n\nAn example:\n\n```\n{example.strip()}\n```" if example else about

    @property
    def name(self) -> str:
        """Of the flow, in Prefect."""
        return self.flow.replace("_", "-")


_PIPELINE = {
    "pipeline": """\
name: example
defaults: {namespace: vms}
steps:
  disk:
    kubevirt_dv: {name: example-data, size: 1Gi, cdi_source: {blank: true}}
"""
}

_OPERATIONS = (
    Entry("vmflow.flows.run_pipeline", _PIPELINE),
    Entry("vmflow.flows.check_drift", _PIPELINE, (Cron("hourly", "30 * * * *"),)),
    Entry("vmflow.flows.destroy_pipeline", _PIPELINE),
    Entry(
        "vmflow.flows.power",
        {},
        (
            Cron("evening-stop", "0 20 * * 1-5", {"action": "stop"}),
            Cron("morning-start", "0 7 * * 1-5", {"action": "start"}),
        ),
    ),
    Entry("vmflow.flows.expire", {}, (Cron("hourly", "15 * * * *"),)),
    Entry("vmflow.flows.take_snapshots", {}, (Cron("nightly", "0 2 * * *"),)),
    Entry("vmflow.flows.evacuate", {}),
    Entry("vmflow.flows.rollout", {}),
    Entry("vmflow.flows.bake_image", {}, (Cron("monthly", "0 3 1 * *"),)),
)


def catalogue() -> list[Entry]:
    kinds = (Entry(each.flow, {"spec": kind_named(name).example}) for name, each in KINDS.items())
    return [*_OPERATIONS, *kinds]
