"""The API server's tunnel to a port of a guest. The server vouches for the guest, and the worker needs no route."""

import base64
import contextlib
import secrets
from collections.abc import AsyncIterator

from vmflow.core.errors import PlatformError, TransientError
from vmflow.guest.ways import NoAnswer, Stream
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.objects import GUEST_CALLS

_LONGEST_MESSAGE = 2**22


@contextlib.asynccontextmanager
async def tunnel(cluster: Cluster, namespace: str, guest: str, port: int) -> AsyncIterator[Stream]:
    from httpx_ws import AsyncWebSocketSession

    handshake = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": base64.b64encode(secrets.token_bytes(16)).decode(),
        "Sec-WebSocket-Protocol": "plain.kubevirt.io",
    }
    async with contextlib.AsyncExitStack() as stack:
        path = f"{GUEST_CALLS.path(namespace, guest, 'portforward')}/{port}"
        try:
            response = await cluster.client.upgrade(path, handshake, stack)
        except PlatformError as error:
            if not isinstance(error, TransientError) and error.status != 404:
                raise
            _, dialled, why = str(error).rpartition("dialing VM: ")
            raise NoAnswer(f"nothing answers on port {port} ({why.rpartition(': ')[2] if dialled else why})") from None
        session = AsyncWebSocketSession(
            response.extensions["network_stream"],
            max_message_size_bytes=_LONGEST_MESSAGE,
            keepalive_ping_interval_seconds=None,
        )
        socket = await stack.enter_async_context(session)
        yield Stream(socket.receive_bytes, socket.send_bytes)
