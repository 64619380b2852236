"""`python -m vmflow.sandbox.prefect_server PORT`: Prefect's server, on loopback, and patient with its database.

On SQLite, a request that reads and then writes is rolled back with 503 whenever another write came between the two.
Prefect's client sends such a request again, but its UI does not.
"""

import asyncio
import gc
import random
import sys
from http import HTTPStatus

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vmflow.sandbox.processes import LOOPBACK

_ATTEMPTS = 40
_LONGEST_PAUSE = 0.25


class Retrying:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return None
        for left in reversed(range(_ATTEMPTS)):
            if await self._answers(dict(scope), body, receive, send, is_last=not left):
                break
            await asyncio.sleep(random.uniform(0, _LONGEST_PAUSE))
        return None

    async def _answers(self, scope: Scope, body: bytes, receive: Receive, send: Send, *, is_last: bool) -> bool:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        is_busy = False

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def unless_busy(message: Message) -> None:
            nonlocal is_busy
            is_busy |= message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE and not is_last
            if not is_busy:
                await send(message)

        try:
            await self._app(scope, replay, unless_busy)
        except Exception:
            # Starlette raises an error again once it has answered it.
            if not is_busy:
                raise
        return not is_busy


if __name__ == "__main__":
    gc.set_threshold(50_000)  # Most of what Prefect allocates stays.
    from prefect.server.api.server import create_app

    app = Retrying(create_app(final=True))
    # Longer than clients keep an idle connection, so that none is closed just as it is used.
    uvicorn.run(app, host=LOOPBACK, port=int(sys.argv[1]), log_level="warning", timeout_keep_alive=60)
