"""The options of a Kubernetes connection, and what the `K8S_AUTH_*` variables add to them."""

import os
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, SecretStr

from vmflow.core.spec import Options
from vmflow.core.values import Boolean, FreeForm, Text, as_text

SecretText = Annotated[SecretStr, BeforeValidator(as_text)]

_CREDENTIALS = ("api_key", "username", "password", "client_cert", "client_key")
_NOT_IN_ENVIRONMENT = ("proxy_headers",)


class KubeConnection(Options):
    aliases: ClassVar[dict[str, str]] = {
        "cert_file": "client_cert",
        "key_file": "client_key",
        "ssl_ca_cert": "ca_cert",
        "verify_ssl": "validate_certs",
    }

    kubeconfig: Text | FreeForm | None = Field(
        default=None, repr=False, description="A kubeconfig's path, or its content."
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
    proxy: Text | None = Field(default=None, repr=False, description="The URL of an HTTP proxy.")
    no_proxy: Text | None = Field(
        default=None, description="Hosts and domains to reach without the proxy, with commas."
    )
    proxy_headers: dict[Text, SecretText] | None = Field(
        default=None, description="For the proxy: proxy_basic_auth and basic_auth (user:password), and user_agent."
    )
    persist_config: Boolean | None = Field(default=None, description="Write refreshed tokens back to the kubeconfig.")
    impersonate_user: Text | None = Field(default=None, description="Act as this user.")
    impersonate_groups: list[Text] | None = Field(default=None, description="Act as a member of these groups.")

    @property
    def has_own_login(self) -> bool:
        return bool(self.api_key or (self.username and self.password) or self.client_cert)

    def with_environment(self) -> Self:
        """An option beats its variable. The variables' credentials stay with the variables' own host."""
        found: dict[str, Any] = {}
        for spelling in [*self.aliases, *type(self).model_fields]:
            if spelling not in _NOT_IN_ENVIRONMENT and (value := os.environ.get(f"K8S_AUTH_{spelling.upper()}")):
                found[self.aliases.get(spelling, spelling)] = value
        for flag in {"validate_certs", "persist_config"} & found.keys():
            found[flag] = found[flag].lower() not in ("0", "false", "no")
        if "impersonate_groups" in found:
            found["impersonate_groups"] = found["impersonate_groups"].split(",")

        elsewhere = self.host.rstrip("/") != found.get("host", "").rstrip("/") if self.host else False
        if "host" in found and (elsewhere or (not self.host and (self.kubeconfig or self.context))):
            found = {name: value for name, value in found.items() if name not in ("host", *_CREDENTIALS)}
        if elsewhere and not (self.kubeconfig or self.context):
            found = {name: value for name, value in found.items() if name not in ("kubeconfig", "context")}
        given = {name: value for name, value in self if value is not None}
        return self.model_copy(update={**{name: value for name, value in self.parse(found) if name in found}, **given})
