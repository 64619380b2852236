"""The options of `guest_script`."""

import re
from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from vmflow.core.spec import MISSING, Spec
from vmflow.core.values import Boolean, Integer, Seconds, Text
from vmflow.guest.options import Ssh

DEADLINE = 1800
_LONGEST_SCRIPT = 2**20
_LONGEST_VALUE = 100_000  # Linux starts no program that has one of over 128 KiB.


def _at_most(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        if "\0" in text or len(text.encode(errors="replace")) > limit:
            raise ValueError(f"expected at most {limit:,} bytes of text, with no NUL")
        return text

    return AfterValidator(check)


def _as_saved_on_linux(text: str) -> str:
    if not (text := text.removeprefix("\ufeff").replace("\r\n", "\n")).strip():
        raise ValueError("is empty")
    return text


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("a variable's name takes letters, digits and _, and begins with no digit")
    return name


_Code = Annotated[Text, AfterValidator(_as_saved_on_linux)]
_Id = Annotated[Integer, Field(ge=1)]


class GuestScriptSpec(Spec):
    """A script that runs once in the guest of a KubeVirt or DECORT VM."""

    code_options: ClassVar[frozenset[str]] = frozenset({"script", "unless"})

    vm: Text | None = Field(
        default=None, description="The VM's name. If a step manages that VM, its place and its `ssh` count here too."
    )
    script: Annotated[_Code, _at_most(_LONGEST_SCRIPT)] = Field(
        description="It is run by `sh -e`, unless it begins with #!. It takes no references: pass values in `env`."
    )
    unless: Annotated[_Code, _at_most(_LONGEST_VALUE)] | None = Field(
        default=None, description="A command that is tried first. If it succeeds, the script counts as done."
    )
    env: dict[Annotated[str, AfterValidator(_variable)], Annotated[Text, _at_most(_LONGEST_VALUE)]] | None = Field(
        default=None, repr=False, description="Variables for the script and for `unless`. Other values run it again."
    )
    ssh: Ssh | None = Field(default=None, description="The user and the private key to log in with.")
    namespace: Text | None = Field(default=None, description="KubeVirt: the VM's namespace.")
    vm_id: _Id | None = Field(default=None, description="DECORT: the VM's id. It beats the name.")
    rg_name: Text | None = Field(default=None, description="DECORT: its resource group. It needs the account too.")
    rg_id: _Id | None = Field(default=None, description="DECORT: the id of that group. It beats `rg_name`.")
    account_name: Text | None = Field(default=None, description="DECORT: the name of the account.")
    account_id: _Id | None = Field(default=None, description="DECORT: the id of the account.")
    wait: Boolean = Field(default=True, description="It makes no difference: a script is always waited for.")
    wait_timeout: Seconds | None = Field(
        default=None, description=f"Seconds after which the script is stopped. Unset: {DEADLINE}."
    )

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if not (self.vm or self.vm_id):
            yield "vm", MISSING
        if not (self.ssh and self.ssh.private_key):
            yield "ssh", f"{MISSING}, with user and private_key, here or in the step of the VM"
        if self.rg_name and not (self.vm_id or self.rg_id or self.account_name or self.account_id or self.namespace):
            yield "account_name", f"{MISSING}, unless account_id is given"
