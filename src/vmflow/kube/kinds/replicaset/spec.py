"""The options of `kubevirt_rs`."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from vmflow.core.values import Count, Integer
from vmflow.kube.fields import Selector
from vmflow.kube.kinds.guest.spec import TemplateSpec
from vmflow.kube.objects import VMI_SETS


class KubevirtRsSpec(TemplateSpec):
    """A VirtualMachineInstanceReplicaSet: any number of identical, stateless guests."""

    api = VMI_SETS

    replicas: Count | None = Field(default=None, description="How many guests. Unset: 1 on creation.")
    selector: Selector | None = Field(default=None, description="Which VMIs are the set's. It must match labels.")
    max_unavailable: Annotated[Integer, Field(ge=1)] = Field(
        default=1, description="With allow_restart: how many guests are replaced at a time after a template change."
    )

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        wanted = (self.selector.matchLabels if self.selector else None) or {}
        if self.labels and not self.resource_definition:
            for key, value in wanted.items():
                if value is not None and self.labels.get(key) != value:
                    yield "selector", f"does not match the template's labels; add {key}: {value} to labels"
