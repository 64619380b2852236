"""A kubeconfig's `auth-provider: oidc`: an ID token, which the library refreshes once it has expired."""

import base64
import json
import logging
import os
import ssl
import subprocess
import sys
import time
from pathlib import Path

from vmflow.core.errors import PlatformError
from vmflow.core.http.tls import Trust
from vmflow.core.secrets import remember
from vmflow.kube.auth.addresses import basic, environment_proxy, server_url, without_login
from vmflow.kube.auth.kubeconfig import Choice, Entry, replace_tokens, same_user_now

_log = logging.getLogger(__name__)

_EARLY_SECONDS = 10
_SECONDS = 60
_REFRESHER = Path(__file__).with_name("oidc_refresher.py")
_CLIENT = ("idp-issuer-url", "client-id")
_TOKENS = ("id-token", "refresh-token")


class Oidc:
    def __init__(self, choice: Choice, *, persist: bool) -> None:
        if (name := choice.user["auth-provider"].get("name")) != "oidc":
            raise PlatformError(
                f"the kubeconfig's auth-provider {name} is not in kubectl or vmflow; "
                "use an exec plugin, such as gke-gcloud-auth-plugin or kubelogin"
            )
        self._choice, self._persist = choice, persist
        self._settings = _settings(choice.user)
        self._stored = _tokens(self._settings)
        if not self._settings.keys() >= set(_CLIENT):
            raise PlatformError("the kubeconfig's oidc auth-provider needs idp-issuer-url and client-id")

    def token(self) -> tuple[str, float]:
        """The ID token, and when to ask for the next."""
        # Tokens that somebody else has stored meanwhile come first: a refresh token may work only once.
        now = _settings(same_user_now(self._choice))
        if all(now.get(key) == self._settings[key] for key in _CLIENT) and _tokens(now) != self._stored:
            self._stored = _tokens(now)
            self._settings |= self._stored
        # The library would refresh five minutes early, which is the whole life of some issuers' tokens.
        if _good_until(self._settings.get("id-token")) <= time.time():
            self._settings |= _refresh(self._settings)
            if self._persist and self._choice.user_file:
                self._store(self._choice.user_file)
        return self._settings["id-token"], _good_until(self._settings["id-token"])

    def _store(self, file: Path) -> None:
        try:
            if replace_tokens(file, self._choice.user_name, self._stored, _tokens(self._settings)):
                self._stored = _tokens(self._settings)
        except Exception as error:
            # The run has its token either way, and the error's text may quote the file.
            _log.warning("cannot write the refreshed tokens to %s (%s)", file, type(error).__name__)


def _refresh(settings: dict[str, str]) -> dict[str, str]:
    if "refresh-token" not in settings:
        raise PlatformError("the kubeconfig's id-token has expired, and it has no refresh-token; log in again")
    issuer = server_url(settings["idp-issuer-url"], "the kubeconfig's idp-issuer-url", "https")
    failed = f"cannot refresh the kubeconfig's id-token at {without_login(issuer)}"
    proxy = environment_proxy(issuer)
    if issuer.scheme != "https" or (proxy and proxy.scheme.startswith("socks")):
        raise PlatformError(f"{failed}: that needs HTTPS, and no SOCKS proxy; use an exec plugin, such as kubelogin")
    settings = {"client-secret": ""} | settings | {"idp-issuer-url": without_login(issuer)}
    if not settings.keys() & {"idp-certificate-authority", "idp-certificate-authority-data"}:
        # Given no authority, the library would not verify the issuer.
        usual = "".join(map(ssl.DER_cert_to_PEM_cert, Trust().context().get_ca_certs(binary_form=True)))
        settings["idp-certificate-authority-data"] = base64.b64encode(usual.encode()).decode()
    # The library reads these variables otherwise than kubectl, so it is shown only the proxy that they lead to.
    variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    if proxy:
        variables["https_proxy"] = str(proxy)
    to_proxy = {"Proxy-Authorization": basic(proxy.username, proxy.password)} if proxy and proxy.userinfo else None
    command, request = [sys.executable, "-P", str(_REFRESHER)], json.dumps([settings, to_proxy])
    try:
        done = subprocess.run(command, input=request, env=variables, capture_output=True, text=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise PlatformError(f"{failed}: no answer in {_SECONDS} s") from None
    if done.returncode:
        raise PlatformError(f"{failed}: {done.stdout.strip() or f'status {done.returncode}'}")
    return _tokens(json.loads(done.stdout))


def _settings(user: Entry) -> dict[str, str]:
    settings = {key: value for key, value in user.get("auth-provider", {}).get("config", {}).items() if value}
    remember(settings.get("client-secret"))
    return settings


def _tokens(settings: dict[str, str]) -> dict[str, str]:
    tokens = {key: settings[key] for key in _TOKENS if settings.get(key)}
    for token in tokens.values():
        remember(token)
    return tokens


def _good_until(token: str | None) -> float:
    if not token:
        return 0
    import jwt  # Slow to import, and few logins need it.

    try:
        return float(jwt.decode(token, options={"verify_signature": False}).get("exp", 0)) - _EARLY_SECONDS
    except (jwt.InvalidTokenError, TypeError, ValueError):
        raise PlatformError("the kubeconfig's id-token is not a JWT; log in again") from None
