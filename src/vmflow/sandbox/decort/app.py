"""The controller as an ASGI application: transport, the request log, latency and faults."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

import httpx
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

import vmflow.sandbox.decort.calls  # noqa: F401  (fills ENDPOINTS)
from vmflow.sandbox.decort.endpoints import ENDPOINTS, Form
from vmflow.sandbox.decort.errors import Refusal
from vmflow.sandbox.decort.faults import Fault, pick
from vmflow.sandbox.decort.logins import Logins
from vmflow.sandbox.decort.state import State

API_PREFIX, SSO_PREFIX = "/restmachine/cloudapi/", "/sso"
TOKEN, LOGIN, POLICIES = "oauth/access_token", "user/authenticate", "storage_policy/list"
SECRET_PARAMETERS = {"authkey", "client_secret", "password", "userdata"}


class ConnectionDropped(httpx.RemoteProtocolError):
    """Ends a call with no answer. With no socket in between, it reaches the client as the error httpx would raise."""


@dataclass
class LoggedRequest:
    path: str  # without the prefix: "compute/start"
    method: str
    params: dict[str, str | list[str]]  # as sent, with secrets masked; a list where the key was repeated
    write: bool
    in_query: list[str]  # the parameters that came in the URL
    unknown: list[str] = field(default_factory=list)  # the parameters that this version of the call does not have
    status: int | None = None  # None until it is answered, which may be never
    faulted: bool = False


class Controller:
    def __init__(self, state: State, logins: Logins, latency: float) -> None:
        self.state = state
        self.logins = logins
        self.latency = latency
        self.requests: list[LoggedRequest] = []
        self.faults: list[Fault] = []
        self.peak_in_flight = 0
        self._in_flight = 0

    def add_fault(self, path: str | None = None, **options: Any) -> Fault:
        if path is not None and path not in (*ENDPOINTS, TOKEN, LOGIN):
            raise ValueError(f"no call is named {path!r}: give a path such as 'compute/start'")
        self.faults.append(Fault(path=path, **options))
        return self.faults[-1]

    async def answer(self, request: Request) -> Response:
        path, form, entry = await self._receive(request)
        fault = pick(self.faults, path, entry.write, path in (TOKEN, LOGIN))
        entry.faulted = fault is not None
        self._in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self._in_flight)
        try:
            await asyncio.sleep(self.latency)
            if fault is None or fault.when == "after":
                response = self._execute(request, path, form, fault.hide if fault else 0)
            if fault is not None and fault.breaks_reply:
                response = await self._break(request, fault)
        finally:
            self._in_flight -= 1
        entry.status = response.status_code
        return response

    async def _receive(self, request: Request) -> tuple[str, Form, LoggedRequest]:
        path = request.url.path
        path = TOKEN if path == f"{SSO_PREFIX}/v1/{TOKEN}" else path.removeprefix(API_PREFIX)
        body = (await request.body()).decode(errors="replace")
        is_form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
        pairs = parse_qsl(body, keep_blank_values=True) if is_form else []
        if self.state.version != "4.6" or self.state.guesses.reads_query_on_4:
            pairs += request.query_params.multi_items()
        form: Form = {}
        for name, value in pairs:
            form.setdefault(name, []).append(value)
        params: dict[str, str | list[str]] = {
            name: "***" if name in SECRET_PARAMETERS else values[0] if len(values) == 1 else values
            for name, values in form.items()
        }
        endpoint = ENDPOINTS.get(path)
        entry = LoggedRequest(path, request.method, params, bool(endpoint and endpoint.writes), [*request.query_params])
        if endpoint:
            entry.unknown = [name for name in endpoint.unknown(self.state.version, form) if name != "authkey"]
        self.requests.append(entry)
        return path, form, entry

    def _execute(self, request: Request, path: str, form: Form, hide: float) -> Response:
        state, guesses = self.state, self.state.guesses
        if path not in (*ENDPOINTS, TOKEN, LOGIN) or (path == POLICIES and state.version != "4.6"):
            return self._error(404, f"no such path: {request.url.path}")
        methods = ["POST"] if path != POLICIES else ["GET", "POST"] if guesses.policy_list_takes_post else ["GET"]
        if request.method not in methods:
            return self._error(405, f"{path} takes {' or '.join(methods)}")
        try:
            if path in (TOKEN, LOGIN):
                return PlainTextResponse((self.logins.oauth2 if path == TOKEN else self.logins.legacy)(guesses, form))
            self.logins.check(guesses, request.headers.get("authorization", ""), form.pop("authkey", [""])[0])
            with state.lock:
                state.advance()
                first_new_id = state.last_id + 1
                reply = ENDPOINTS[path].call(state, form)
                if hide:
                    state.hide(range(first_new_id, state.last_id + 1), hide)
                return JSONResponse(reply.body, reply.status)
        except Refusal as refusal:
            return self._error(refusal.status(guesses), str(refusal))

    async def _break(self, request: Request, fault: Fault) -> Response:
        if fault.hang:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(request.receive(), fault.hang)  # returns when the client gives up
        if fault.status is None or fault.drop:
            raise ConnectionDropped("Server disconnected without sending a response.")
        return PlainTextResponse(fault.body, fault.status)

    def _error(self, status: int, message: str) -> Response:
        if self.state.guesses.json_errors:
            return JSONResponse({"error": message}, status)
        return PlainTextResponse(message, status)
