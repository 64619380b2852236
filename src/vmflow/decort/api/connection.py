"""Where the controller is and how to log in: the options, completed from the environment."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from vmflow.core.errors import InvalidInput
from vmflow.core.secrets import remember
from vmflow.core.spec import Options
from vmflow.core.values import Boolean, Text, any_case, as_text

__all__ = ["Authenticator", "DecortConnection"]

Authenticator = Literal["jwt", "oauth2", "legacy"]

_NEEDED: dict[Authenticator, tuple[str, ...]] = {
    "jwt": ("jwt",),
    "oauth2": ("app_id", "app_secret", "oauth2_url"),
    "legacy": ("user", "password"),
}
# A token from the SSO service is sent on to the controller, so an application's secret is bound to both.
_BOUND_TO = {"jwt": ["controller_url"], "password": ["controller_url"], "app_secret": ["controller_url", "oauth2_url"]}


def _base_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.username or parts.query or parts.fragment:
        raise ValueError("expected an address such as https://cloud.example, without a login or a query")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def _remembered(secret: SecretStr) -> SecretStr:
    remember(secret.get_secret_value())
    return secret


def _secret_text(value: Any) -> Any:
    if isinstance(value, bool | float):
        raise ValueError("expected text; put it in quotes")
    return as_text(value)


_Url = Annotated[Text, AfterValidator(_base_url)]
_Secret = Annotated[SecretStr, BeforeValidator(_secret_text), AfterValidator(_remembered)]


def _by_our_name(value: object) -> object:
    """The vendor's newer tools call `oauth2` after the service that it logs in to."""
    return "oauth2" if str(value).lower() == "decs3o" else value


class DecortConnection(Options):
    """A DECORT controller, and the credentials for it."""

    controller_url: _Url | None = Field(
        default=None, description="The controller's address, such as https://cloud.example."
    )
    authenticator: Annotated[Authenticator, any_case(Authenticator), BeforeValidator(_by_our_name)] | None = Field(
        default=None, description="How to log in. Unset: it follows from the credentials given."
    )
    jwt: _Secret | None = Field(default=None, description="A ready token, for `jwt`. It cannot be renewed.")
    app_id: Text | None = Field(default=None, description="The application's id, for `oauth2`.")
    app_secret: _Secret | None = Field(default=None, description="The application's secret, for `oauth2`.")
    oauth2_url: _Url | None = Field(default=None, description="The address of the SSO service, for `oauth2`.")
    user: Text | None = Field(default=None, description="The user's name, for `legacy`.")
    password: _Secret | None = Field(default=None, description="The user's password, for `legacy`.")
    verify_ssl: Boolean = Field(
        default=True, description="Verify the certificates of the controller and the SSO service."
    )
    ca_cert: Text | None = Field(
        default=None, description="A private certificate authority: a file's path, or PEM text."
    )

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in options.items() if value not in ("", SecretStr(""))}

    def resolved(self, environment: Mapping[str, str]) -> "DecortConnection":
        """With the gaps filled from `DECORT_*` variables, and the authenticator settled. Raises `InvalidInput`."""
        ambient = _from_variables(environment)
        mode = self.authenticator or self._implied_mode() or ambient.authenticator or ambient._implied_mode()
        needed = ("controller_url", *(_NEEDED[mode] if mode else ()))
        borrowed = {name: getattr(ambient, name) for name in (*needed, "ca_cert") if getattr(self, name) is None}
        merged = self.model_copy(update={**borrowed, "authenticator": mode})

        problems = [
            f"the DECORT connection lacks {name}: give it, or set {_variable(name)}"
            for name in needed
            if getattr(merged, name) is None
        ]
        if mode is None:
            problems.append(
                "the DECORT connection has no credentials: name a block, or set DECORT_JWT; or DECORT_APP_ID, "
                "DECORT_APP_SECRET and DECORT_OAUTH2_URL; or DECORT_USER and DECORT_PASSWORD"
            )
        problems += [
            f"{_variable(secret)} is only sent to the address in {_variable(address)}, and {getattr(merged, address)} "
            f"is not that: set {_variable(address)} to it, or give the connection its own {secret} or a block"
            for secret, addresses in _BOUND_TO.items()
            for address in addresses
            if borrowed.get(secret) and getattr(merged, address) != getattr(ambient, address)
        ]
        if problems:
            raise InvalidInput(*problems)
        return merged

    def _implied_mode(self) -> Authenticator | None:
        """The first mode whose credentials are complete, or else the first that has any."""
        given = {mode: [getattr(self, name) is not None for name in names] for mode, names in _NEEDED.items()}
        return next((mode for enough in (all, any) for mode in given if enough(given[mode])), None)


def _variable(option: object) -> str:
    return f"DECORT_{str(option).upper()}"


def _from_variables(environment: Mapping[str, str]) -> DecortConnection:
    names = DecortConnection.model_fields.keys() - {"verify_ssl"}
    try:
        return DecortConnection.parse({name: environment.get(_variable(name)) for name in names})
    except InvalidInput as error:
        raise InvalidInput(*(f"{_variable(found.path[0])}: {found.message}" for found in error.problems)) from None
