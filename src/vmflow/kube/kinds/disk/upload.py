"""Streams a local image through CDI's upload proxy, which gets a token for one claim and no other credential."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import BinaryIO

import httpx

from vmflow.core.errors import NotReady, PlatformError, TransientError
from vmflow.core.http.tls import Trust, read_authority
from vmflow.core.retry import retry, stage_delay
from vmflow.core.secrets import remember
from vmflow.core.waiting import READY, Verdict, fault, waiting
from vmflow.kube.diff.quantity import MEBIBYTE
from vmflow.kube.kinds.disk.spec import DiskSpec
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict
from vmflow.kube.kinds.disk.upload_plan import SeenUpload
from vmflow.kube.objects import UPLOAD_TOKENS, dig
from vmflow.kube.resource import KubeResource

WaitFor = Callable[[Callable[[SeenDisk, Attempts], Verdict]], Awaitable[SeenDisk]]
"""Waits until the verdict on the disk is ready, and returns the disk as it then is."""

CONNECT_SECONDS = 10
STALL_SECONDS = 60
# An ingress may take in the whole image before it passes any of it on.
ANSWER_SECONDS = 300

# This path answers before the conversion, so no connection has to survive that in silence.
_UPLOAD_PATH = "/v1beta1/upload-async"
_CHUNK_BYTES = 256 * 1024
_LONGEST_REPLY = 500


class _NotTaking(TransientError):
    """The proxy is not ready yet, busy with another upload, or filled by it: the disk will tell which."""


class Upload:
    """One attempt to fill a disk. It raises `TransientError` where another attempt may pass."""

    def __init__(self, disk: KubeResource[DiskSpec], upload: SeenUpload, wait_for: WaitFor) -> None:
        self._disk = disk
        self._upload = upload
        self._wait_for = wait_for
        self._doing = f"uploading {upload.path.name}"
        self._restarts = 0
        self._last_error = ""

    async def run(self) -> None:
        disk = self._disk
        seen = await self._wait_for(disk_verdict)
        if seen.is_filled:
            return
        self._restarts = seen.restarts
        # The wait runs beside the transfer: it holds the deadline, and sees the disk fail or fill up.
        sending, watching = asyncio.ensure_future(self._send()), asyncio.ensure_future(self._wait_for(self._judge))
        try:
            await asyncio.wait([sending, watching], return_when=asyncio.FIRST_COMPLETED)
            if not watching.done():
                sending.result()
                if not disk.spec.wait:
                    disk.verdict = waiting("the image is uploaded, and CDI may still be converting it")
                    return
            seen = await watching
        finally:
            sending.cancel()
            watching.cancel()
            await asyncio.gather(sending, watching, return_exceptions=True)
        if not seen.is_filled:
            raise TransientError(f"{disk.label}: CDI dropped the upload: {self._last_error or 'its pod restarted'}")

    def _judge(self, seen: SeenDisk, attempts: Attempts) -> Verdict:
        verdict = disk_verdict(seen, attempts)
        self._last_error = attempts.last_error
        if seen.is_filled or verdict.state == "failed":
            return verdict
        if seen.restarts > self._restarts:
            # A pod that has restarted has forgotten the image, and waits for another.
            return READY
        return verdict if verdict.state == "fault" else waiting(self._doing)

    async def _send(self) -> None:
        refused_since: float | None = None

        def delay(refusal: _NotTaking, pauses: int) -> float:
            nonlocal refused_since
            refused_since = refused_since or time.monotonic()
            self._doing, waited = str(refusal), time.monotonic() - refused_since
            if waited >= self._disk.spec.fail_after:
                raise NotReady(f"{self._disk.label}: {self._doing} (for {waited:.0f} s)") from None
            self._disk.report(fault(self._doing))
            return min(stage_delay(pauses), self._disk.spec.fail_after - waited)

        await retry(self._offer, on=_NotTaking, delay=delay)
        self._doing = "CDI is converting the image"
        self._disk.report(self._doing)

    async def _offer(self) -> None:
        status, text = await self._post(await self._token())
        if status == 503:
            raise _NotTaking(f"the upload proxy is not taking the image: {text or '503'}")
        # 409: an upload finished a moment ago, such as that of an attempt whose reply was lost.
        if status not in (200, 409):
            raise self._refusal(status, text)

    async def _token(self) -> str:
        """A token lasts five minutes, so each attempt gets its own at the last moment."""
        name, namespace = self._disk.spec.name, self._disk.spec.namespace
        request = {
            "apiVersion": UPLOAD_TOKENS.version,
            "kind": UPLOAD_TOKENS.kind,
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"pvcName": name},
        }
        try:
            reply = await self._disk.session.client.request("POST", UPLOAD_TOKENS.path(namespace), body=request)
        except PlatformError as error:
            if error.status != 404:
                raise
            reply = {}
        if not (token := dig(reply, "status.token")):
            raise PlatformError(f"{UPLOAD_TOKENS.version} issued no upload token; is cdi-apiserver running?")
        remember(token)
        return str(token)

    async def _post(self, token: str) -> tuple[int, str]:
        path, url = self._upload.path, self._upload.proxy_url
        timeout = httpx.Timeout(STALL_SECONDS, connect=CONNECT_SECONDS, read=ANSWER_SECONDS)
        try:
            tls = await asyncio.to_thread(self._tls)
            with path.open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(0)
                headers = {
                    "Authorization": f"Bearer {token}",
                    "Content-Type": "application/octet-stream",
                    "Content-Length": str(size),
                    "User-Agent": "vmflow",
                }
                self._disk.wrote = True
                async with (
                    httpx.AsyncClient(verify=tls, timeout=timeout, trust_env=False) as http,
                    http.stream("POST", url + _UPLOAD_PATH, headers=headers, content=self._read(file, size)) as reply,
                ):
                    text = await anext(reply.aiter_text(_LONGEST_REPLY), "")
                    return reply.status_code, " ".join(text.split())
        except httpx.RequestError as error:
            raise self._broken(error) from None
        except OSError as error:
            raise NotReady(f"{self._disk.label}: cannot upload {path}: {error}") from None

    async def _read(self, file: BinaryIO, size: int) -> AsyncIterator[bytes]:
        self._doing = f"uploading {self._upload.path.name}, {size / MEBIBYTE:,.1f} MiB"
        modified = os.fstat(file.fileno()).st_mtime_ns
        sent, shown = 0, None
        while sent < size:
            if (percent := 100 * sent // size) != shown:
                shown = percent
                self._disk.report(waiting(self._doing, percent))
            chunk = await asyncio.to_thread(file.read, min(_CHUNK_BYTES, size - sent))
            # Checked before each chunk goes, so that a mixture of two images never arrives as a whole body.
            if not chunk or os.fstat(file.fileno()).st_mtime_ns != modified:
                raise NotReady(f"{self._disk.label}: {self._upload.path} changed while it was being uploaded")
            sent += len(chunk)
            yield chunk
        self._disk.report(waiting(self._doing, 100))

    def _tls(self) -> ssl.SSLContext:
        source = self._upload.source
        if source.ca_cert:
            return Trust(read_authority(source.ca_cert), source.validate_certs).context()
        # Beside the public CAs, since an ingress in front of the proxy has a certificate of its own.
        return Trust((self._upload.proxy_ca or "").encode(), source.validate_certs, also_public=True).context()

    def _broken(self, error: httpx.RequestError) -> PlatformError:
        proxy = f"{self._disk.label}: the upload proxy at {self._upload.proxy_url}"
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return PlatformError(f"{proxy} has a certificate that is not trusted ({error}); give upload.ca_cert")
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            return TransientError(f"{proxy} cannot be reached ({str(error) or 'no answer'}); check upload.proxy_url")
        if isinstance(error, httpx.WriteTimeout):
            return TransientError(f"{proxy} stalled: it took no data for {STALL_SECONDS:g} s")
        if isinstance(error, httpx.ReadTimeout):
            return TransientError(f"{proxy} stalled: no answer for {ANSWER_SECONDS:g} s after the last byte")
        return TransientError(f"{proxy} broke off the transfer: {str(error) or 'connection lost'}")

    def _refusal(self, status: int, text: str) -> PlatformError:
        said = f"{self._disk.label}: the upload proxy at {self._upload.proxy_url} answered {status}"
        said += f": {text}" if text else ""
        if status in (401, 408, 429) or status >= 500:
            return TransientError(said, status)
        remedies = {
            400: "if the image does not fit, raise size",
            413: "lift the limit on request bodies in the ingress in front of it",
        }
        return PlatformError(f"{said}; {remedies.get(status, 'check upload.proxy_url')}", status)
