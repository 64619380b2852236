"""The options of `decort_snapshot`."""

from pydantic import Field

from vmflow.core.values import Boolean, Text
from vmflow.decort.spec import OfVm, Presence


class DecortSnapshotSpec(OfVm):
    """A snapshot of a DECORT VM's disks. It is taken once: a rerun finds it, and takes no other."""

    name: Text = Field(description="The snapshot's label, which is one of a kind within the VM.")
    state: Presence = Field(default="present", description="Whether it should exist.")
    allow_partial: Boolean = Field(default=False, description="Accept a snapshot that lacks some of the VM's disks.")

    @property
    def removes(self) -> bool:
        return self.state == "absent"
