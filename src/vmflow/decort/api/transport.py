"""One HTTP exchange with a time limit, and what its failures mean."""

import asyncio
import functools
import html
import re
import ssl
from collections.abc import Iterable, Mapping
from typing import Any

import httpx

from vmflow.core.errors import InvalidInput, NotDelivered, PlatformError, TransientError
from vmflow.core.http.pool import Pool
from vmflow.core.http.tls import Trust, read_authority
from vmflow.core.secrets import scrub
from vmflow.core.settings import Settings
from vmflow.decort.api.connection import DecortConnection

API = "/restmachine/cloudapi"

_LONGEST_QUOTE = 500
_MARKUP = re.compile(r"<(style|script)\b.*?</\1>|<[^<>]*>", re.DOTALL | re.IGNORECASE)


class Transport:
    def __init__(self, connection: DecortConnection, limits: Settings, inner: httpx.AsyncBaseTransport | None) -> None:
        self._timeout = limits.request_timeout
        self._inner = inner
        self._tls = _trust(connection)
        self._pool = Pool(self._connect)

    def _connect(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            transport=self._inner,
            verify=self._tls,
            headers={"Accept": "application/json"},
            timeout=httpx.Timeout(None, connect=min(self._timeout / 2, 10)),
            # A write on a connection that the server has just closed has an unknown outcome: let go of idle ones first.
            limits=httpx.Limits(keepalive_expiry=2),
        )

    async def send(
        self,
        call: str,
        url: str,
        form: Mapping[str, Any],
        headers: Mapping[str, str],
        method: str = "POST",
        seconds: float = 0,
    ) -> httpx.Response:
        """Parameters travel in the body, also with GET, which keeps secrets out of URLs and so out of logs."""
        given = {name: value for name, value in form.items() if value is not None}
        host = httpx.URL(url).netloc.decode()
        seconds = max(self._timeout, round(seconds))
        try:
            async with asyncio.timeout(seconds):
                with self._pool.lend() as http:
                    return await http.request(method, url, data=given, headers=headers)
        except TimeoutError:
            raise TransientError(f"{call}: no answer from {host} in {seconds:g} s") from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise PlatformError(
                    f"{call}: the certificate of {host} is not trusted ({error}); "
                    "for a private authority, give ca_cert or set DECORT_CA_CERT"
                ) from None
            raise NotDelivered(f"{call}: cannot reach {host}: {str(error) or 'timed out'}") from None
        except httpx.RequestError as error:
            raise TransientError(f"{call}: lost the connection to {host}: {error!r}") from None

    async def aclose(self) -> None:
        await self._pool.aclose()


def refusal(call: str, reply: httpx.Response, private: Iterable[str] = ()) -> PlatformError:
    """The error for a reply that is not a success, in the platform's own words less the `private` ones."""
    status = reply.status_code
    message = f"{call} answered {status}: {quote(reply, private) or reply.reason_phrase}"
    retry_after = reply.headers.get("Retry-After")
    if status == httpx.codes.TOO_MANY_REQUESTS:
        return NotDelivered(message, status, retry_after=retry_after)
    can_pass = status == httpx.codes.REQUEST_TIMEOUT or (
        reply.is_server_error and status != httpx.codes.NOT_IMPLEMENTED
    )
    return TransientError(message, status, retry_after=retry_after) if can_pass else PlatformError(message, status)


def quote(reply: httpx.Response, private: Iterable[str] = ()) -> str:
    text = reply.text
    if is_page := text.lstrip().startswith("<"):
        text = html.unescape(text)
    # Secrets go before the text is cut or reflowed, after which a short piece of one could not be recognised.
    text = scrub(text, also=private)
    text = " ".join((_MARKUP.sub(" ", text) if is_page else text).split())
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


@functools.cache
def _public_trust(verify: bool) -> ssl.SSLContext:
    """Loading the public authorities is slow, and a process may open many connections."""
    return Trust(verify=verify).context()


def _trust(connection: DecortConnection) -> ssl.SSLContext:
    if not connection.verify_ssl or not connection.ca_cert:
        return _public_trust(connection.verify_ssl)
    try:
        # Often only one of the controller and the SSO service has a private authority.
        return Trust(read_authority(connection.ca_cert), also_public=True).context()
    except PlatformError as error:
        raise InvalidInput(f"ca_cert: {error}; give the path or the text of a PEM certificate") from None
