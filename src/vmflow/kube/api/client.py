"""The one path that every request to the API server takes."""

import asyncio
import contextlib
import functools
import json
import logging
import re
import ssl
import time
from collections.abc import AsyncGenerator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

import httpx
from socksio import SOCKSError

from vmflow.core.errors import Malformed, NotDelivered, PlatformError, TransientError
from vmflow.core.http.pool import Pool
from vmflow.core.retry import request_delay, retry
from vmflow.core.secrets import scrub
from vmflow.core.settings import settings
from vmflow.kube.api.warnings import note_warnings
from vmflow.kube.auth.connection import KubeConnection
from vmflow.kube.auth.login import Endpoint, Login
from vmflow.kube.objects import Object

Params = Mapping[str, str | int]

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 15
# A server that has never answered is more likely a wrong address than a restart, and that should show early.
_RETRY_SECONDS_AT_FIRST = 2
_CONNECT_SECONDS = 10
# The same request would get the same answer: the object has changed, or the version or the page has expired.
_NEVER_AGAIN = (409, 410)
_LONGEST_MESSAGE = 1500
_QUOTED_STRUCTURE = re.compile(r"Invalid value: [\w.]*\{.*?\}: (?=[a-z])", re.DOTALL)
_WEBHOOK_REFUSAL = re.compile(r"admission webhook .* denied the request|ValidatingAdmissionPolicy .* denied request")


class Conflict(TransientError):
    """The object is no longer as it was observed, and the write had no effect."""


class _Request(NamedTuple):
    method: str
    path: str
    params: Params
    headers: Mapping[str, str]
    content: bytes | None
    silence: float | None = None
    """For a watch: the seconds that its stream may stay quiet."""


class Client:
    def __init__(self, options: KubeConnection) -> None:
        limits = settings()
        self.request_timeout = limits.request_timeout
        self._options = options
        self._slots = asyncio.Semaphore(limits.max_requests)
        self._endpoint: Endpoint | None = None
        self._login: Login | None = None
        self._logging_in = asyncio.Lock()
        self._has_answered = False
        self._pool = Pool(self._connect)

    async def aclose(self) -> None:
        await self._pool.aclose()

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
        async with self._slots, contextlib.AsyncExitStack() as in_use:
            response = await self._send(_Request(method, path, params or {}, headers, content), in_use)
        if method != "GET":
            note_warnings(response.headers.get_list("Warning"))
        try:
            reply: Object = response.json() if response.content else {}
        except ValueError:
            host = (await self.login()).host
            raise TransientError(f"{host} answered {method} {path} with something other than JSON") from None
        return reply

    async def text(self, path: str, params: Params) -> str:
        async with self._slots, contextlib.AsyncExitStack() as in_use:
            return (await self._attempt(_Request("GET", path, params, {}, None), in_use)).text

    async def upgrade(self, path: str, headers: Mapping[str, str], in_use: contextlib.AsyncExitStack) -> httpx.Response:
        """One attempt, which holds none of the slots. The connection is the caller's until `in_use` closes."""
        response = await self._attempt(_Request("GET", path, {}, headers, None), in_use)
        if response.status_code != httpx.codes.SWITCHING_PROTOCOLS:
            raise PlatformError("something between here and the API server does not pass WebSockets on")
        return response

    async def watch(self, path: str, params: Params, seconds: int) -> AsyncGenerator[Object, None]:
        """The events of one watch request. It holds none of the slots, and raises if the stream breaks."""
        params = {**params, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        async with contextlib.AsyncExitStack() as in_use:
            response = await self._send(_Request("GET", path, params, {}, None, silence=seconds + 2), in_use)
            rest = b""
            # Not aiter_lines: it also splits at U+0085, which an annotation may hold.
            async for chunk in response.aiter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in filter(None, lines):
                    yield json.loads(line)
            if rest.strip():
                raise TransientError("a watch was cut in the middle of an event")

    async def login(self, refused: Login | None = None) -> Login:
        """The current login. Of all the requests that found it expired or `refused`, only the first renews it."""
        seen = self._login
        if seen is not None and seen is not refused and not seen.has_expired:
            return seen
        async with self._logging_in:
            if self._login is None or self._login is seen:
                self._endpoint = self._endpoint or await asyncio.to_thread(Endpoint, self._options)
                self._login = await asyncio.to_thread(self._endpoint.log_in)
                if seen and seen.tls is not self._login.tls:
                    # An open connection goes on showing the client certificate that it was made with.
                    self._pool.retire()
            return self._login

    def _connect(self) -> httpx.AsyncHTTPTransport:
        """A bare transport: what a client adds, such as cookies and redirects, is not wanted, and costs time."""
        assert self._login is not None
        return httpx.AsyncHTTPTransport(verify=self._login.tls, proxy=self._login.proxy)

    async def _send(self, request: _Request, in_use: contextlib.AsyncExitStack) -> httpx.Response:
        """A successful reply. That to a watch is still open, and keeps its connection until `in_use` closes."""
        await self.login()
        began = time.monotonic()

        def may_repeat(error: TransientError) -> bool:
            waited = time.monotonic() - began
            if isinstance(error, NotDelivered) and not self._has_answered and waited > _RETRY_SECONDS_AT_FIRST:
                raise PlatformError(str(error)) from None
            is_harmless = request.method == "GET" or isinstance(error, NotDelivered)
            return is_harmless and error.status not in _NEVER_AGAIN and waited <= _RETRY_SECONDS

        return await retry(
            lambda: self._attempt(request, in_use),
            on=TransientError,
            when=may_repeat,
            delay=lambda error, pauses: request_delay(pauses, error.retry_after),
        )

    async def _attempt(self, request: _Request, in_use: contextlib.AsyncExitStack) -> httpx.Response:
        login = await self.login()
        response = await self._exchange(request, login, in_use)
        if response.status_code == 401:
            login = await self.login(refused=login)
            response = await self._exchange(request, login, in_use)
        if not (response.is_success or response.is_informational):
            raise _refusal(login, response)
        return response

    async def _exchange(self, request: _Request, login: Login, in_use: contextlib.AsyncExitStack) -> httpx.Response:
        headers = httpx.Headers(login.headers)
        headers.update({"User-Agent": "vmflow", **request.headers})
        sent = httpx.Request(
            request.method,
            _url(login.host + request.path, urlencode(request.params)),
            headers=headers,
            content=request.content,
            extensions={"timeout": httpx.Timeout(request.silence, connect=_CONNECT_SECONDS).as_dict()},
        )
        try:
            async with asyncio.timeout(self.request_timeout), contextlib.AsyncExitStack() as stack:
                response = await stack.enter_context(self._pool.lend()).handle_async_request(sent)
                stack.push_async_callback(response.aclose)
                if (request.silence is not None and response.is_success) or response.is_informational:
                    in_use.push_async_exit(stack.pop_all())
                else:
                    await response.aread()
        except (httpx.RequestError, TimeoutError, ssl.SSLError, SOCKSError) as broken:
            raise self._unreachable(login, broken) from None
        _log.debug("%s %s: %d", request.method, request.path, response.status_code)
        self._has_answered = True
        return response

    def _unreachable(self, login: Login, broken: BaseException) -> PlatformError:
        cause = broken
        while (deeper := cause.__cause__ or cause.__context__) and not isinstance(cause, ssl.SSLError):
            cause = deeper
        proxy = f"the proxy {login.proxy.url.netloc.decode()}" if login.proxy else ""
        if isinstance(cause, ssl.SSLCertVerificationError):
            whose = f"{login.host} or of {proxy}" if login.proxy and login.proxy.ssl_context else login.host
            return PlatformError(f"the certificate of {whose} is not trusted ({cause.verify_message}); give ca_cert")
        if isinstance(broken, TimeoutError | httpx.TimeoutException):
            detail = "no answer in time"
        else:
            detail = (
                "connection refused" if isinstance(cause, ConnectionRefusedError) else str(broken) or "connection lost"
            )
        is_unsent = isinstance(broken, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError | SOCKSError)
        way = f"{login.host} through {proxy}" if proxy else login.host
        return (NotDelivered if is_unsent else TransientError)(
            f"cannot reach the Kubernetes API server at {way}: {detail}"
        )


@functools.lru_cache(64)
def _url(address: str, query: str) -> httpx.URL:
    """A fan-out sends all its creations to one URL, which is slow to parse."""
    return httpx.URL(f"{address}?{query}" if query else address)


def _refusal(login: Login, response: httpx.Response) -> PlatformError:
    status = response.status_code
    try:
        message = str(response.json()["message"])
    except (ValueError, LookupError, TypeError):
        is_plain = response.headers.get("Content-Type", "").startswith("text/plain") and response.text.strip()
        message = response.text.strip() if is_plain else f"{status} {response.reason_phrase}"
    # A refused patch or template is quoted back whole, cloud-init included, ahead of the part that matters.
    message = _QUOTED_STRUCTURE.sub("", message)
    _, strict, unknown_fields = message.rpartition("strict decoding error: ")
    # Secrets go before the text is cut, after which they would no longer be recognised.
    message = scrub(f"{unknown_fields}; correct or remove it" if strict else message)[:_LONGEST_MESSAGE]
    if strict:
        return Malformed(f"the cluster refused the request: {message}", status)
    # A subresource such as `stop` passes a webhook's refusal on as an error of its own.
    if status == 500 and _WEBHOOK_REFUSAL.search(message):
        status = 422
    if status == 401:
        return PlatformError(f"{login.host} does not accept the credentials; they may have expired", status)
    if status == 403:
        return PlatformError(f"the cluster denied the request: {message}", status)
    if status == 409:
        return Conflict(message, status)
    if status == 500 and "spec replicas field" in message:
        return PlatformError(f"the object has no count to read: {message}", 422)
    if status in (408, 410, 429) or status >= 500:
        return (NotDelivered if status == 429 else TransientError)(
            f"the Kubernetes API server at {login.host} is in trouble: {message}",
            status,
            retry_after=response.headers.get("Retry-After"),
        )
    return PlatformError(f"the cluster refused the request: {message}", status)
