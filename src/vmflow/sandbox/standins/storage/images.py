"""Reads disk images as a stream, for the importer and the upload proxy. Only loopback is ever contacted."""

import base64
import hashlib
import ipaddress
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass

import httpx

from vmflow.sandbox.standins.objects import Json, dig
from vmflow.sandbox.standins.storage import cdi

CHECKSUM_ALGORITHMS = ("md5", "sha1", "sha256", "sha512")
_QCOW2_MAGIC = b"QFI\xfb"
_MAX_REDIRECTS = 10


class ImportFailure(Exception):
    """The importer exits with this message, and is restarted."""


class ChecksumMismatch(ImportFailure):
    """The one failure that is final."""


@dataclass(frozen=True)
class Image:
    size: int
    virtual_size: int
    digest: str

    def check_fits(self, space: int) -> None:
        if self.virtual_size > space:
            raise ImportFailure(
                f"Virtual image size {self.virtual_size} is larger than the reported available storage {space}. "
                "DataVolume too small to contain image"
            )


async def read_image(chunks: AsyncIterator[bytes], algorithm: str = "sha256") -> Image:
    size, header, digest = 0, b"", hashlib.new(algorithm)
    async for chunk in chunks:
        size += len(chunk)
        header += chunk[: 32 - len(header)]
        digest.update(chunk)
    virtual_size = int.from_bytes(header[24:32], "big") if header.startswith(_QCOW2_MAGIC) else size
    return Image(size, virtual_size, digest.hexdigest())


def _is_loopback(url: httpx.URL) -> bool:
    try:
        return url.scheme in ("http", "https") and (
            url.host == "localhost" or ipaddress.ip_address(url.host).is_loopback
        )
    except ValueError:
        return False


def _client(request: dict[str, str], secret: Json | None, certificates: Json | None) -> httpx.AsyncClient:
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for pem in (dig(certificates, "data") or {}).values():
        trust.load_verify_locations(cadata=pem)
    login = [base64.b64decode(dig(secret, "data", name) or "") for name in ("accessKeyId", "secretKey")]
    lines = (line.partition(":") for line in request.get(cdi.EXTRA_HEADERS, "").splitlines())
    return httpx.AsyncClient(
        auth=(login[0], login[1]) if secret else None,
        headers={"Accept-Encoding": "identity", **{name.strip(): value.strip() for name, _, value in lines}},
        verify=False if request.get(cdi.INSECURE) == "true" else trust,
        timeout=60,
        trust_env=False,
    )


async def _download(client: httpx.AsyncClient, url: httpx.URL, algorithm: str) -> Image | None:
    for _ in range(_MAX_REDIRECTS):
        if not _is_loopback(url):
            return None
        async with client.stream("GET", url) as response:
            if response.next_request:
                url = response.next_request.url
            elif response.status_code == 200:
                return await read_image(response.aiter_raw(), algorithm)
            else:
                raise ImportFailure(
                    "Unable to connect to http data source: expected status code 200, "
                    f"got {response.status_code}. Status: {response.status_code} {response.reason_phrase}"
                )
    raise ImportFailure(f"Unable to connect to http data source: stopped after {_MAX_REDIRECTS} redirects")


async def import_image(request: dict[str, str], space: int, secret: Json | None, certificates: Json | None) -> None:
    """One attempt at what the annotations in `request` ask for. A source beyond loopback is taken to be fine."""
    source, endpoint = request.get(cdi.SOURCE, "http"), request.get(cdi.ENDPOINT, "")
    if source == "registry" and "missing" in endpoint:
        raise ImportFailure(f"Unable to process data: failed to pull image {endpoint}: manifest unknown")
    if source in ("none", "registry", "imageio", "vddk"):
        return
    algorithm, _, expected = request.get(cdi.CHECKSUM, "").lower().partition(":")
    try:
        async with _client(request, secret, certificates) as client:
            image = await _download(client, httpx.URL(endpoint), algorithm or "sha256")
    except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError, ValueError) as error:
        cause = str(error) or type(error).__name__
        raise ImportFailure(f'Unable to connect to http data source: Get "{endpoint}": {cause}') from error
    if image is None:
        return
    if expected and image.digest != expected:
        raise ChecksumMismatch(
            f"checksum mismatch: expected {algorithm}:{expected}, calculated {algorithm}:{image.digest}"
        )
    image.check_fits(space)
