"""The options of `kubevirt_snapshot`."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from vmflow.core.values import Boolean, any_case
from vmflow.kube.fields import DnsLabel, Name
from vmflow.kube.spec import KubeSpec, State


class KubevirtSnapshotSpec(KubeSpec):
    """A snapshot of a VM and its disks. It is taken once: a rerun finds it, and takes no other."""

    name: Name = Field(description="The snapshot's name.")
    namespace: DnsLabel = Field(description="The VM's namespace.")
    vm: Name | None = Field(default=None, description="The VM's name. Needed to take the snapshot.")
    state: Annotated[State, any_case(State)] = Field(default="present", description="Whether it should exist.")
    allow_partial: Boolean = Field(default=False, description="Accept a snapshot that lacks some of the VM's disks.")

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if not (self.vm or self.removes):
            yield "vm", "is required: the name of the VM to take a snapshot of"

    @property
    def removes(self) -> bool:
        return self.state == "absent"
