"""The controller's API: reads that are retried, writes that are not, and lists in every version's shape."""

import asyncio
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from vmflow.core.errors import NotDelivered, PlatformError, TransientError
from vmflow.core.retry import request_delay, retry
from vmflow.core.settings import settings
from vmflow.decort.api.auth import Credential, Login
from vmflow.decort.api.connection import DecortConnection
from vmflow.decort.api.transport import API, Transport, quote, refusal

_ATTEMPTS = 4
_LOGIN_CHECK = "account/list"
_NOT_ABOUT_THE_LOGIN = (408, 429, 502, 503, 504)

Form = Mapping[str, Any]


class Client:
    def __init__(self, connection: DecortConnection, transport: httpx.AsyncBaseTransport | None = None) -> None:
        limits = settings()
        self.url = str(connection.controller_url)
        self.wraps_lists = False
        """Whether lists come as `{"data": [...]}`, which tells 3.8.7 and later from 3.8.6. Set by the first list."""
        self._transport = Transport(connection, limits, transport)
        self._login = Login(connection, self._transport)
        self._slots = asyncio.Semaphore(limits.max_requests)
        self._longest_list = 0

    async def read(self, call: str, form: Form, *, method: str = "POST", attempts: int = _ATTEMPTS) -> Any:
        return (await self._call(call, form, method=method, repeat_on=TransientError, attempts=attempts)).json()

    async def write(self, call: str, form: Form, private: Sequence[str] = (), *, seconds: float = 0) -> httpx.Response:
        """Raises `TransientError` if the outcome is unknown. `private` values are kept out of error messages.

        It may take `seconds`, if that is longer than a request usually may.
        """
        reply = await self._call(call, form, repeat_on=NotDelivered, private=private, seconds=seconds)
        if reply.text.strip() == "false":
            raise PlatformError(f"{call} answered false: the platform declined, and gave no reason", reply.status_code)
        return reply

    async def create(self, call: str, form: Form, private: Sequence[str] = (), *, seconds: float = 0) -> int:
        """A write that answers with the new object's id."""
        reply = await self.write(call, form, private, seconds=seconds)
        number = reply.text.strip().strip('"')
        if not number.isdecimal():
            raise TransientError(f"{call} answered with something other than an id: {quote(reply, private)}")
        return int(number)

    async def items(self, call: str, form: Form, *, paged: bool = True, method: str = "POST") -> list[dict[str, Any]]:
        """The whole of a list.

        Nothing says whether a controller caps a reply, counts pages from 0 or 1, or counts the page or the list in
        `entryCount`. So a reply is taken as whole only if a longer one has been seen; otherwise pages are read
        until one brings nothing new.
        """
        first, count = await self._page(call, form, method)
        size = len(first)
        may_be_cut = count > size or (paged and size >= self._longest_list)
        self._longest_list = max(self._longest_list, size)
        if not first or not may_be_cut:
            return first
        found = {item.get("id"): item for item in first}
        for number in itertools.count(1):
            page, _ = await self._page(call, {**form, "page": number, "size": size}, method)
            known = len(found)
            found.update((item.get("id"), item) for item in page)
            if len(page) < size or (number > 1 and len(found) == known):
                break
        return list(found.values())

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _page(self, call: str, form: Form, method: str) -> tuple[list[dict[str, Any]], int]:
        body = await self.read(call, form, method=method)
        if isinstance(body, dict) and "data" in body:
            self.wraps_lists = True
            return body["data"] or [], body.get("entryCount") or 0
        if body is None or isinstance(body, list):
            return body or [], 0
        raise PlatformError(f"{call} answered with something other than a list; is {self.url} a DECORT controller?")

    async def _call(
        self,
        call: str,
        form: Form,
        *,
        repeat_on: type[TransientError],
        method: str = "POST",
        attempts: int = _ATTEMPTS,
        private: Sequence[str] = (),
        seconds: float = 0,
    ) -> httpx.Response:
        is_read = repeat_on is TransientError

        async def attempt() -> httpx.Response:
            reply = await self._authenticated(call, form, method, seconds, is_read=is_read)
            if not reply.is_success:
                raise refusal(call, reply, private)
            if reply.text.lstrip().startswith("<") or (is_read and not _is_json(reply)):
                # Not quoted: a record that was cut short may hold a password.
                message = f"{call} answered with something other than JSON; is {self.url} right?"
                raise TransientError(message, retry_after=reply.headers.get("Retry-After"))
            return reply

        return await retry(
            attempt,
            on=repeat_on,
            delay=lambda error, pauses: request_delay(pauses, error.retry_after),
            attempts=attempts,
        )

    async def _authenticated(
        self, call: str, form: Form, method: str, seconds: float, *, is_read: bool
    ) -> httpx.Response:
        # The credential is taken once it is this request's turn, so that it cannot expire in the queue.
        async with self._slots:
            credential = await self._login.credential()
            reply = await self._send(call, form, credential, method, seconds)
            if not await self._is_rejected(credential, call, reply):
                return reply
            if self._login.renewable:
                self._login.discard(credential)
                if reply.is_server_error and not is_read:
                    return reply
                reply = await self._send(call, form, await self._login.credential(), method, seconds)
            if reply.status_code == httpx.codes.UNAUTHORIZED or (call == _LOGIN_CHECK and reply.status_code == 403):
                what = "a fresh login" if self._login.renewable else "the jwt, which may have expired"
                raise PlatformError(f"{self.url} does not accept {what}: {refusal(call, reply)}")
            return reply

    async def _is_rejected(self, credential: Credential, call: str, reply: httpx.Response) -> bool:
        """No status is documented for a stale credential. It is stale if the simplest call fails in the same way."""
        status = reply.status_code
        if not reply.is_error or status in _NOT_ABOUT_THE_LOGIN:
            return False
        if status == httpx.codes.UNAUTHORIZED or call == _LOGIN_CHECK:
            return True
        if not self._login.renewable or status == httpx.codes.NOT_FOUND:
            return False
        try:
            return (await self._send(_LOGIN_CHECK, {}, credential, "POST")).status_code == status
        except TransientError:
            return False

    async def _send(
        self, call: str, form: Form, credential: Credential, method: str, seconds: float = 0
    ) -> httpx.Response:
        url = f"{self.url}{API}/{call}"
        return await self._transport.send(call, url, {**form, **credential.form}, credential.headers, method, seconds)


def _is_json(reply: httpx.Response) -> bool:
    try:
        reply.json()
    except ValueError:
        return False
    return True
