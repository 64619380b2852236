"""Turns connection options into a target that is fixed, and a login that can be renewed. It blocks: use a thread."""

import base64
import dataclasses
import logging
import os
import re
import ssl
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import httpx

from vmflow.core.errors import PlatformError
from vmflow.core.http.tls import Trust, read_authority
from vmflow.kube.auth.addresses import basic, choose_proxy, is_loopback, server_url, without_login
from vmflow.kube.auth.connection import KubeConnection
from vmflow.kube.auth.credentials import Credentials
from vmflow.kube.auth.kubeconfig import Choice, Entry, choose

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
        self._proxy = _proxy(options, choose_proxy(server, cluster.get("proxy-url", ""), options), self._trust)
        self._headers = list(_impersonation(options, choice.user))
        if not cluster.get("disable-compression"):
            self._headers.append(("Accept-Encoding", "gzip"))

        if server.scheme == "http" and (self._proxy or not is_loopback(server)) and choice.user:
            _log.warning("%s is plain HTTP, so the kubeconfig's credentials are not sent to it", self._host)
            choice = dataclasses.replace(choice, user={})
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


def _choose(options: KubeConnection) -> Choice:
    if options.host and options.has_own_login:
        return Choice({}, {})
    source = options.kubeconfig or os.environ.get("KUBECONFIG")
    if source or options.context or not os.environ.get("KUBERNETES_SERVICE_HOST"):
        return choose(source or "~/.kube/config", options.context)
    return _service_account()


def _service_account() -> Choice:
    from kubernetes import config

    token, pod = str(SERVICE_ACCOUNT / "token"), SimpleNamespace(api_key={})
    try:
        config.incluster_config.InClusterConfigLoader(token, str(SERVICE_ACCOUNT / "ca.crt")).load_and_set(pod)
    except (config.ConfigException, OSError, ValueError) as error:
        raise PlatformError(
            f"cannot use the pod's service account in {SERVICE_ACCOUNT}: {str(error).rstrip('.')}; "
            "mount its token, set KUBECONFIG or give a connection"
        ) from None
    # As a token file, it is read again when the server refuses it, which the library would not notice.
    return Choice({"server": pod.host, "certificate-authority": pod.ssl_ca_cert}, {"tokenFile": token})


def _server(options: KubeConnection, choice: Choice) -> httpx.URL:
    is_named = options.kubeconfig or options.context
    if options.host and (options.has_own_login or is_named):
        return server_url(options.host, "host", "https")
    if "server" not in choice.cluster:
        raise PlatformError(f"the kubeconfig has no server for its context {choice.context}")
    server = server_url(choice.cluster["server"], "the kubeconfig's server", "http")
    if options.host and (host := without_login(server_url(options.host, "host", "https"))) != without_login(server):
        raise PlatformError(
            f"host {host} has no credentials of its own, and those of {without_login(server)} are not sent elsewhere; "
            "give api_key, or name the kubeconfig or context to use with it"
        )
    return server


def _trust(options: KubeConnection, cluster: Entry, *, is_used: bool) -> Trust:
    verify = not cluster.get("insecure-skip-tls-verify") if options.validate_certs is None else options.validate_certs
    if not is_used:
        return Trust(verify=verify)
    file, data = cluster.get("certificate-authority"), cluster.get("certificate-authority-data", "")
    if options.ca_cert:
        file, data = options.ca_cert, ""
    elif file and data:
        raise PlatformError("the kubeconfig has both certificate-authority and certificate-authority-data; keep one")
    elif (file or data) and not verify and options.validate_certs is None:
        raise PlatformError("the kubeconfig has both a certificate authority and insecure-skip-tls-verify; keep one")
    elif data == "DATA+OMITTED":
        raise PlatformError("the kubeconfig lacks its certificate authority; give `kubectl config view` --flatten")
    try:
        authority = read_authority(file) if file and verify else base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise PlatformError("cannot read the kubeconfig's certificate-authority-data: expected base64") from None
    return Trust(authority, verify, cluster.get("tls-server-name", ""))


def _proxy(options: KubeConnection, url: httpx.URL | None, trust: Trust) -> httpx.Proxy | None:
    if url is None:
        return None
    given = {name: value.get_secret_value() for name, value in (options.proxy_headers or {}).items()}
    headers = [("User-Agent", given["user_agent"])] if "user_agent" in given else []
    for option, header in (("proxy_basic_auth", "Proxy-Authorization"), ("basic_auth", "Authorization")):
        if option in given:
            headers.append((header, basic(*given[option].partition(":")[::2])))
    tls = Trust(trust.authority, trust.verify, also_public=True).context() if url.scheme == "https" else None
    return httpx.Proxy(url, headers=_encoded(headers), ssl_context=tls)


def _given_login(options: KubeConnection, user: Entry, server: httpx.URL) -> Entry:
    """The fields of the user's entry that the options replace. As in kubectl, a login in the URL does so too."""
    given: Entry = {}
    none = dict.fromkeys(("token", "tokenFile", "username", "password", "exec", "auth-provider"))
    if options.api_key:
        given |= none | {"token": options.api_key.get_secret_value().strip()}
    elif options.username and options.password:
        given |= none | {"username": options.username, "password": options.password.get_secret_value()}
    elif server.username and not options.host:
        given |= none | {"username": server.username, "password": server.password}
    # One file may hold both the certificate and its key.
    key = options.client_key or (None if user.keys() & {"client-key", "client-key-data"} else options.client_cert)
    for name, path in (("client-certificate", options.client_cert), ("client-key", key)):
        if path:
            given |= {name: str(Path(os.path.expanduser(path)).absolute()), f"{name}-data": None}  # noqa: PTH111
    return given


def _impersonation(options: KubeConnection, user: Entry) -> Iterator[tuple[str, str]]:
    """The library ignores these fields, and so would act with the credential's own rights."""
    groups, extras = options.impersonate_groups or user.get("as-groups", []), user.get("as-user-extra", {})
    if name := options.impersonate_user or user.get("as"):
        yield "Impersonate-User", name
    elif groups or extras or "as-uid" in user:
        raise PlatformError("impersonating groups, a uid or extra fields needs a user: give as, or impersonate_user")
    if "as-uid" in user:
        yield "Impersonate-Uid", user["as-uid"]
    for group in groups:
        yield "Impersonate-Group", group
    for key, values in extras.items():
        for value in values:
            yield "Impersonate-Extra-" + quote(key, safe="!#$&'*+^`|"), value


def _encoded(headers: list[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    for name, value in headers:
        # The HTTP library would refuse it too, quoting the value.
        if _CONTROL_CHARACTER.search(value):
            raise PlatformError(f"the value for the {name} header has a line break or control character; remove it")
    return [(name.encode(), value.strip().encode(errors="replace")) for name, value in headers]
