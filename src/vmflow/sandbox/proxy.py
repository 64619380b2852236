"""A reverse proxy on loopback that logs requests and injects faults."""

import asyncio
import json
import socket
import ssl
import struct
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

import h11
import httpx

from vmflow.sandbox.faults import (
    CutWatch,
    ExpireWatch,
    Fault,
    Hang,
    Reply,
    Request,
    Reset,
    Rule,
    SilenceWatch,
    WatchFault,
    failure,
)
from vmflow.sandbox.processes import LOOPBACK

__all__ = ["CutWatch", "ExpireWatch", "Hang", "Proxy", "Reply", "Request", "Reset", "Rule", "SilenceWatch"]

_CHUNK = 65536
# Each hop frames a body in its own way, and events can be counted only in a stream that is not compressed.
_NOT_FORWARDED = {"connection", "keep-alive", "transfer-encoding", "content-length", "expect", "accept-encoding"}


class Proxy:
    """A context manager that serves plain HTTP at `url`, from a thread, in front of an HTTP or HTTPS `upstream`.

    `url` keeps the upstream's path, so that it can take the upstream's place in any setting.
    """

    url: str

    def __init__(self, upstream: str, certificate_authority: str | Path | None = None) -> None:
        self.requests: list[Request] = []
        self._upstream = httpx.URL(upstream)
        self._tls = ssl.create_default_context(cafile=certificate_authority)
        self._rules: list[Rule] = []
        self._callback_errors: list[Exception] = []

    def inject(
        self,
        fault: Fault,
        method: str | None = None,
        path: str | None = None,
        *,
        when: Callable[[Request], object] | None = None,
        nth: int = 1,
        times: int | None = 1,
    ) -> Rule:
        """Add a rule. `path` is a regular expression to search for. The first rule that applies to a request wins.

        `when` is called in a thread while the request is held, so it can also stage a race and then return False.
        """
        rule = Rule(fault, method, path, when, nth, times)
        self._rules = [*self._rules, rule]
        return rule

    def heal(self) -> None:
        """Remove every rule."""
        self._rules = []

    def __enter__(self) -> Self:
        listener = socket.create_server((LOOPBACK, 0), backlog=1024)
        self.url = f"http://{LOOPBACK}:{listener.getsockname()[1]}{self._upstream.path.rstrip('/')}"
        self._stop = asyncio.Event()
        started = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(listener, started),), daemon=True)
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *exception: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        if self._callback_errors:
            raise self._callback_errors[0]

    async def _serve(self, listener: socket.socket, started: threading.Event) -> None:
        self._loop = asyncio.get_running_loop()
        started.set()
        limits = httpx.Limits(max_connections=None, keepalive_expiry=1)
        async with httpx.AsyncHTTPTransport(verify=self._tls, limits=limits) as self._transport:
            server = await asyncio.start_server(self._converse, sock=listener, backlog=1024)
            await self._stop.wait()
            server.close()
            while others := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in others:
                    task.cancel()
                await asyncio.wait(others, timeout=0.1)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = _Client(reader, writer)
        try:
            with suppress(OSError, h11.ProtocolError, httpx.TransportError, asyncio.CancelledError):
                while request := await client.receive():
                    self.requests.append(request)
                    request.fault = await self._choose_fault(request)
                    await self._answer(request, client)
        finally:
            writer.close()

    async def _choose_fault(self, request: Request) -> Fault | None:
        for rule in self._rules:
            if not rule.could_match(request):
                continue
            try:
                wanted = await asyncio.to_thread(rule.when, request) if rule.when else True
            except Exception as error:  # raised when the proxy closes, in the thread that can report it
                self._callback_errors.append(error)
                continue
            if wanted and rule.count_match():
                return rule.fault
        return None

    async def _answer(self, request: Request, client: "_Client") -> None:
        fault = request.fault
        if fault is None and "upgrade" in request.headers:
            return await self._tunnel(request, client)
        if fault is None or isinstance(fault, WatchFault):
            return await self._relay(request, client, fault)
        if fault.forward:
            response = await self._forward(request)
            if not request.is_watch:
                await response.aread()
            await response.aclose()
        match fault:
            case Reply():
                request.status = fault.status
                body = fault.body.encode()
                await client.begin(fault.status, [*fault.headers.items(), ("Content-Length", str(len(body)))])
                await client.send(b"" if request.method == "HEAD" else body)
                await client.finish()
            case Reset():
                client.reset()
            case Hang():
                await client.gone()
        return None

    async def _forward(self, request: Request) -> httpx.Response:
        url = self._upstream.copy_with(raw_path=request.target.encode())
        headers = _forwarded(request.headers.items())
        return await self._transport.handle_async_request(
            httpx.Request(request.method, url, headers=headers, content=request.body)
        )

    async def _relay(self, request: Request, client: "_Client", fault: WatchFault | None) -> None:
        response = await self._forward(request)
        try:
            request.status = response.status_code
            await client.begin(response.status_code, _forwarded(response.headers.multi_items()))
            if fault and response.is_success:
                await _race(_spoil_watch(request, response, client, fault), client.gone())
            elif request.is_watch:
                await _race(_copy(response, client), client.gone())
            else:
                await _copy(response, client)
        finally:
            await response.aclose()

    async def _tunnel(self, request: Request, client: "_Client") -> None:
        """Pass a WebSocket through: Prefect's clients send their events over one."""
        tls = self._tls if self._upstream.scheme == "https" else None
        reader, writer = await asyncio.open_connection(self._upstream.host, self._upstream.port, ssl=tls)
        try:
            head = [f"{request.method} {request.target} HTTP/1.1", *map(": ".join, request.headers.items()), "", ""]
            writer.write("\r\n".join(head).encode("latin-1") + request.body)
            await _race(_pipe(client.reader, writer), _pipe(reader, client.writer))
        finally:
            writer.close()


class _Client:
    """The proxy's side of one connection."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer
        self._http = h11.Connection(h11.SERVER)

    async def receive(self) -> Request | None:
        """The next request, or None if the connection cannot carry another."""
        if self._http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            self._http.start_next_cycle()
        if self._http.our_state is not h11.IDLE or not isinstance(head := await self._next(), h11.Request):
            return None
        body = bytearray()
        while isinstance(part := await self._next(), h11.Data):
            body += part.data
        path, _, query = head.target.decode().partition("?")
        headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        return Request(head.method.decode(), path, query, headers, bytes(body), time.monotonic())

    async def begin(self, status: int, headers: list[tuple[str, str]]) -> None:
        await self._write(h11.Response(status_code=status, headers=headers))

    async def send(self, data: bytes) -> None:
        await self._write(h11.Data(data))

    async def finish(self) -> None:
        await self._write(h11.EndOfMessage())

    async def gone(self) -> None:
        """Return when the client has closed the connection."""
        while data := await self.reader.read(_CHUNK):
            self._http.receive_data(data)

    def reset(self) -> None:
        # Closing with no time to linger sends RST in place of FIN.
        self.writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.writer.transport.abort()

    async def _next(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self.reader.read(_CHUNK))
        return event

    async def _write(self, event: h11.Event) -> None:
        self.writer.write(self._http.send(event) or b"")
        await self.writer.drain()


def _forwarded(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name not in _NOT_FORWARDED]


async def _copy(response: httpx.Response, client: _Client) -> None:
    async for chunk in response.aiter_raw():
        await client.send(chunk)
    await client.finish()


async def _spoil_watch(request: Request, response: httpx.Response, client: _Client, fault: WatchFault) -> None:
    events = _lines(response)
    for _ in range(fault.after):
        await client.send(await anext(events, b""))
    event = await anext(events, b"") if isinstance(fault, CutWatch) else None
    request.spoilt = event != b""
    if event is not None:
        await client.send(event[: len(event) // 2])
    elif isinstance(fault, ExpireWatch):
        error = {"type": "ERROR", "object": failure(410, "Expired", "too old resource version")}
        await client.send(json.dumps(error).encode() + b"\n")
        await client.finish()
    else:
        await asyncio.Event().wait()


async def _lines(response: httpx.Response) -> AsyncIterator[bytes]:
    pending = b""
    async for chunk in response.aiter_raw():
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            yield line + b"\n"


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(_CHUNK):
        writer.write(data)
        await writer.drain()


async def _race(*work: Awaitable[None]) -> None:
    """Run until the first ends. A failure among them only ends the connection, so it is not raised."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
