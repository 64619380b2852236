"""Every flow, for callers that are not async. Each is a Prefect flow too, of the same name and the same parameters."""

import asyncio
import functools
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, ParamSpec

from prefect import Flow

from vmflow import flows
from vmflow.core.errors import InvalidInput
from vmflow.core.result import Result
from vmflow.flowrun.flow import FlowWithForm

P = ParamSpec("P")


def _blocking(flow: Flow[P, Coroutine[Any, Any, Result]]) -> Flow[P, Result]:
    @functools.wraps(flow.fn)
    def run(*args: P.args, **kwargs: P.kwargs) -> Result:
        if _is_on_an_event_loop():
            raise InvalidInput(f"vmflow.sync would block this event loop; await vmflow.flows.{run.__name__} instead")
        return asyncio.run(flow.fn(*args, **kwargs))

    # A deployment finds its flow again by the module, and Prefect takes for async whatever wraps an async function.
    run.__module__ = __name__
    del vars(run)["__wrapped__"]
    return FlowWithForm(run, validate_parameters=False, persist_result=False)


def _is_on_an_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


if TYPE_CHECKING:
    bake_image = _blocking(flows.bake_image)
    check_drift = _blocking(flows.check_drift)
    decort_disk = _blocking(flows.decort_disk)
    decort_kvmvm = _blocking(flows.decort_kvmvm)
    decort_restore = _blocking(flows.decort_restore)
    decort_rg = _blocking(flows.decort_rg)
    decort_snapshot = _blocking(flows.decort_snapshot)
    decort_vins = _blocking(flows.decort_vins)
    destroy_pipeline = _blocking(flows.destroy_pipeline)
    evacuate = _blocking(flows.evacuate)
    expire = _blocking(flows.expire)
    guest_script = _blocking(flows.guest_script)
    k8s = _blocking(flows.k8s)
    k8s_scale = _blocking(flows.k8s_scale)
    kubevirt_dv = _blocking(flows.kubevirt_dv)
    kubevirt_pvc = _blocking(flows.kubevirt_pvc)
    kubevirt_restore = _blocking(flows.kubevirt_restore)
    kubevirt_rs = _blocking(flows.kubevirt_rs)
    kubevirt_snapshot = _blocking(flows.kubevirt_snapshot)
    kubevirt_vm = _blocking(flows.kubevirt_vm)
    power = _blocking(flows.power)
    rollout = _blocking(flows.rollout)
    run_pipeline = _blocking(flows.run_pipeline)
    take_snapshots = _blocking(flows.take_snapshots)
else:
    __all__ = flows.__all__

    @functools.cache
    def __getattr__(name: str) -> object:
        """As in `vmflow.flows`, each is defined at its first use."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _blocking(getattr(flows, name))
