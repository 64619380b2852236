"""The flows. Each returns a `Result`, or raises `RunFailed`, which holds one. `vmflow.sync` has them for sync code."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vmflow.flows.bake_image import bake_image
    from vmflow.flows.check_drift import check_drift
    from vmflow.flows.decort_disk import decort_disk
    from vmflow.flows.decort_kvmvm import decort_kvmvm
    from vmflow.flows.decort_restore import decort_restore
    from vmflow.flows.decort_rg import decort_rg
    from vmflow.flows.decort_snapshot import decort_snapshot
    from vmflow.flows.decort_vins import decort_vins
    from vmflow.flows.destroy_pipeline import destroy_pipeline
    from vmflow.flows.evacuate import evacuate
    from vmflow.flows.expire import expire
    from vmflow.flows.guest_script import guest_script
    from vmflow.flows.k8s import k8s
    from vmflow.flows.k8s_scale import k8s_scale
    from vmflow.flows.kubevirt_dv import kubevirt_dv
    from vmflow.flows.kubevirt_pvc import kubevirt_pvc
    from vmflow.flows.kubevirt_restore import kubevirt_restore
    from vmflow.flows.kubevirt_rs import kubevirt_rs
    from vmflow.flows.kubevirt_snapshot import kubevirt_snapshot
    from vmflow.flows.kubevirt_vm import kubevirt_vm
    from vmflow.flows.power import power
    from vmflow.flows.rollout import rollout
    from vmflow.flows.run_pipeline import run_pipeline
    from vmflow.flows.take_snapshots import take_snapshots

__all__ = [
    "bake_image",
    "check_drift",
    "decort_disk",
    "decort_kvmvm",
    "decort_restore",
    "decort_rg",
    "decort_snapshot",
    "decort_vins",
    "destroy_pipeline",
    "evacuate",
    "expire",
    "guest_script",
    "k8s",
    "k8s_scale",
    "kubevirt_dv",
    "kubevirt_pvc",
    "kubevirt_restore",
    "kubevirt_rs",
    "kubevirt_snapshot",
    "kubevirt_vm",
    "power",
    "rollout",
    "run_pipeline",
    "take_snapshots",
]


class _Flows(ModuleType):
    """Defining them all takes Prefect half a second, and a run needs one or two, so each waits for its first use."""

    def __getattr__(self, name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{name}"), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Python would put a flow's module under the name that belongs to the flow.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *__all__})


sys.modules[__name__].__class__ = _Flows
