"""The options of `decort_restore`."""

from collections.abc import Container, Iterator

from pydantic import Field

from vmflow.core.values import Boolean, Text
from vmflow.decort.guest import WaitFor, takes_wait_default
from vmflow.decort.spec import OfVm
from vmflow.guest.options import Ssh, login_conflicts


class DecortRestoreSpec(OfVm):
    """Puts a DECORT VM's disks back as they were in a snapshot: in place, and once."""

    snapshot: Text = Field(description="The label of a snapshot of that VM.")
    name: Text | None = Field(
        default=None, description="A name for this restore. Give a new one to restore the same snapshot again."
    )
    allow_partial: Boolean = Field(default=False, description="Accept a snapshot that lacks some of the VM's disks.")
    ssh: Ssh | None = Field(default=None, description="The user and the private key to log in with, for `wait_for`.")
    wait_for: WaitFor = None

    @classmethod
    def takes_default(cls, option: str, value: object, given: Container[str]) -> bool:
        return option != "wait_for" or takes_wait_default(value)

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        yield from login_conflicts(self.ssh, self.wait_for)
