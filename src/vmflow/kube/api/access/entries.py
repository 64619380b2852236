"""The shape of a kubeconfig. As in kubectl, an unknown key is ignored and a value of the wrong type is an error."""

import base64
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator


def decode_base64(text: Any) -> bytes:
    if not isinstance(text, str):
        raise ValueError("not text")
    return base64.b64decode("".join(text.split()), validate=True)


def _beside_file(path: str, info: ValidationInfo) -> str:
    return os.path.normpath(Path(info.context or "", path)) if path else ""


def _program(command: str, info: ValidationInfo) -> str:
    return _beside_file(command, info) if os.sep in command else command


Data = Annotated[bytes, BeforeValidator(decode_base64)]
File = Annotated[str, AfterValidator(_beside_file)]
"""A path. A relative one starts at the directory that is given as the validation's context."""


class Entry(BaseModel):
    model_config = ConfigDict(
        strict=True, frozen=True, hide_input_in_errors=True, alias_generator=lambda name: name.replace("_", "-")
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given

    def __repr_args__(self) -> list[tuple[str, Any]]:
        """Nothing, because so many of the fields can hold a credential."""
        return []


class Extension(Entry):
    name: str = ""
    extension: Any = None


class ClusterEntry(Entry):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: File = ""
    certificate_authority_data: Data = b""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] = []


class Variable(Entry):
    name: str = ""
    value: str = ""


class Exec(Entry):
    command: Annotated[str, AfterValidator(_program)] = ""
    args: list[str] = []
    env: list[Variable] = []
    api_version: str = Field(default="", alias="apiVersion")
    install_hint: str = Field(default="", alias="installHint")
    provide_cluster_info: bool = Field(default=False, alias="provideClusterInfo")
    interactive_mode: str = Field(default="", alias="interactiveMode")


class AuthProvider(Entry):
    name: str = ""
    config: dict[str, str | None] = {}


class UserEntry(Entry):
    token: str = ""
    token_file: File = Field(default="", alias="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: File = ""
    client_certificate_data: Data = b""
    client_key: File = ""
    client_key_data: Data = b""
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = Field(default="", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}

    @property
    def has_certificate(self) -> bool:
        return bool(self.client_certificate or self.client_certificate_data)

    @property
    def has_authorization(self) -> bool:
        return bool(self.token or self.token_file or self.username)


class ContextEntry(Entry):
    cluster: str = ""
    user: str = ""


class NamedCluster(Entry):
    name: str = ""
    cluster: ClusterEntry = ClusterEntry()


class NamedUser(Entry):
    name: str = ""
    user: UserEntry = UserEntry()


class NamedContext(Entry):
    name: str = ""
    context: ContextEntry = ContextEntry()


class Document(Entry):
    api_version: Literal["v1", ""] = Field(default="", alias="apiVersion")
    kind: Literal["Config", ""] = ""
    current_context: str = ""
    clusters: list[NamedCluster] = []
    users: list[NamedUser] = []
    contexts: list[NamedContext] = []
