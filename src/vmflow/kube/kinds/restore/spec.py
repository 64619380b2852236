"""The options of `kubevirt_restore`."""

from typing import Annotated

from pydantic import Field

from vmflow.core.values import Boolean, any_case
from vmflow.kube.fields import DnsLabel, Name
from vmflow.kube.kinds.guest.spec import WaitLevel
from vmflow.kube.spec import KubeSpec


class KubevirtRestoreSpec(KubeSpec):
    """Puts a VM and its disks back as they were in a snapshot: in place, and once."""

    namespace: DnsLabel = Field(description="The VM's namespace.")
    vm: Name = Field(description="The VM's name.")
    snapshot: Name = Field(description="The name of a snapshot of that VM.")
    name: Name | None = Field(
        default=None, description="A name for this restore. Give a new one to restore the same snapshot again."
    )
    allow_partial: Boolean = Field(
        default=False, description="Accept a snapshot that lacks some disks. Those stay as they are."
    )
    wait_for: Annotated[WaitLevel, any_case(WaitLevel)] = Field(
        default="running", description="What the guest must reach, if it runs again afterwards."
    )
