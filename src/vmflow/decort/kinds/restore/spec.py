"""The options of `decort_restore`."""

from pydantic import Field

from vmflow.core.values import Boolean, Text
from vmflow.decort.spec import OfVm


class DecortRestoreSpec(OfVm):
    """Puts a DECORT VM's disks back as they were in a snapshot: in place, and once."""

    snapshot: Text = Field(description="The label of a snapshot of that VM.")
    name: Text | None = Field(
        default=None, description="A name for this restore. Give a new one to restore the same snapshot again."
    )
    allow_partial: Boolean = Field(default=False, description="Accept a snapshot that lacks some of the VM's disks.")
