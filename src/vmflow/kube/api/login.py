"""Turns connection options into an address, a TLS context and an `Authorization` header. It blocks: use a thread."""

import base64
import contextlib
import logging
import os
import ssl
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
from ruamel.yaml import YAML

from vmflow.core.errors import PlatformError
from vmflow.core.secrets import remember
from vmflow.kube.api.connection import KubeConnection


@dataclass(frozen=True)
class Login:
    host: str
    tls: ssl.SSLContext
    server_name: str | None
    proxy: httpx.Proxy | None
    headers: list[tuple[str, str]] = field(repr=False)
    client_cert: bytes = field(repr=False)
    """An exec plugin can renew this too, and connections made with the old one must then go."""


def log_in(options: KubeConnection) -> Login:
    loaded = _load(options)
    host = (options.host or loaded.host).rstrip("/")
    host = host if "://" in host else f"https://{host}"
    cert, key = options.client_cert or loaded.cert_file, options.client_key or loaded.key_file
    verify = loaded.verify_ssl if options.validate_certs is None else options.validate_certs
    headers = [("Impersonate-Group", group) for group in options.impersonate_groups or []]
    if options.impersonate_user:
        headers.append(("Impersonate-User", options.impersonate_user))
    if authorization := _authorization(options, loaded):
        remember(authorization.split()[-1])
        headers.append(("Authorization", authorization.strip()))
    try:
        tls = tls_context(options.ca_cert or loaded.ssl_ca_cert, verify=verify)
        if cert:
            tls.load_cert_chain(Path(cert).expanduser(), Path(key).expanduser() if key else None)
        proxy = _proxy(options, options.proxy or loaded.proxy, host)
    except (OSError, ValueError) as error:
        raise PlatformError(f"cannot use the certificates or the proxy given for {host}: {error}") from None
    return Login(
        host, tls, loaded.tls_server_name, proxy, headers, Path(cert).expanduser().read_bytes() if cert else b""
    )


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


def _load(options: KubeConnection) -> Any:
    from kubernetes import client, config

    loaded = client.Configuration()
    if options.host and options.has_own_login:
        return loaded
    source = options.kubeconfig or os.environ.get("KUBECONFIG")
    choice = {"context": options.context, "client_configuration": loaded}
    named = "the kubeconfig"
    with _logged_errors() as plugin_errors:
        try:
            if isinstance(source, dict) or (source and ("\n" in source or source.startswith("{"))):
                document = source if isinstance(source, dict) else YAML(typ="safe", pure=True).load(source)
                config.load_kube_config_from_dict(document, persist_config=False, **choice)
            elif source or options.context or "KUBERNETES_SERVICE_HOST" not in os.environ:
                source = source or "~/.kube/config"
                named = f"the kubeconfig {source}"
                if Path(source).expanduser().is_dir():
                    raise config.ConfigException(f"{source} is a directory; name the kubeconfig file in it")
                if not any(Path(path).expanduser().is_file() for path in source.split(os.pathsep)):
                    raise config.ConfigException(f"{source} does not exist; set KUBECONFIG or give a connection")
                config.load_kube_config(source, persist_config=bool(options.persist_config), **choice)
            else:
                config.load_incluster_config(loaded)
        except (config.ConfigException, OSError) as error:
            # The library's paths into a merged file quote whole entries, credentials and all.
            raise PlatformError(f"cannot load the Kubernetes configuration: {str(error).partition('{')[0]}") from None
        except Exception as error:
            raise PlatformError(f"{named} is malformed ({type(error).__name__})") from None
    if plugin_errors:
        raise PlatformError(f"the kubeconfig's credential plugin failed: {plugin_errors[0]}")
    if options.host and options.host.rstrip("/") != loaded.host and not (options.kubeconfig or options.context):
        raise PlatformError(
            f"host {options.host} has no credentials of its own, and those of {loaded.host} are not sent elsewhere; "
            "give api_key, or name the kubeconfig or context to use with it"
        )
    return loaded


@contextlib.contextmanager
def _logged_errors() -> Iterator[list[str]]:
    """The library only logs a failing exec plugin, and carries on without credentials."""
    messages: list[str] = []

    class Collect(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.module == "kube_config":
                messages.append(record.getMessage())

    handler = Collect(logging.ERROR)
    logging.getLogger().addHandler(handler)
    try:
        yield messages
    finally:
        logging.getLogger().removeHandler(handler)


def _authorization(options: KubeConnection, loaded: Any) -> str | None:
    if options.api_key:
        return f"Bearer {options.api_key.get_secret_value()}"
    if options.username and options.password:
        return _basic(f"{options.username}:{options.password.get_secret_value()}")
    header: str | None = loaded.api_key.get("BearerToken") or loaded.api_key.get("authorization")
    return header


def _basic(login: str) -> str:
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def _proxy(options: KubeConnection, url: str | None, host: str) -> httpx.Proxy | None:
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    exempt = options.no_proxy or os.environ.get("NO_PROXY") or os.environ.get("no_proxy") or ""
    if not url or proxy_bypass_environment(urlsplit(host).netloc, {"no": exempt}):
        return None
    given = {name: value.get_secret_value() for name, value in (options.proxy_headers or {}).items()}
    headers = {"User-Agent": given["user_agent"]} if "user_agent" in given else {}
    for option, header in (("proxy_basic_auth", "Proxy-Authorization"), ("basic_auth", "Authorization")):
        if option in given:
            headers[header] = _basic(given[option])
    return httpx.Proxy(url, headers=headers)
