"""The options of `decort_vins`."""

import ipaddress
from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from vmflow.core.values import Integer, Text
from vmflow.decort.spec import Address, InGroup, Presence

KIND = "decort_vins"

ISOLATED, DEFAULT_EXTNET = -1, 0


def _segment(text: str) -> str:
    try:
        if "/" in text:
            return str(ipaddress.IPv4Network(text))
    except ValueError:
        pass
    raise ValueError("expected a network's own address and its prefix, such as 192.168.5.0/24")


class DecortVinsSpec(InGroup):
    """A ViNS: a private network in a DECORT resource group."""

    aliases: ClassVar[dict[str, str]] = {"vins_name": "name", "vins_id": "id"}

    state: Presence = Field(default="present", description="`absent` deletes the ViNS for good, if no VM is on it.")
    ipcidr: Annotated[Text, AfterValidator(_segment)] | None = Field(
        default=None,
        description="Its segment, such as 192.168.5.0/24. Unset: the platform chooses. It cannot be changed.",
    )
    ext_net_id: Annotated[Integer, Field(ge=ISOLATED)] | None = Field(
        default=None,
        description="The external network of its gateway: an id, 0 for the default one, or -1 for none. "
        "Unset: a new ViNS has none. It cannot be changed.",
    )
    ext_ip_addr: Address | None = Field(
        default=None, description="The gateway's external address. Unset: the platform chooses. It cannot be changed."
    )
    annotation: Text | None = Field(default=None, description="A description. At creation only.")

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self.ext_ip_addr and self.ext_net_id in (None, ISOLATED):
            yield "ext_ip_addr", "needs an external network; give ext_net_id too"
