"""virt-api's tunnel to a guest's port, and the kubelet's log of its serial console."""

import asyncio
import base64
import contextlib
import socket
import time
from collections import defaultdict
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from vmflow.sandbox.guest import SSH_PORT, Disk, Guest, serve
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.guests.power import GROUP_VERSION, failure
from vmflow.sandbox.standins.objects import Json, claim_names, condition_of, dig, key_of, phase_of, uid_of
from vmflow.sandbox.standins.server import LOOPBACK


class Tunnel:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._disks: dict[str, Disk] = defaultdict(Disk)
        path = (
            f"/apis/{GROUP_VERSION}/namespaces/{{namespace}}/virtualmachineinstances/{{name}}/portforward/{{port:int}}"
        )
        self.routes: list[BaseRoute] = [
            WebSocketRoute(path, self._connect),
            Route("/containerLogs/{namespace}/{pod}/guest-console-log", self._console),
        ]

    async def _console(self, request: Request) -> Response:
        pod = self._cluster.pods.peek((request.path_params["namespace"], request.path_params["pod"]))
        return PlainTextResponse(self._cluster.settings(pod).console) if pod else Response(status_code=404)

    async def _connect(self, client: WebSocket) -> None:
        namespace, name, port = (client.path_params[part] for part in ("namespace", "name", "port"))
        vmi = self._cluster.instances.peek((namespace, name))
        if vmi is None:
            await client.send_denial_response(failure(404, f'virtualmachineinstance "{name}" not found'))
            return
        if condition_of(vmi, "Paused"):
            await client.send_denial_response(failure(409, "VMI is paused"))
            return
        settings = self._cluster.settings(vmi)
        async with contextlib.AsyncExitStack() as stack:
            try:
                if port != SSH_PORT or not self._is_past(vmi, settings.ssh_seconds):
                    raise ConnectionRefusedError
                if settings.ssh_server_port:
                    reader, writer = await asyncio.open_connection(LOOPBACK, settings.ssh_server_port)
                else:
                    near, far = socket.socketpair()
                    server = asyncio.create_task(serve(lambda: self._guest(vmi), far))
                    stack.push_async_callback(asyncio.wait, [server])
                    reader, writer = await asyncio.open_connection(sock=near)
            except OSError:
                refusal = f"dialing VM: dial tcp {name}:{port}: connect: connection refused"
                await client.send_denial_response(failure(500, f"Internal error occurred: {refusal}"))
                return
            stack.callback(writer.close)
            await client.accept(next(iter(client.scope["subprotocols"]), None))
            await _carry(client, reader, writer)

    def _is_past(self, vmi: Json, seconds: float | None) -> bool:
        began = self._cluster.booted.get(uid_of(vmi))
        is_on = phase_of(vmi) == "Running" and began is not None and seconds is not None
        return is_on and time.monotonic() - (began or 0) >= (seconds or 0)

    def _guest(self, first_seen: Json) -> Guest | None:
        vmi = self._cluster.instances.peek(key_of(first_seen))
        if vmi is None or uid_of(vmi) != uid_of(first_seen) or phase_of(vmi) != "Running":
            return None
        settings, root = self._cluster.settings(vmi), vmi["spec"].get("volumes", [])[:1]
        lasting = [] if any("ephemeral" in each for each in root) else claim_names({"volumes": root})
        claims = (self._cluster.claims.peek((key_of(vmi)[0], name)) for name in lasting)
        disk = self._disks[uid_of(next(filter(None, claims), vmi))]
        has_configured = self._is_past(vmi, settings.cloud_init_seconds)
        return Guest(disk, uid_of(vmi), self._config(vmi), has_configured, settings.scripts or {})

    def _config(self, vmi: Json) -> dict[str, Any]:
        for source in filter(None, (each.get("cloudInitNoCloud") for each in vmi["spec"].get("volumes", []))):
            secret = self._cluster.secrets.peek((key_of(vmi)[0], dig(source, "secretRef", "name") or "")) or {}
            text = source.get("userData") or base64.b64decode(dig(secret, "data", "userdata") or "").decode()
            with contextlib.suppress(YAMLError, TypeError, ValueError):
                return dict(YAML(typ="safe").load(text))
        return {}


async def _carry(client: WebSocket, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """When the guest hangs up, the socket just ends, as virt-api's does."""

    async def inwards() -> None:
        while True:
            writer.write(await client.receive_bytes())

    async def outwards() -> None:
        while data := await reader.read(2**16):
            await client.send_bytes(data)
        raise EOFError

    try:
        async with asyncio.TaskGroup() as both:
            both.create_task(inwards())
            both.create_task(outwards())
    except* (EOFError, OSError, WebSocketDisconnect):
        pass
