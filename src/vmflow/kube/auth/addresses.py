"""The URLs of a server and of its proxy. Either can hold a login, so no error here quotes one."""

import base64
import contextlib
import ipaddress
import os
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from vmflow.core.errors import PlatformError
from vmflow.core.secrets import remember
from vmflow.kube.auth.connection import KubeConnection

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


def server_url(text: str, what: str, default_scheme: str) -> httpx.URL:
    return _parse(text, what, ("https", "http"), default_scheme)


def without_login(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")


def basic(username: str, password: str) -> str:
    encoded = base64.b64encode(f"{username}:{password}".encode()).decode()
    remember(password)
    remember(encoded)
    return f"Basic {encoded}"


def is_loopback(url: httpx.URL) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(url.host).is_loopback
    return url.host == "localhost"


def choose_proxy(server: httpx.URL, proxy_url: str, options: KubeConnection) -> httpx.URL | None:
    """The option, else the kubeconfig's `proxy-url`, else the environment's. `NO_PROXY` does not touch the second."""
    if options.proxy:
        exempt = options.no_proxy or _variable("NO_PROXY")
        proxy = _parse(options.proxy, "proxy", _PROXY_SCHEMES, "http")
    elif proxy_url:
        exempt = options.no_proxy or ""
        proxy = _parse(proxy_url, "the kubeconfig's proxy-url", ("http", "https", "socks5"), None)
    elif options.no_proxy:
        exempt = options.no_proxy
        proxy = None
    else:
        return environment_proxy(server)
    # Ansible's options also take `.example.com` to mean example.com itself.
    if _is_exempt(server, exempt) or proxy_bypass_environment(server.netloc.decode(), {"no": exempt}):
        return None
    return proxy or environment_proxy(server, exempt)


def environment_proxy(url: httpx.URL, exempt: str | None = None) -> httpx.URL | None:
    name = f"{url.scheme.upper()}_PROXY"
    if not _variable(name) or is_loopback(url) or _is_exempt(url, exempt or _variable("NO_PROXY")):
        return None
    return _parse(_variable(name), name, _PROXY_SCHEMES, "http")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower()) or ""


def _is_exempt(url: httpx.URL, exempt: str) -> bool:
    """Go's reading of `NO_PROXY`. Python's knows neither address ranges nor `*.example.com`."""
    return any(_matches(url, entry.strip().lower()) for entry in exempt.split(",") if entry.strip())


def _matches(url: httpx.URL, entry: str) -> bool:
    if entry == "*":
        return True
    name, colon, port = entry.rpartition(":")
    if colon and (":" not in name or name.endswith("]")):
        if port != str(url.port or (443 if url.scheme == "https" else 80)):
            return False
        entry = name.strip("[]")
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        if entry.startswith((".", "*.")):
            return url.host.endswith(entry.removeprefix("*"))
        return f".{url.host}".endswith(f".{entry}")
    with contextlib.suppress(ValueError):
        return address in ipaddress.ip_network(entry, strict=False)
    return False


def _parse(text: str, what: str, schemes: tuple[str, ...], default_scheme: str | None) -> httpx.URL:
    text = text.strip()
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text if "://" in text or not default_scheme else f"{default_scheme}://{text}")
        # A bare / ? or # in a password moves the rest of the login out of its place, where it would be shown.
        has_stray_login = "@" in str(url.copy_with(userinfo=b""))
        if url.scheme in schemes and url.host and (url.port or 0) < 2**16 and not has_stray_login:
            if url.userinfo:
                basic(url.username, url.password)
            return url
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    raise PlatformError(f"{what} is not a valid URL; start it with {starts}, and percent-encode any password in it")
