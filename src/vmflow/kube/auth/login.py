"""Turns connection options into a target that is fixed, and a login that can be renewed. It blocks: use a thread."""

import dataclasses
import logging
import os
import re
import ssl
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import httpx

from vmflow.core.errors import PlatformError
from vmflow.kube.api.access.addresses import basic, choose_proxy, is_loopback, server_url, without_login
from vmflow.kube.api.access.credentials import Credentials
from vmflow.kube.api.access.entries import ClusterEntry, UserEntry
from vmflow.kube.api.access.kubeconfig import Choice, choose
from vmflow.kube.api.access.tls import Trust, read_file
from vmflow.kube.api.connection import KubeConnection

_log = logging.getLogger(__name__)

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True)
class Login:
    host: str
    """The server's URL, without any login."""
    context: str | None
    """None if no kubeconfig was read."""
    tls: ssl.SSLContext
    proxy: httpx.Proxy | None = field(repr=False)
    headers: list[tuple[bytes, bytes]] = field(repr=False)
    expires: float | None

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()


class Endpoint:
    """One server, the way to it and the user. All three are settled here, once, and `log_in` never changes them."""

    def __init__(self, options: KubeConnection) -> None:
        choice = _choose(options)
        cluster = choice.cluster
        server = _server(options, choice)
        self._host = without_login(server)
        self._context = choice.context
        self._trust = _trust(options, cluster, is_used=server.scheme == "https")
        self._proxy = _proxy(options, choose_proxy(server, cluster.proxy_url, options), self._trust)
        self._headers = list(_impersonation(options, choice.user))
        if not cluster.disable_compression:
            self._headers.append(("Accept-Encoding", "gzip"))

        if server.scheme == "http" and (self._proxy or not is_loopback(server)) and choice.user != UserEntry():
            _log.warning("%s is plain HTTP, so the kubeconfig's credentials are not sent to it", self._host)
            choice = dataclasses.replace(choice, user=UserEntry())
        given = _given_login(options, choice.user, server)
        self._credentials = Credentials(choice, given, self._trust.authority, persist=bool(options.persist_config))
        if server.scheme == "https" and self._credentials.is_anonymous:
            if choice.context is None:
                raise PlatformError("api_key is blank")
            raise PlatformError(
                f"the kubeconfig has no credentials for the user {choice.user_name!r} of its context {choice.context}"
            )
        self._tls: dict[tuple[bytes, bytes], ssl.SSLContext] = {}

    def log_in(self) -> Login:
        """With the user's present credential. `tls` is a new object only if the client certificate is new."""
        credential = self._credentials.obtain()
        pair = credential.certificate, credential.key
        self._tls = {pair: self._tls.get(pair) or self._trust.context(*pair)}
        headers = [*self._headers, *([("Authorization", credential.authorization)] if credential.authorization else [])]
        return Login(self._host, self._context, self._tls[pair], self._proxy, _encoded(headers), credential.expires)


def tls_context(ca_cert: str | None, *, verify: bool) -> ssl.SSLContext:
    """`ca_cert` is a path or PEM text."""
    if not verify or not ca_cert:
        return httpx.create_ssl_context(verify=verify)
    if "-----BEGIN" in ca_cert:
        context = ssl.create_default_context(cadata=ca_cert)
    else:
        context = ssl.create_default_context(cafile=Path(ca_cert).expanduser())
    # Python 3.13 turned this on, and the CAs of older clusters lack the extensions that it demands.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _choose(options: KubeConnection) -> Choice:
    if options.host and options.has_own_login:
        return Choice(ClusterEntry(), UserEntry())
    source = options.kubeconfig or os.environ.get("KUBECONFIG")
    if source or options.context or not os.environ.get("KUBERNETES_SERVICE_HOST"):
        return choose(source or "~/.kube/config", options.context)
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT")
    token = SERVICE_ACCOUNT / "token"
    if not port or not (options.has_own_login or os.access(token, os.R_OK)):
        raise PlatformError(
            f"the pod's service account needs {token} and KUBERNETES_SERVICE_PORT; "
            "mount its token, set KUBECONFIG or give a connection"
        )
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = ClusterEntry.model_validate({"server": server, "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt")})
    return Choice(cluster, UserEntry(tokenFile=str(token)))


def _server(options: KubeConnection, choice: Choice) -> httpx.URL:
    is_named = options.kubeconfig or options.context
    if options.host and (options.has_own_login or is_named):
        return server_url(options.host, "host", "https")
    if not choice.cluster.server:
        raise PlatformError(f"the kubeconfig has no server for its context {choice.context}")
    server = server_url(choice.cluster.server, "the kubeconfig's server", "http")
    if options.host and (host := without_login(server_url(options.host, "host", "https"))) != without_login(server):
        raise PlatformError(
            f"host {host} has no credentials of its own, and those of {without_login(server)} are not sent elsewhere; "
            "give api_key, or name the kubeconfig or context to use with it"
        )
    return server


def _trust(options: KubeConnection, cluster: ClusterEntry, *, is_used: bool) -> Trust:
    verify = not cluster.insecure_skip_tls_verify if options.validate_certs is None else options.validate_certs
    if not is_used:
        return Trust(verify=verify)
    file, authority = cluster.certificate_authority, cluster.certificate_authority_data
    if options.ca_cert:
        file, authority = ("", options.ca_cert.encode()) if "-----BEGIN" in options.ca_cert else (options.ca_cert, b"")
    elif file and authority:
        raise PlatformError("the kubeconfig has both certificate-authority and certificate-authority-data; keep one")
    elif (file or authority) and not verify and options.validate_certs is None:
        raise PlatformError("the kubeconfig has both a certificate authority and insecure-skip-tls-verify; keep one")
    if file and verify and not (authority := read_file(file, "the certificate authority", show_path=True)):
        raise PlatformError(f"the certificate authority {file} is empty")
    return Trust(authority, verify, cluster.tls_server_name)


def _proxy(options: KubeConnection, url: httpx.URL | None, trust: Trust) -> httpx.Proxy | None:
    if url is None:
        return None
    given = {name: value.get_secret_value() for name, value in (options.proxy_headers or {}).items()}
    headers = [("User-Agent", given["user_agent"])] if "user_agent" in given else []
    for option, header in (("proxy_basic_auth", "Proxy-Authorization"), ("basic_auth", "Authorization")):
        if option in given:
            headers.append((header, basic(*given[option].partition(":")[::2])))
    tls = trust.proxy_context() if url.scheme == "https" else None
    return httpx.Proxy(url, headers=_encoded(headers), ssl_context=tls)


def _given_login(options: KubeConnection, user: UserEntry, server: httpx.URL) -> dict[str, object]:
    """The fields of the user's entry that the options replace. As in kubectl, a login in the URL does so too."""
    given: dict[str, object] = {}
    none = dict.fromkeys(("token", "token_file", "username", "password"), "") | {"exec": None, "auth_provider": None}
    if options.api_key:
        given |= none | {"token": options.api_key.get_secret_value().strip()}
    elif options.username and options.password:
        given |= none | {"username": options.username, "password": options.password.get_secret_value()}
    elif server.username and not options.host:
        given |= none | {"username": server.username, "password": server.password}
    if options.client_cert:
        given |= {"client_certificate": _absolute(options.client_cert), "client_certificate_data": b""}
    # One file may hold both the certificate and its key.
    if key := options.client_key or (None if user.client_key or user.client_key_data else options.client_cert):
        given |= {"client_key": _absolute(key), "client_key_data": b""}
    return given


def _absolute(path: str) -> str:
    return path if path.startswith("~") else str(Path(path).absolute())


def _impersonation(options: KubeConnection, user: UserEntry) -> Iterator[tuple[str, str]]:
    name, groups = options.impersonate_user or user.as_user, options.impersonate_groups or user.as_groups
    if name:
        yield "Impersonate-User", name
    elif groups or user.as_uid or user.as_user_extra:
        raise PlatformError("impersonating groups, a uid or extra fields needs a user: give as, or impersonate_user")
    if user.as_uid:
        yield "Impersonate-Uid", user.as_uid
    for group in groups:
        yield "Impersonate-Group", group
    for key, values in user.as_user_extra.items():
        for value in values:
            yield "Impersonate-Extra-" + quote(key, safe="!#$&'*+^`|"), value


def _encoded(headers: list[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    for name, value in headers:
        # The HTTP library would refuse it too, quoting the value.
        if _CONTROL_CHARACTER.search(value):
            raise PlatformError(f"the value for the {name} header has a line break or control character; remove it")
    return [(name.encode(), value.strip().encode(errors="replace")) for name, value in headers]
