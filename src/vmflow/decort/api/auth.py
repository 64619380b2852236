"""The three logins, and the renewal of what they hand out."""

import math
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import jwt
from pydantic import SecretStr

from vmflow.core.errors import NotDelivered, PlatformError, TransientError
from vmflow.core.secrets import remember
from vmflow.decort.api.connection import DecortConnection
from vmflow.decort.api.lookups import ANY_AGE, Shared
from vmflow.decort.api.transport import API, Transport, refusal

_TOKEN = re.compile(r"[\w.~+/=:-]+", re.ASCII)
_VALIDITY_SECONDS = 3600


@dataclass
class Credential:
    """What goes with each call."""

    headers: dict[str, str] = field(default_factory=dict, repr=False)
    form: dict[str, str] = field(default_factory=dict, repr=False)
    renew_at: float = math.inf


class Login:
    def __init__(self, connection: DecortConnection, transport: Transport) -> None:
        self._connection = connection
        self._transport = transport
        self._credential = Shared(self._log_in)
        self._refused: PlatformError | None = None
        self.renewable = connection.authenticator != "jwt"

    async def credential(self) -> Credential:
        """The current one. Parallel callers share a renewal."""
        if not self.renewable:
            return self._fixed()
        credential = await self._credential.get(ANY_AGE)
        if time.monotonic() >= credential.renew_at:
            credential = await self._credential.get(since=credential.renew_at)
        return credential

    def discard(self, credential: Credential) -> None:
        """The controller no longer takes it, whatever its claims say."""
        credential.renew_at = min(credential.renew_at, time.monotonic())

    def _fixed(self) -> Credential:
        token = _revealed(self._connection.jwt).strip()
        if not _TOKEN.fullmatch(token):
            raise PlatformError("the DECORT jwt is not a token: give it alone, without quotes or the word bearer")
        expires = _claim(token, "exp")
        if expires is not None and 0 <= expires <= time.time():
            raise PlatformError(
                f"the DECORT token expired at {datetime.fromtimestamp(expires, UTC):%Y-%m-%d %H:%M:%S} UTC; "
                "give a new jwt, or app_id and app_secret, with which vmflow renews its own"
            )
        return Credential(headers={"Authorization": f"bearer {token}"})

    async def _log_in(self) -> Credential:
        given = self._connection
        if given.authenticator == "legacy":
            form = {"username": given.user, "password": _revealed(given.password)}
            key = await self._ask("user/authenticate", f"{given.controller_url}{API}/user/authenticate", form)
            return Credential(form={"authkey": key})
        form = {
            "grant_type": "client_credentials",
            "client_id": given.app_id,
            "client_secret": _revealed(given.app_secret),
            "response_type": "id_token",
            "validity": str(_VALIDITY_SECONDS),
        }
        token = await self._ask("oauth/access_token", f"{given.oauth2_url}/v1/oauth/access_token", form)
        return Credential(headers={"Authorization": f"bearer {token}"}, renew_at=_renewal_time(token))

    async def _ask(self, call: str, url: str, form: dict[str, str | None]) -> str:
        # A wrong password is tried once, however many steps there are: more could lock the user out.
        if self._refused:
            raise self._refused
        try:
            reply = await self._transport.send(call, url, form, {})
            if reply.status_code != 200:
                raise refusal(call, reply)
        except TransientError as error:
            raise NotDelivered(str(error), retry_after=error.retry_after) from None
        except PlatformError as error:
            self._refused = PlatformError(f"the DECORT login failed: {error}")
            raise self._refused from None
        token = reply.text.strip().strip('"')
        if not _TOKEN.fullmatch(token):
            raise NotDelivered(f"{call} answered with something other than a token; is {url} the right address?")
        remember(token)
        return token


def _revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


def _claim(token: str, name: str) -> float | None:
    """A time in the token, if it has one. Checking the signature is the controller's job."""
    try:
        return float(jwt.decode(token, options={"verify_signature": False})[name])
    except (jwt.InvalidTokenError, KeyError, TypeError, ValueError):
        return None


def _renewal_time(token: str) -> float:
    """Shortly before the token expires. Counting from `iat` takes the difference between the clocks out of it."""
    lifetime = (_claim(token, "exp") or math.inf) - (_claim(token, "iat") or time.time())
    return time.monotonic() + lifetime - min(lifetime / 4, 60) if lifetime > 0 else math.inf
