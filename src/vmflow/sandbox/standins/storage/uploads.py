"""CDI's upload tokens and upload proxy. An image is measured as it streams past, and then dropped."""

import asyncio
import hashlib
import secrets
import time
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.guests.power import failure
from vmflow.sandbox.standins.objects import Json, Key, annotations_of, dig
from vmflow.sandbox.standins.quantities import usable_bytes
from vmflow.sandbox.standins.storage import cdi
from vmflow.sandbox.standins.storage.images import ImportFailure, read_image

GROUP_VERSION = "upload.cdi.kubevirt.io/v1beta1"
POLL_SECONDS = 0.05


class Uploads:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._tokens: dict[str, tuple[Key, float]] = {}
        self._under_way: set[Key] = set()
        paths = [f"/{version}/{form}" for version in ("v1alpha1", "v1beta1") for form in ("upload", "upload-async")]
        self.routes = [
            Route(f"/apis/{GROUP_VERSION}/namespaces/{{namespace}}/uploadtokenrequests", self._issue, methods=["POST"]),
            *(Route(path, self._upload, methods=["POST"]) for path in paths),
        ]

    async def _issue(self, request: Request) -> Response:
        try:
            body = await request.json()
        except ValueError as error:
            return failure(400, str(error))
        if not isinstance(name := dig(body, "spec", "pvcName"), str):
            return failure(400, "spec.pvcName is required")
        token = secrets.token_urlsafe(32)
        self._tokens[token] = (request.path_params["namespace"], name), time.monotonic()
        return JSONResponse({**body, "status": {"token": token}})

    async def _upload(self, request: Request) -> Response:
        try:
            try:
                await self._receive(request)
            except ApiError as refusal:
                # Read what is still coming, or the client would see a broken connection instead of the reply.
                with suppress(RuntimeError):
                    async for _ in request.stream():
                        pass
                return PlainTextResponse(str(refusal), refusal.code)
        except ClientDisconnect:
            return Response(status_code=500)
        return Response()

    async def _receive(self, request: Request) -> None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise ApiError(400, "missing or malformed Authorization header")
        if token not in self._tokens:
            raise ApiError(401, "invalid token")
        key, issued = self._tokens[token]
        age = time.monotonic() - issued
        await self._cluster.namespaces.fetch("", key[0])
        claim = await self._record_attempt(key, token)
        settings = self._cluster.settings(claim)
        if age > settings.upload_token_seconds:
            raise ApiError(401, "expired token")
        await self._await_readiness(key, settings.upload_ready_timeout_seconds)
        if key in self._under_way:
            raise ApiError(503, "another upload is running")
        if int(annotations_of(claim)[cdi.UPLOAD_ATTEMPTS]) <= settings.upload_failures:
            raise ApiError(settings.upload_failure_status, "Saving stream failed: unexpected EOF")
        self._under_way.add(key)
        try:
            await self._save(claim, request)
        finally:
            self._under_way.remove(key)
        if not request.url.path.endswith("-async"):
            await self._await_conversion(key)

    async def _record_attempt(self, key: Key, token: str) -> Json:
        claim = await self._cluster.claims.fetch(*key)
        if claim is None or cdi.operation(claim) != "Upload":
            raise ApiError(503, f"rejecting upload request for PVC {key[1]}, which is missing or not an upload target")
        earlier = annotations_of(claim).get(cdi.UPLOAD_TOKENS, "").split()
        digests = [*earlier, hashlib.sha256(token.encode()).hexdigest()[:16]]
        record = {cdi.UPLOAD_ATTEMPTS: str(len(digests)), cdi.UPLOAD_TOKENS: " ".join(digests)}
        return await self._cluster.claims.annotate(claim, record, guarded=False)

    def _annotations(self, key: Key) -> dict[str, str]:
        return annotations_of(self._cluster.claims.peek(key) or {})

    async def _await_readiness(self, key: Key, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while cdi.UPLOAD_SHA256 not in self._annotations(key):
            if self._annotations(key).get(cdi.POD_READY) == "true":
                return
            if time.monotonic() > deadline:
                raise ApiError(503, f"timed out waiting for the upload server of PVC {key[1]}")
            await asyncio.sleep(POLL_SECONDS)
        raise ApiError(503, f"rejecting upload request for PVC {key[1]} that already finished uploading")

    async def _save(self, claim: Json, request: Request) -> None:
        image = await read_image(request.stream())
        try:
            image.check_fits(usable_bytes(claim["spec"]))
        except ImportFailure as error:
            raise ApiError(400, f"Saving stream failed: {error}") from error
        record = {cdi.UPLOAD_BYTES: str(image.size), cdi.UPLOAD_SHA256: image.digest}
        await self._cluster.claims.annotate(claim, record, guarded=False)

    async def _await_conversion(self, key: Key) -> None:
        while (annotations := self._annotations(key)).get(cdi.POD_PHASE) != "Succeeded":
            if cdi.UPLOAD_SHA256 not in annotations:
                raise ApiError(500, "Saving stream failed: unable to convert source data to target format")
            await asyncio.sleep(POLL_SECONDS)
