"""The stand-ins' own small client for the API server."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import httpx
from ruamel.yaml import YAML

from vmflow.sandbox.standins.objects import Json

MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"


class ApiError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code

    @property
    def is_refusal(self) -> bool:
        """Whether admission or validation said no, as opposed to a race or an outage."""
        return self.code in (400, 403, 422)


def _error(response: httpx.Response) -> ApiError:
    try:
        return ApiError(response.status_code, response.json()["message"])
    except (ValueError, KeyError):
        return ApiError(response.status_code, response.text)


class Api:
    def __init__(self, kubeconfig: Path, connections: int = 8) -> None:
        config = YAML(typ="safe").load(kubeconfig)
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        options: dict[str, Any] = {
            "base_url": cluster["server"],
            "verify": ssl.create_default_context(cafile=kubeconfig.parent / cluster["certificate-authority"]),
            # The API server names the field manager after the user agent.
            "headers": {"Authorization": f"Bearer {user['token']}", "User-Agent": "virt-controller"},
            "trust_env": False,
        }
        self._watches = httpx.AsyncClient(**options, timeout=httpx.Timeout(60, read=360))
        # httpx looks through a pool's whole queue and all its connections for every request, so each is on its own.
        self._idle = [httpx.AsyncClient(**options, timeout=60) for _ in range(connections)]
        self._slots = asyncio.Semaphore(connections)

    async def call(
        self, method: str, path: str, body: Any = None, media: str = "application/json", **query: str
    ) -> Json:
        async with self._slots:
            http = self._idle.pop()
            try:
                response = await http.request(
                    method, path, json=body, params=query or None, headers={"Content-Type": media}
                )
            finally:
                self._idle.append(http)
        if response.is_error:
            raise _error(response)
        result: Json = response.json()
        return result

    async def find(self, path: str) -> Json | None:
        try:
            return await self.call("GET", path)
        except ApiError as error:
            if error.code == 404:
                return None
            raise

    async def watch(self, path: str, version: int) -> AsyncIterator[Json]:
        query = {"watch": "1", "resourceVersion": str(version), "allowWatchBookmarks": "true", "timeoutSeconds": "300"}
        async with self._watches.stream("GET", path, params=query) as response:
            if response.is_error:
                await response.aread()
                raise _error(response)
            # Split on newlines only: aiter_lines also splits on separators that JSON strings may hold.
            rest = b""
            async for chunk in response.aiter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"]["message"])
                    yield event
