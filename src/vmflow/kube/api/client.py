"""The one path that every request to the API server takes."""

import asyncio
import contextlib
import functools
import itertools
import json
import logging
import ssl
import time
from collections.abc import AsyncGenerator, Mapping
from typing import Any
from urllib.parse import urlencode

import httpx

from vmflow.core.errors import PlatformError, TransientError
from vmflow.core.retry import request_delay
from vmflow.core.secrets import scrub
from vmflow.core.settings import settings
from vmflow.kube.api.connection import KubeConnection
from vmflow.kube.api.login import Login, log_in
from vmflow.kube.api.objects import Object

Params = Mapping[str, str | int]

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 15
# A server that has never answered is more likely a wrong address than a restart, and that should show early.
_RETRY_SECONDS_AT_FIRST = 2
_CONNECT_SECONDS = 10
_LOGIN_SECONDS = 120
_LONGEST_MESSAGE = 1500
_HEADERS = (("User-Agent", "vmflow"), ("Accept-Encoding", "gzip"))


class Conflict(TransientError):
    """The object is no longer as it was observed, and the write had no effect."""


class Client:
    def __init__(self, options: KubeConnection) -> None:
        limits = settings()
        self.request_timeout = limits.request_timeout
        self._options = options
        self._slots = asyncio.Semaphore(limits.max_requests)
        self._login: Login | None = None
        self._logging_in = asyncio.Lock()
        self._has_answered = False
        # httpcore looks through all of a pool's connections for every request, so each slot has a pool of its own.
        self._idle: list[httpx.AsyncHTTPTransport] = []
        self._closing = contextlib.AsyncExitStack()

    async def aclose(self) -> None:
        await self._closing.aclose()

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Params | None = None,
        body: Any = None,
        accept: str = "application/json",
    ) -> Object:
        """Reads are retried here. A write is sent again only if it cannot have arrived."""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Accept": accept, **({} if body is None else {"Content-Type": content_type})}
        content = None if body is None else json.dumps(body).encode()
        async with self._slots:
            login = await self.login()
            http = self._idle.pop() if self._idle else self._connect(login)
            try:
                response = await self._send(http, method, path, params, headers, content)
            finally:
                if self._login and self._login.client_cert == login.client_cert:
                    self._idle.append(http)
        try:
            reply: Object = response.json() if response.content else {}
        except ValueError:
            raise TransientError(f"{login.host} answered {method} {path} with something other than JSON") from None
        return reply

    async def watch(self, path: str, params: Params, seconds: int) -> AsyncGenerator[Object, None]:
        """The events of one watch request. It holds none of the slots, and raises if the stream breaks."""
        params = {**params, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        login = await self.login()
        http = self._idle.pop() if self._idle else self._connect(login)
        try:
            response = await self._send(http, "GET", path, params, {}, None, silence=seconds + 2)
            async with contextlib.aclosing(response):
                rest = b""
                # Not aiter_lines: it also splits at U+0085, which an annotation may hold.
                async for chunk in response.aiter_bytes():
                    *lines, rest = (rest + chunk).split(b"\n")
                    for line in filter(None, lines):
                        yield json.loads(line)
                if rest.strip():
                    raise TransientError("a watch was cut in the middle of an event")
        finally:
            if self._login and self._login.client_cert == login.client_cert:
                self._idle.append(http)

    async def login(self, refused: Login | None = None) -> Login:
        """The current login. Of all the requests that found `refused` out of date, only the first renews it."""
        if self._login is None or self._login is refused:
            async with self._logging_in:
                if self._login is None or self._login is refused:
                    try:
                        fresh = await asyncio.wait_for(asyncio.to_thread(log_in, self._options), _LOGIN_SECONDS)
                    except TimeoutError:
                        raise PlatformError("the kubeconfig's credential plugin did not finish") from None
                    if refused and refused.client_cert != fresh.client_cert:
                        self._idle.clear()
                    self._login = fresh
        return self._login

    def _connect(self, login: Login) -> httpx.AsyncHTTPTransport:
        """A bare transport: what a client adds, such as cookies and redirects, is not wanted, and costs time."""
        http = httpx.AsyncHTTPTransport(verify=login.tls, proxy=login.proxy)
        self._closing.push_async_callback(http.aclose)
        return http

    async def _send(
        self,
        http: httpx.AsyncHTTPTransport,
        method: str,
        path: str,
        params: Params | None,
        headers: dict[str, str],
        content: bytes | None,
        silence: float | None = None,
    ) -> httpx.Response:
        began = time.monotonic()
        login = await self.login()
        renewed = False
        for attempt in itertools.count():
            request = httpx.Request(
                method,
                _url(login.host + path, urlencode(params or {})),
                headers=[*_HEADERS, *login.headers, *headers.items()],
                content=content,
                extensions={
                    "timeout": httpx.Timeout(silence, connect=_CONNECT_SECONDS).as_dict(),
                    "sni_hostname": login.server_name,
                },
            )
            retry_after = None
            try:
                async with asyncio.timeout(self.request_timeout):
                    response = await http.handle_async_request(request)
                    if silence is None or not response.is_success:
                        async with contextlib.aclosing(response):
                            await response.aread()
            except (httpx.RequestError, TimeoutError) as broken:
                error = self._unreachable(login, broken)
                arrived = not isinstance(broken, httpx.ConnectError | httpx.ConnectTimeout)
            else:
                _log.debug("%s %s: %d", method, path, response.status_code)
                self._has_answered = True
                if response.is_success:
                    return response
                if response.status_code == 401 and not renewed:
                    refused, login, renewed = login, await self.login(refused=login), True
                    if login.client_cert != refused.client_cert:
                        http = self._connect(login)
                    continue
                error = _refusal(login, response)
                arrived, retry_after = response.status_code != 429, response.headers.get("Retry-After")

            if not isinstance(error, TransientError) or isinstance(error, Conflict) or (arrived and method != "GET"):
                raise error
            if not self._has_answered and not arrived and time.monotonic() - began > _RETRY_SECONDS_AT_FIRST:
                raise PlatformError(str(error))
            if time.monotonic() - began > _RETRY_SECONDS:
                raise error
            await asyncio.sleep(request_delay(attempt, retry_after))
            renewed = False
        raise AssertionError("unreachable")

    def _unreachable(self, login: Login, broken: BaseException) -> PlatformError:
        cause = broken
        while (deeper := cause.__cause__ or cause.__context__) and not isinstance(cause, ssl.SSLError):
            cause = deeper
        if isinstance(cause, ssl.SSLCertVerificationError):
            return PlatformError(
                f"the certificate of {login.host} is not trusted ({cause.verify_message}); give ca_cert"
            )
        if isinstance(broken, TimeoutError | httpx.TimeoutException):
            detail = "no answer in time"
        else:
            detail = (
                "connection refused" if isinstance(cause, ConnectionRefusedError) else str(broken) or "connection lost"
            )
        return TransientError(f"cannot reach the Kubernetes API server at {login.host}: {detail}")


@functools.lru_cache(64)
def _url(address: str, query: str) -> httpx.URL:
    """A fan-out sends all its creations to one URL, which is slow to parse."""
    return httpx.URL(f"{address}?{query}" if query else address)


def _refusal(login: Login, response: httpx.Response) -> PlatformError:
    status = response.status_code
    try:
        message = str(response.json()["message"])
    except (ValueError, LookupError, TypeError):
        message = f"{status} {response.reason_phrase}"
    # A refused patch is quoted back whole, cloud-init included, ahead of the part that matters.
    _, strict, unknown_fields = message.rpartition("strict decoding error: ")
    # Secrets go before the text is cut, after which they would no longer be recognised.
    message = scrub(f"{unknown_fields}; correct or remove it" if strict else message)[:_LONGEST_MESSAGE]
    if status == 401:
        return PlatformError(f"{login.host} does not accept the credentials; they may have expired", status)
    if status == 403:
        return PlatformError(f"the cluster denied the request: {message}", status)
    if status == 409:
        return Conflict(message, status)
    if status == 500 and "spec replicas field" in message:
        return PlatformError(f"the object has no count to read: {message}", 422)
    if status in (408, 410, 429) or status >= 500:
        return TransientError(f"the Kubernetes API server at {login.host} is in trouble: {message}", status)
    return PlatformError(f"the cluster refused the request: {message}", status)
