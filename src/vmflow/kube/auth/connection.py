"""The options of a Kubernetes connection, and what the `K8S_AUTH_*` variables add to them."""

import base64
import contextlib
import os
import re
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, SecretStr

from vmflow.core.errors import InvalidInput
from vmflow.core.spec import Options
from vmflow.core.values import Boolean, FreeForm, Text, as_boolean, as_text

SecretText = Annotated[SecretStr, BeforeValidator(as_text)]

_CREDENTIALS = ("api_key", "username", "password", "client_cert", "client_key")
_NOT_IN_ENVIRONMENT = ("proxy_headers",)
_FLAGS = ("validate_certs", "persist_config")
_YAML_KEY = re.compile(r"(apiVersion|kind|clusters|contexts|current-context|users):\s")


class KubeConnection(Options):
    aliases: ClassVar[dict[str, str]] = {
        "cert_file": "client_cert",
        "key_file": "client_key",
        "ssl_ca_cert": "ca_cert",
        "verify_ssl": "validate_certs",
    }

    kubeconfig: Text | FreeForm | None = Field(
        default=None,
        repr=False,
        description="A kubeconfig's path, a list as in KUBECONFIG, or its content, also in base64.",
    )
    context: Text | None = Field(default=None, description="The kubeconfig's context. Unset: its current one.")
    host: Text | None = Field(default=None, description="The API server's URL.")
    api_key: SecretText | None = Field(default=None, description="A bearer token.")
    username: Text | None = Field(
        default=None, description="For basic authentication, through a proxy that still offers it."
    )
    password: SecretText | None = Field(default=None, description="For basic authentication.")
    client_cert: Text | None = Field(default=None, description="The path of a client certificate.")
    client_key: Text | None = Field(default=None, description="The path of its key.")
    ca_cert: Text | None = Field(default=None, description="A private CA: a path, or PEM text.")
    validate_certs: Boolean | None = Field(default=None, description="Verify the server's certificate. Unset: yes.")
    proxy: Text | None = Field(
        default=None,
        repr=False,
        description="The URL of an HTTP or SOCKS5 proxy. Unset: the kubeconfig's, or else HTTPS_PROXY.",
    )
    no_proxy: Text | None = Field(
        default=None, description="Hosts and domains to reach without the proxy, with commas."
    )
    proxy_headers: dict[Text, SecretText] | None = Field(
        default=None, description="For the proxy: proxy_basic_auth and basic_auth (user:password), and user_agent."
    )
    persist_config: Boolean | None = Field(
        default=None, description="Write refreshed OIDC tokens back to the kubeconfig."
    )
    impersonate_user: Text | None = Field(default=None, description="Act as this user.")
    impersonate_groups: list[Text] | None = Field(default=None, description="Act as a member of these groups.")

    @property
    def has_own_login(self) -> bool:
        return bool(self.api_key or (self.username and self.password) or self.client_cert)

    def with_environment(self) -> Self:
        """An option beats its variable. The variables' credentials stay with the variables' own host."""
        found: dict[str, Any] = {}
        for spelling in [*self.aliases, *type(self).model_fields]:
            name, variable = self.aliases.get(spelling, spelling), f"K8S_AUTH_{spelling.upper()}"
            if name in _NOT_IN_ENVIRONMENT or not (value := os.environ.get(variable)):
                continue
            if name not in _FLAGS:
                found[name] = value
            elif getattr(self, name) is None:
                found[name] = _flag(variable, value)
        if "impersonate_groups" in found:
            found["impersonate_groups"] = found["impersonate_groups"].split(",")

        elsewhere = self.host.rstrip("/") != found.get("host", "").rstrip("/") if self.host else False
        if "host" in found and (elsewhere or (not self.host and (self.kubeconfig or self.context))):
            found = {name: value for name, value in found.items() if name not in ("host", *_CREDENTIALS)}
        if elsewhere and not (self.kubeconfig or self.context):
            found = {name: value for name, value in found.items() if name not in ("kubeconfig", "context")}
        given = {name: value for name, value in self if value is not None}
        return self.model_copy(update={**{name: value for name, value in self.parse(found) if name in found}, **given})


def kubeconfig_content(value: str) -> bytes | None:
    """What the `kubeconfig` option holds, if that is a kubeconfig itself, whole or mangled, and not its path."""
    with contextlib.suppress(ValueError):
        decoded = base64.b64decode("".join(value.split()), validate=True)
        # PowerShell writes UTF-16.
        if b"clusters" in decoded.replace(b"\0", b""):
            return decoded
    if "\n" in value or value.lstrip().startswith("{") or _YAML_KEY.search(value):
        return value.encode(errors="replace")
    return None


def _flag(variable: str, value: str) -> bool:
    try:
        return as_boolean({"0": False, "1": True}.get(value.strip(), value))
    except ValueError:
        raise InvalidInput(f"{variable}: expected true or false (yes, no, on, off, 1 and 0 work too)") from None
