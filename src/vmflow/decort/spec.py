"""How a spec says which object it means, and the field types that DECORT specs share."""

import ipaddress
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr

from vmflow.core.refs import Ref
from vmflow.core.spec import MISSING, Spec
from vmflow.core.values import Text, any_case, as_integer

_EMPTY_MEANS_NOT_GIVEN = ("name", "account_name", "rg_name", "image_name", "pool", "ip_addr", "ext_ip_addr")


def _in_unit(unit: str, example: str, suffix: str) -> BeforeValidator:
    def bare_number(value: Any) -> Any:
        value = value.removesuffix(suffix) if isinstance(value, str) else value
        if isinstance(value, str) and re.fullmatch(r"[\d.]+\s*[A-Za-z]+", value):
            raise ValueError(f"expected a bare number of {unit}, such as {example}")
        return as_integer(value)

    return BeforeValidator(bare_number)


def _address(text: str) -> str:
    try:
        return str(ipaddress.IPv4Address(text))
    except ValueError:
        raise ValueError("expected an IPv4 address, such as 192.168.5.10") from None


Positive = Annotated[int, Field(ge=1), BeforeValidator(as_integer)]
Megabytes = Annotated[int, Field(ge=1), _in_unit("megabytes", "2048 for 2 GB", "Mi")]
Gigabytes = Annotated[int, Field(ge=1), _in_unit("gigabytes", "20", "Gi")]
Address = Annotated[Text, AfterValidator(_address)]
_Presence = Literal["present", "absent"]
Presence = Annotated[_Presence, any_case(_Presence)]


def without_blanks(options: dict[str, Any]) -> dict[str, Any]:
    """As in the Ansible modules, an id of 0 and an empty name mean "not given"."""

    def is_blank(name: str, value: Any) -> bool:
        is_id = name == "id" or (name.endswith("_id") and name != "ext_net_id")
        return str(value) in ("", "0") if is_id else value == "" and name in _EMPTY_MEANS_NOT_GIVEN

    return {name: value for name, value in options.items() if not is_blank(name, value)}


def by_id(kind: str, entity_id: int) -> Ref:
    return Ref(kind, "", f"#{entity_id}")


class InAccount(Spec):
    """Something that is known by its id, or by its name in an account."""

    id: Positive | None = Field(default=None, description="The id of one that exists. It beats the name.")
    name: Text | None = Field(default=None, description="Its name, matched exactly. Needed to create it.")
    account_id: Positive | None = Field(default=None, description="The id of the account. It beats `account_name`.")
    account_name: Text | None = Field(default=None, description="The name of the account.")

    if TYPE_CHECKING:
        state: str  # Each kind has its own choices, and its own place for them among the options.

    _is_teardown: bool = PrivateAttr(False)

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        return without_blanks(options)

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if not self.id:
            if not self.name:
                yield "name", f"{MISSING}, unless id is given"
            yield from self._missing_owner()

    def _missing_owner(self) -> Iterator[tuple[str, str]]:
        if not self.account_id and not self.account_name:
            yield "account_name", f"{MISSING}, unless account_id is given"

    @property
    def removes(self) -> bool:
        return self.state == "absent"

    @property
    def uses_recycle_bin(self) -> bool:
        return False

    @property
    def account(self) -> str:
        return f"#{self.account_id}" if self.account_id else self.account_name or ""

    @property
    def owner(self) -> str:
        return self.account

    def ref(self, kind: str) -> Ref:
        return by_id(kind, self.id) if self.id else Ref(kind, self.owner, self.name or "")

    @property
    def is_teardown(self) -> bool:
        """Whether it is `destroy` that removes this, rather than a `state: absent` that somebody wrote."""
        return self._is_teardown

    def for_teardown(self, **changes: Any) -> Self:
        # What held it can only go once it is really gone.
        spec = self.model_copy(update={"state": "absent", "wait": True, **changes})
        spec._is_teardown = True
        return spec


class InGroup(InAccount):
    """Something that is known by its id, or by its name in a resource group."""

    rg_id: Positive | None = Field(default=None, description="The id of the resource group. It beats `rg_name`.")
    rg_name: Text | None = Field(default=None, description="The name of the resource group. It needs the account too.")

    def _missing_owner(self) -> Iterator[tuple[str, str]]:
        if not self.rg_id:
            if not self.rg_name:
                yield "rg_name", f"{MISSING}, unless rg_id is given"
            yield from super()._missing_owner()

    @property
    def group(self) -> Ref:
        return by_id("decort_rg", self.rg_id) if self.rg_id else Ref("decort_rg", self.account, self.rg_name or "")

    @property
    def owner(self) -> str:
        return str(self.group)


class OfVm(Spec):
    """Something that is done to a VM that exists."""

    vm: Text | None = Field(default=None, description="The VM's name. It needs the resource group too.")
    vm_id: Positive | None = Field(default=None, description="The VM's id. It beats the name.")
    account_id: Positive | None = Field(default=None, description="The id of the account. It beats `account_name`.")
    account_name: Text | None = Field(default=None, description="The name of the account.")
    rg_id: Positive | None = Field(default=None, description="The id of the resource group. It beats `rg_name`.")
    rg_name: Text | None = Field(default=None, description="The name of the resource group. It needs the account too.")

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        return without_blanks(options)

    @property
    def machine(self) -> InGroup:
        place = self.model_dump(include={"account_id", "account_name", "rg_id", "rg_name"})
        return InGroup.model_construct(id=self.vm_id, name=self.vm, **place)

    def conflicts(self) -> Iterator[tuple[str, str]]:
        for option, message in self.machine.conflicts():
            yield ("vm", f"{MISSING}, unless vm_id is given") if option == "name" else (option, message)
