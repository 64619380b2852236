"""A way to a guest's port: a stream of bytes. This module has the two that need no platform."""

import contextlib
import ipaddress
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple

from vmflow.core.errors import PlatformError, TransientError
from vmflow.core.settings import settings

CHUNK = 2**16
# RFC 5737. The sandbox's guests have such addresses.
_FOR_EXAMPLES = [ipaddress.ip_network(each) for each in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")]


class Stream(NamedTuple):
    receive: Callable[[], Awaitable[bytes]]
    """At the end it gives nothing, or raises."""
    send: Callable[[bytes], Awaitable[None]]


Way = Callable[[], contextlib.AbstractAsyncContextManager[Stream]]


class NoAnswer(TransientError):
    """The guest may still be booting."""


@contextlib.asynccontextmanager
async def over_tcp(address: str, port: int) -> AsyncIterator[Stream]:
    import anyio

    if proxy := settings().ssh_proxy:
        async with _through_proxy(str(proxy), address, port) as stream:
            yield stream
        return
    if any(ipaddress.ip_address(address) in network for network in _FOR_EXAMPLES):
        raise PlatformError(f"{address} is an address for examples, which is never dialled; set VMFLOW_SSH_PROXY")
    try:
        connection = await anyio.connect_tcp(address, port)
    except OSError as error:
        why = "connection refused" if isinstance(error.__cause__, ConnectionRefusedError) else error.__cause__ or error
        raise NoAnswer(f"no answer at {address}:{port} ({why})") from None
    async with connection:
        yield Stream(connection.receive, connection.send)


@contextlib.asynccontextmanager
async def _through_proxy(proxy: str, address: str, port: int) -> AsyncIterator[Stream]:
    import httpx

    url, target = httpx.URL(proxy), f"{address}:{port}"
    headers = {"Host": target, **httpx.Proxy(url).headers}
    if url.userinfo:
        [signed] = httpx.BasicAuth(url.username, url.password).sync_auth_flow(httpx.Request("GET", url))
        headers["Proxy-Authorization"] = signed.headers["Authorization"]
    request = httpx.Request("CONNECT", url, headers=headers, extensions={"target": target.encode()})
    async with httpx.AsyncHTTPTransport(verify=url.scheme == "https") as transport:
        try:
            response = await transport.handle_async_request(request)
        except httpx.RequestError as error:
            raise NoAnswer(f"cannot reach the proxy {url.netloc.decode()}: {error}") from None
        if not response.is_success:
            refusal = f"the proxy {url.netloc.decode()} says {response.status_code} {response.reason_phrase}"
            raise (NoAnswer if response.is_server_error else PlatformError)(f"no answer at {target} ({refusal})")
        network = response.extensions["network_stream"]
        yield Stream(lambda: network.read(CHUNK), network.write)
