"""All that a run needs. The process from which a worker forks its runs imports this once."""

import gc
from importlib import import_module

import anyio

from vmflow import flows, kinds

_LAZY = (
    *("prefect.flow_engine", "prefect.engine", "prefect.task_engine", "prefect.utilities.visualization"),
    *("httpcore", "kubernetes.config"),
    *("vmflow.flows.published", "vmflow.kube.api.client", "asyncssh"),
)
for module in _LAZY:
    import_module(module)
for name in flows.__all__:
    getattr(flows, name)
for name in kinds.KINDS:
    kinds.kind_named(name).spec_type.model_rebuild()
anyio.run(anyio.sleep, 0)  # It imports its backend at the first use.
gc.freeze()  # What is imported stays, and so stays shared.
