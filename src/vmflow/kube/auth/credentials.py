"""The credential of one user, at first and each time that it is renewed."""

import base64
import time
from dataclasses import dataclass
from types import SimpleNamespace

from vmflow.core.errors import PlatformError
from vmflow.core.secrets import remember
from vmflow.kube.auth.kubeconfig import Choice, Entry, same_user_now
from vmflow.kube.auth.oidc import Oidc
from vmflow.kube.auth.plugin import Plugin

_STATIC = {"token", "tokenFile", "username"}
_CERTIFICATE = {"client-certificate", "client-certificate-data"}
_KEY = {"client-key", "client-key-data"}
_RENEWED_IN_PLACE = {"token", "password", "client-certificate-data", "client-key-data"}
# The library would pick one of the two, where kubectl refuses.
_CONTRADICTIONS = (
    *(("token", "username"), ("token", "password"), ("tokenFile", "username"), ("exec", "auth-provider")),
    *(("client-certificate", "client-certificate-data"), ("client-key", "client-key-data")),
)


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str = ""
    certificate: bytes = b""
    key: bytes = b""
    expires: float | None = None


class Credentials:
    def __init__(self, choice: Choice, given: Entry, authority: bytes, *, persist: bool) -> None:
        """`given` holds the fields of the user's entry that the connection's options replace, or remove with None."""
        self._choice, self._given = choice, given
        user = {key: value for key, value in (choice.user | given).items() if value not in (None, "")}
        if not user.keys() & _CERTIFICATE:
            user = {key: user[key] for key in user.keys() - _KEY}
        elif not user.keys() & _KEY:
            raise PlatformError(f"the kubeconfig's user {choice.user_name} has a certificate without client-key")
        for one, other in _CONTRADICTIONS:
            if one in user and other in user:
                raise PlatformError(f"the kubeconfig's user {choice.user_name} has both {one} and {other}; keep one")
        self._user = user
        self._plugin = Plugin(user["exec"], choice.cluster, authority) if "exec" in user else None
        self._oidc = Oidc(choice, persist=persist) if "auth-provider" in user else None
        self.is_anonymous = not (user.keys() & (_STATIC | _CERTIFICATE) or self._plugin or self._oidc)
        self._is_renewal = False

    def obtain(self) -> Credential:
        """In kubectl's order. The library's own puts OIDC before a token, and a plugin before a certificate."""
        if self._is_renewal:
            self._reread()
        self._is_renewal = True
        user, expires, certificate, key = self._user, None, b"", b""
        for secret in ("token", "password"):
            remember(user.get(secret))
        if user.keys() & _CERTIFICATE:
            certificate, key = _pem(user, "client-certificate"), _pem(user, "client-key")
        if self._given.get("token"):  # An api_key, for which the library is not even imported.
            authorization = f"Bearer {user['token']}"
        elif user.keys() & _STATIC:
            authorization = _static_authorization(user)
        elif self._oidc:
            token, expires = self._oidc.token()
            authorization = f"Bearer {token}"
        elif self._plugin and not certificate:
            token, certificate, key, expires = self._plugin.run()
            authorization = token and f"Bearer {token}"
        else:
            authorization = ""
        for secret in (authorization.partition(" ")[2], key.decode(errors="replace"), base64.b64encode(key).decode()):
            remember(secret.strip())
        # If it is born expired, the clocks disagree. The server then decides, or each request would renew it.
        return Credential(authorization, certificate, key, expires if expires and expires > time.time() else None)

    def _reread(self) -> None:
        """Only the values of secrets that the user already had. Who it is, and how it logs in, stay."""
        now = same_user_now(self._choice)
        if now.get("username") == self._choice.user.get("username"):
            renewed = (_RENEWED_IN_PLACE & self._user.keys() & now.keys()) - self._given.keys()
            self._user |= {key: now[key] for key in renewed}


def _static_authorization(user: Entry) -> str:
    if "username" in user:
        # The library encodes these as Latin-1, and kubectl as UTF-8.
        return _loaded({key: user.get(key, "").encode().decode("latin-1") for key in ("username", "password")})
    problem = "it is empty"
    # In kubectl the file wins, and `token` stands in while it cannot be read.
    for field in ("tokenFile", "token"):
        try:
            if field in user and (token := _loaded({field: user[field]}).removeprefix("Bearer").strip()):
                return f"Bearer {token}"
        except (OSError, ValueError) as error:
            problem = getattr(error, "strerror", "it is not text")
    # Not by its path, in whose place the token may have been put.
    raise PlatformError(f"cannot read a token from the file that tokenFile names: {problem}")


def _loaded(user: Entry) -> str:
    """The library's `Authorization` for a user. Given no server, it writes no key to a temporary file."""
    from kubernetes import config

    alone = {
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {}}],
        "users": [{"name": "it", "user": user}],
    }
    # Its own `Configuration` would reset the levels of other libraries' loggers.
    loaded = SimpleNamespace(api_key={})
    config.kube_config.KubeConfigLoader(alone, "it").load_and_set(loaded)
    return str(loaded.api_key.get("BearerToken", ""))


def _pem(user: Entry, field: str) -> bytes:
    from kubernetes import config

    try:
        if encoded := config.kube_config.FileOrData(user, field).as_data():
            return base64.b64decode("".join(encoded.split()), validate=True)
        problem = "it is empty"
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", "expected PEM" if field in user else "expected base64")
    what = f"the file that {field} names" if field in user else f"the kubeconfig's {field}-data"
    raise PlatformError(f"cannot read {what}: {problem}")
