"""The simulator as tests and the sandbox hold it."""

import asyncio
import socket
import tempfile
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from vmflow.sandbox.decort.app import SSO_PREFIX, ConnectionDropped, Controller, LoggedRequest
from vmflow.sandbox.decort.control import PREFIX, control
from vmflow.sandbox.decort.faults import Fault
from vmflow.sandbox.decort.guesses import Guesses
from vmflow.sandbox.decort.guests import Guests
from vmflow.sandbox.decort.logins import Logins
from vmflow.sandbox.decort.state import State
from vmflow.sandbox.tls import write_certificates


class Simulator:
    """A DECORT controller. `with` serves it on loopback from a thread; without, `app` needs no socket."""

    def __init__(
        self,
        version: str = "4.6",
        *,
        tls: bool = False,
        guesses: Guesses | None = None,
        port: int = 0,
        directory: Path | None = None,
        latency: float = 0,
        passing_seconds: float = 0.02,
        token_lifetime: float = 3600,
    ) -> None:
        self.logins = Logins(token_lifetime)
        self.controller = Controller(State(version, guesses or Guesses(), passing_seconds), self.logins, latency)
        self.url = "http://decort.invalid"  # until it is served
        self.guests = Guests(self.controller.state)
        self.ssh_proxy: str | None = None
        self.ca_cert: Path | None = None
        self._tls, self._port, self._directory = tls, port, directory
        self._cleanup = ExitStack()

    @property
    def state(self) -> State:
        self.controller.state.advance()
        return self.controller.state

    @property
    def env(self) -> dict[str, str]:
        return {
            "DECORT_CONTROLLER_URL": self.url,
            "DECORT_APP_ID": self.logins.app_id,
            "DECORT_APP_SECRET": self.logins.app_secret,
            "DECORT_OAUTH2_URL": self.url + SSO_PREFIX,
            **({"DECORT_CA_CERT": str(self.ca_cert)} if self.ca_cert else {}),
            **({"VMFLOW_SSH_PROXY": self.ssh_proxy} if self.ssh_proxy else {}),
        }

    @property
    def user(self) -> str:
        return self.logins.user

    @property
    def password(self) -> str:
        return self.logins.password

    @property
    def requests(self) -> list[LoggedRequest]:
        """Every request so far, in order of arrival. Clear it to start counting afresh."""
        return self.controller.requests

    @property
    def writes(self) -> list[LoggedRequest]:
        """The requests that asked for a change, whether or not they got it."""
        return [request for request in self.requests if request.write]

    def issue_token(self, lifetime: float = 3600) -> str:
        return self.logins.issue_token(self.state.guesses, lifetime)

    def expire_tokens(self) -> None:
        """End every token and session key now, whatever their claims say."""
        self.logins.expire_all()

    def add_fault(self, path: str | None = None, **options: Any) -> Fault:
        """The options are the fields of `Fault`."""
        return self.controller.add_fault(path, **options)

    def clear_faults(self) -> None:
        self.controller.faults.clear()

    async def app(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if scope["path"].startswith(PREFIX):
            response = await control(self.controller, request)
        else:
            response = await self.controller.answer(request)
        await response(scope, receive, send)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # asyncio turns off Nagle's algorithm only if the protocol is named; it would add 40 ms to each call.
            listener = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(("127.0.0.1", self._port))
            certificate = None
            if self._tls:
                directory = self._directory or Path(stack.enter_context(tempfile.TemporaryDirectory()))
                self.ca_cert, certificate = write_certificates(directory)
            self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
            proxy = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            self.ssh_proxy = f"http://127.0.0.1:{proxy.getsockname()[1]}"
            stack.callback(_Server(self, certificate, proxy).start(listener).stop)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()


class _Server(uvicorn.Server):
    """uvicorn in a thread, able to drop one connection, and to stop without its usual pauses."""

    def __init__(self, simulator: Simulator, certificate: Path | None, proxy: socket.socket) -> None:
        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                await simulator.app(scope, receive, send)
            except (ConnectionDropped, ClientDisconnect):
                self._abort(scope["client"])
                await receive()  # until uvicorn has noticed, or it would answer 500

        options: dict[str, Any] = {"lifespan": "off", "ws": "none", "log_config": None, "proxy_headers": False}
        super().__init__(uvicorn.Config(app, ssl_certfile=certificate, timeout_keep_alive=600, **options))
        self._serving: Future[asyncio.AbstractEventLoop] = Future()
        self._stopping = asyncio.Event()
        self._serve_guests = partial(simulator.guests.serve, proxy)

    def start(self, listener: socket.socket) -> Self:
        def run() -> None:
            try:
                asyncio.run(self.serve([listener]))
            except BaseException as error:
                self._serving.set_exception(error)

        self._thread = threading.Thread(target=run, name="decort-simulator", daemon=True)
        self._thread.start()
        self._serving.result()
        return self

    def stop(self) -> None:
        self._serving.result().call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def _abort(self, client: tuple[str, int] | None = None) -> None:
        for connection in list(self.server_state.connections):
            if client in (None, connection.transport.get_extra_info("peername")):
                connection.transport.abort()

    async def main_loop(self) -> None:
        self._serving.set_result(asyncio.get_running_loop())
        guests = asyncio.create_task(self._serve_guests())
        await self._stopping.wait()
        guests.cancel()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        self._abort()
        await asyncio.gather(*self.server_state.tasks, return_exceptions=True)
