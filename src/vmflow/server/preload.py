"""All that a run needs. The process from which a worker forks its runs imports this once."""

import gc
from importlib import import_module

from vmflow import flows, kinds

for module in ("prefect.flow_engine", "prefect.engine", "vmflow.flows.published", "vmflow.kube.api.client", "asyncssh"):
    import_module(module)
for name in flows.__all__:
    getattr(flows, name)
for name in kinds.KINDS:
    kinds.kind_named(name).spec_type.model_rebuild()
gc.freeze()  # What is imported stays, and so stays shared.
