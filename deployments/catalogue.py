"""Every deployment, once. `vmflow serve` and `vmflow setup` read this, and `make docs` writes prefect.yaml from it.

Each flow is deployed as `<flow-name>/default`, described by its docstring. The examples run as they are in the sandbox.
"""

from dataclasses import dataclass, field
from typing import Any

__all__ = ["CATALOGUE", "NAME", "TAG", "WORK_POOL", "Cron", "Entry"]

NAME = "default"
TAG = "vmflow"
WORK_POOL = "vmflow"


@dataclass(frozen=True)
class Cron:
    """A schedule that is inactive until the user turns it on."""

    slug: str
    cron: str
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    flow: str
    """Its name in `vmflow.flows`."""
    example: dict[str, Any]
    """Only `spec` or `pipeline`: a run that names its own replaces the example whole, and inherits nothing."""
    schedules: tuple[Cron, ...] = ()

    @property
    def entrypoint(self) -> str:
        return f"vmflow.flows.{self.flow}"

    @property
    def concurrency_limit(self) -> int | None:
        """Runs of a scheduled flow queue behind each other, and those that have queued too long are skipped."""
        return 1 if self.schedules else None


def _spec(**options: Any) -> dict[str, Any]:
    return {"spec": options}


_PIPELINE = {
    "pipeline": """\
name: example
defaults: {namespace: vms}
steps:
  disk:
    kubevirt_dv: {name: example-data, size: 1Gi, cdi_source: {blank: true}}
"""
}

_OFFICE = {"namespaces": ["vms"], "selector": "office-hours=true"}

CATALOGUE = (
    Entry("run_pipeline", _PIPELINE),
    Entry("check_drift", _PIPELINE, (Cron("hourly", "30 * * * *"),)),
    Entry("destroy_pipeline", _PIPELINE),
    Entry(
        "power",
        {},  # A run that names only DECORT's tags must not inherit a selector.
        (
            Cron("evening-stop", "0 20 * * 1-5", {"action": "stop", **_OFFICE}),
            Cron("morning-start", "0 7 * * 1-5", {"action": "start", **_OFFICE}),
        ),
    ),
    Entry("kubevirt_pvc", _spec(name="example-claim", namespace="vms", size="1Gi")),
    Entry("kubevirt_dv", _spec(name="example-disk", namespace="vms", size="1Gi", cdi_source={"blank": True})),
    Entry(
        "kubevirt_rs",
        _spec(
            name="example",
            namespace="vms",
            replicas=1,
            memory="128Mi",
            labels={"app": "example"},
            selector={"matchLabels": {"app": "example"}},
            disks=[
                {
                    "name": "root",
                    "disk": {"bus": "virtio"},
                    "volume": {"containerDisk": {"image": "kubevirt/cirros-container-disk-demo"}},
                }
            ],
        ),
    ),
    Entry(
        "kubevirt_vm",
        _spec(
            name="example-vm",
            namespace="vms",
            memory="128Mi",
            disks=[{"name": "root", "volume": {"containerDisk": {"image": "kubevirt/cirros-container-disk-demo"}}}],
        ),
    ),
    Entry("k8s_scale", _spec(kind="VirtualMachineInstanceReplicaSet", name="example", namespace="vms", replicas=2)),
    Entry(
        "decort_kvmvm",
        _spec(name="example", account_name="demo", rg_name="demo", cpu=1, ram=1024, image_name="ubuntu-22.04"),
    ),
    Entry("decort_disk", _spec(name="example-data", account_name="demo", size=10)),
    Entry("decort_vins", _spec(name="example-net", account_name="demo", rg_name="demo")),
    Entry("decort_rg", _spec(name="example", account_name="demo")),
)
