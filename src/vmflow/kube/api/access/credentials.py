"""The credential of one user, at first and each time that it is renewed."""

import base64
import time
from collections.abc import Mapping
from dataclasses import dataclass

from vmflow.core.errors import PlatformError
from vmflow.core.secrets import remember
from vmflow.kube.api.access.addresses import basic
from vmflow.kube.api.access.entries import UserEntry
from vmflow.kube.api.access.kubeconfig import Choice, same_user_now
from vmflow.kube.api.access.oidc import Oidc
from vmflow.kube.api.access.plugin import Plugin
from vmflow.kube.api.access.tls import read_file

_RENEWED_IN_PLACE = ("token", "client_certificate_data", "client_key_data")


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str = ""
    certificate: bytes = b""
    key: bytes = b""
    expires: float | None = None


class Credentials:
    def __init__(self, choice: Choice, given: Mapping[str, object], authority: bytes, *, persist: bool) -> None:
        """`given` holds the fields of the user's entry that the connection's options replace."""
        user = choice.user.model_copy(update=given)
        _refuse_contradictions(user, choice.user_name)
        self._choice = choice
        self._given = given
        self._user = user
        self._plugin = Plugin(user.exec, choice.cluster, authority) if user.exec else None
        provider, file = user.auth_provider, choice.user_file if persist else None
        self._oidc = Oidc(provider, choice.user_name, file) if provider else None
        self._is_renewal = False

    @property
    def is_anonymous(self) -> bool:
        return not (self._user.has_authorization or self._user.has_certificate or self._plugin or self._oidc)

    def obtain(self) -> Credential:
        if self._is_renewal:
            self._reread()
        self._is_renewal = True
        user = self._user
        authorization, expires = self._static_authorization(), None
        certificate, key = self._static_certificate()
        if self._oidc and not authorization:
            token, expires = self._oidc.token()
            authorization = _bearer(token)
        elif self._plugin and not (authorization or user.has_certificate):
            status = self._plugin.run()
            authorization, certificate, key = _bearer(status.token), status.certificate.encode(), status.key.encode()
            expires = status.expires.timestamp() if status.expires else None
        remember(key.decode(errors="replace"))
        remember(base64.b64encode(key).decode())
        # If it is born expired, the clocks disagree. The server then decides, or each request would renew it.
        return Credential(authorization, certificate, key, expires if expires and expires > time.time() else None)

    def _reread(self) -> None:
        """Only the values of secrets that the user already had. Who it is, and how it logs in, stay."""
        pinned = self._choice.user
        if not (now := same_user_now(self._choice)):
            return
        for name in (*_RENEWED_IN_PLACE, *(["password"] if now.username == pinned.username else [])):
            if name not in self._given and getattr(pinned, name) and getattr(now, name):
                self._user = self._user.model_copy(update={name: getattr(now, name)})
        if self._oidc and now.auth_provider:
            self._oidc.notice(now.auth_provider)

    def _static_authorization(self) -> str:
        user = self._user
        remember(user.token)
        if user.username:
            return basic(user.username, user.password)
        if user.token_file:
            # The file wins, and `token` stands in while it cannot be read.
            try:
                if token := read_file(user.token_file, "tokenFile").decode(errors="replace").strip():
                    return _bearer(token)
                raise PlatformError(f"the token file {user.token_file} is empty")
            except PlatformError:
                if not user.token:
                    raise
        return _bearer(user.token)

    def _static_certificate(self) -> tuple[bytes, bytes]:
        user = self._user
        if not user.has_certificate:
            return b"", b""
        return (
            user.client_certificate_data or read_file(user.client_certificate, "client-certificate", show_path=True),
            user.client_key_data or read_file(user.client_key, "client-key"),
        )


def _bearer(token: str) -> str:
    remember(token.strip())
    return f"Bearer {token}" if token else ""


def _refuse_contradictions(user: UserEntry, name: str) -> None:
    pairs = {
        "a token and a username or password": (user.token and user.password)
        or ((user.token or user.token_file) and user.username),
        "client-certificate and client-certificate-data": user.client_certificate and user.client_certificate_data,
        "client-key and client-key-data": user.has_certificate and user.client_key and user.client_key_data,
        "exec and auth-provider": user.exec and user.auth_provider,
    }
    for pair, has_both in pairs.items():
        if has_both:
            raise PlatformError(f"the kubeconfig's user {name} has both {pair}; keep one")
    if user.has_certificate and not (user.client_key or user.client_key_data):
        raise PlatformError(f"the kubeconfig's user {name} has a client certificate without client-key or its data")
