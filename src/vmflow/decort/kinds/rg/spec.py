"""The options of `decort_rg`."""

from typing import ClassVar

from pydantic import Field

from vmflow.core.spec import Options
from vmflow.core.values import Text
from vmflow.decort.spec import Gigabytes, InAccount, Megabytes, Positive, Presence

KIND = "decort_rg"


class Quotas(Options):
    """Limits on all that is in a resource group."""

    cpu: Positive | None = Field(default=None, description="Virtual CPUs.")
    ram: Megabytes | None = Field(default=None, description="Memory, in MB.")
    disk: Gigabytes | None = Field(default=None, description="Disk space, in GB.")
    ext_ips: Positive | None = Field(default=None, description="External addresses.")


class DecortRgSpec(InAccount):
    """A resource group in a DECORT account."""

    aliases: ClassVar[dict[str, str]] = {"rg_name": "name", "rg_id": "id"}

    state: Presence = Field(default="present", description="`absent` deletes the group for good, if it is empty.")
    gid: Positive | None = Field(default=None, description="The location to create it in. Unset: the cloud's only one.")
    quotas: Quotas | None = Field(default=None, description="Limits on what it may hold. At creation only.")
    annotation: Text | None = Field(default=None, description="A description. At creation only.")
