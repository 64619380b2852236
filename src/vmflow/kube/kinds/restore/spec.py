"""The options of `kubevirt_restore`."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from vmflow.core.values import Boolean, any_case
from vmflow.guest.options import Ssh, default_level, login_conflicts
from vmflow.kube.fields import DnsLabel, Name
from vmflow.kube.kinds.guest.spec import RunningLevel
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
    ssh: Ssh | None = Field(default=None, description="The user and the private key to log in with, for `wait_for`.")
    wait_for: Annotated[RunningLevel, any_case(RunningLevel)] | None = Field(
        default=None,
        description="What the guest must reach, if it runs again afterwards. "
        "Unset: cloud-init if `ssh` has a private key, and otherwise running.",
    )

    @property
    def level(self) -> RunningLevel:
        return self.wait_for or default_level(self.ssh) or "running"

    def conflicts(self) -> Iterator[tuple[str, str]]:
        return login_conflicts(self.ssh, self.wait_for)
