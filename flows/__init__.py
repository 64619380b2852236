"""The flows. Each returns a `Result`, or raises `RunFailed`, which holds one."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vmflow.flows.check_drift import check_drift
    from vmflow.flows.decort_disk import decort_disk
    from vmflow.flows.decort_kvmvm import decort_kvmvm
    from vmflow.flows.decort_rg import decort_rg
    from vmflow.flows.decort_vins import decort_vins
    from vmflow.flows.destroy_pipeline import destroy_pipeline
    from vmflow.flows.k8s_scale import k8s_scale
    from vmflow.flows.kubevirt_dv import kubevirt_dv
    from vmflow.flows.kubevirt_pvc import kubevirt_pvc
    from vmflow.flows.kubevirt_rs import kubevirt_rs
    from vmflow.flows.kubevirt_vm import kubevirt_vm
    from vmflow.flows.power import power
    from vmflow.flows.run_pipeline import run_pipeline

__all__ = [
    "check_drift",
    "decort_disk",
    "decort_kvmvm",
    "decort_rg",
    "decort_vins",
    "destroy_pipeline",
    "k8s_scale",
    "kubevirt_dv",
    "kubevirt_pvc",
    "kubevirt_rs",
    "kubevirt_vm",
    "power",
    "run_pipeline",
]


class _Flows(ModuleType):
    """Imports each flow on first use, from the module of its name: defining them all would slow every run's start."""

    def __getattr__(self, name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        setattr(self, name, importlib.import_module(f"{__name__}.{name}"))
        return vars(self)[name]

    def __setattr__(self, name: str, value: object) -> None:
        # However a submodule gets imported, Python binds it to its name here, which belongs to its flow.
        if name in __all__ and isinstance(value, ModuleType):
            from vmflow.runtime.forms import give_form

            give_form(value := vars(value)[name])
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *__all__})


sys.modules[__name__].__class__ = _Flows
