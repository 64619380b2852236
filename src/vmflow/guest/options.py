"""The options that say how to get into a guest."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.secrets import remember
from vmflow.core.spec import Options
from vmflow.core.values import Integer, Text

if TYPE_CHECKING:
    from asyncssh import SSHKey

LOGIN_LEVELS = ("ssh", "cloud-init")
"""The values of `wait_for` that take a login."""
SSH_PORT = 22

_PEM = re.compile(r"(-----BEGIN [A-Z ]+-----)([A-Za-z0-9+/=\s]+)(-----END [A-Z ]+-----)")
_PUBLIC_KEY = re.compile(r"(^| )(ssh|ecdsa|sk)-\S+ AAAA")


def _user(name: str) -> str:
    if not re.fullmatch(r"[\w][\w.@-]{0,63}", name, re.ASCII):
        raise ValueError("expected the name of a user, such as ops")
    return name


def _lines(value: Any) -> Any:
    """An entry may be the whole of a file of keys."""
    entries = [value] if isinstance(value, str) else value
    if not (isinstance(entries, list) and all(isinstance(each, str) for each in entries)):
        return entries
    lines = (line.strip("\ufeff \t") for each in entries for line in each.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _remembered(key: str) -> str:
    remember(key)
    return key


class Ssh(Options):
    """A user of the guest, and the keys with which it is logged in to."""

    user: Annotated[Text, AfterValidator(_user)] = Field(description="The user to log in as.")
    authorized_keys: Annotated[list[str] | None, BeforeValidator(_lines)] = Field(
        default=None,
        description="Public keys. Cloud-init makes the user with these, and with sudo. "
        "Unset: for a VM that is made from an image, the public half of `private_key`.",
    )
    private_key: Annotated[Text, AfterValidator(_remembered)] | None = Field(
        default=None, repr=False, description="The key that vmflow logs in with. Write it as ${{ secrets.NAME }}."
    )
    port: Annotated[Integer, Field(ge=1, le=65535)] = Field(default=SSH_PORT, description="The guest's SSH port.")

    def key(self) -> "SSHKey":
        """Not read with the other options, since a secret has no value until the run."""
        import asyncssh

        text = (self.private_key or "").strip("\ufeff \t\r\n")
        # A form's field turns line breaks into spaces.
        pem = _PEM.search(text)
        try:
            return asyncssh.import_private_key("\n".join([pem[1], *pem[2].split(), pem[3]]) if pem else text)
        except (asyncssh.KeyImportError, asyncssh.KeyEncryptionError, ValueError) as error:
            if "passphrase" in str(error).lower() or "bcrypt" in str(error):
                why = "has a passphrase; give a key that has none"
            elif _PUBLIC_KEY.search(text):
                why = "is a public key; give the private one, from the file without .pub"
            else:
                why = "expected the text of a private key, from -----BEGIN on, and not its path"
        raise InvalidInput(Problem(why, ("ssh", "private_key")))

    def public_keys(self, *, is_new_system: bool) -> list[str]:
        """Those to hand to cloud-init."""
        if self.authorized_keys is not None or not (is_new_system and self.private_key):
            return self.authorized_keys or []
        try:
            return [" ".join(self.key().export_public_key().decode().split()[:2])]
        except InvalidInput:
            return []  # `checked_login` says why.


def login_conflicts(ssh: Ssh | None, wait_for: str | None) -> Iterator[tuple[str, str]]:
    """A step that has no `ssh` at all is judged later: a destroy leaves that option out if its secret is not set."""
    if ssh and not ssh.private_key and wait_for in LOGIN_LEVELS:
        yield "ssh.private_key", f"is required for wait_for: {wait_for}"


def checked_login(ssh: Ssh | None, level: str) -> None:
    """Before anything is written."""
    if ssh is None and level in LOGIN_LEVELS:
        raise InvalidInput(Problem(f"is required for wait_for: {level}, with user and private_key", ("ssh",)))
    if ssh and ssh.private_key:
        ssh.key()
    for number, key in enumerate((ssh and ssh.authorized_keys) or ()):
        if not _PUBLIC_KEY.search(key):
            message = "expected a public key, such as ssh-ed25519 AAAA..., and not its path"
            raise InvalidInput(Problem(message, ("ssh", "authorized_keys", number)))


def default_level(ssh: Ssh | None) -> Literal["cloud-init"] | None:
    return "cloud-init" if ssh and ssh.private_key else None
