"""The options of `decort_disk`."""

from typing import ClassVar

from pydantic import Field

from vmflow.core.values import Boolean, Text
from vmflow.decort.spec import Gigabytes, InAccount, Positive, Presence

KIND = "decort_disk"


class DecortDiskSpec(InAccount):
    """A data disk in a DECORT account. A VM attaches it by its id."""

    aliases: ClassVar[dict[str, str]] = {"description": "annotation"}

    state: Presence = Field(default="present", description="`absent` deletes the disk, if it is not attached.")
    size: Gigabytes | None = Field(default=None, description="Its size in GB. Needed to create it. It only grows.")
    gid: Positive | None = Field(default=None, description="The location to create it in. Unset: the cloud's only one.")
    sep_id: Positive | None = Field(default=None, description="The storage endpoint. At creation only.")
    pool: Text | None = Field(default=None, description="The pool of that storage endpoint. At creation only.")
    storage_policy_id: Positive | None = Field(
        default=None,
        description="The storage policy, where the platform has them. Unset: the account's only enabled one.",
    )
    annotation: Text | None = Field(default=None, description="A description. At creation only.")
    permanently: Boolean | None = Field(
        default=None,
        description="For `absent`: true destroys the disk, also one in the recycle bin. "
        "Unset: it goes there, unless data loss is allowed.",
    )

    @property
    def uses_recycle_bin(self) -> bool:
        return not (self.allow_data_loss if self.permanently is None else self.permanently)
