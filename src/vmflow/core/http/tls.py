"""TLS contexts for every platform: whom to trust, which name to expect, and which certificate to show."""

import base64
import re
import ssl
import tempfile
from dataclasses import dataclass
from pathlib import Path

import httpx

from vmflow.core.errors import PlatformError

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.DOTALL)


@dataclass(frozen=True)
class Trust:
    authority: bytes = b""
    """PEM. Empty: the public authorities and the system's."""
    verify: bool = True
    server_name: str = ""
    also_public: bool = False
    """Whether the public authorities and the system's count beside `authority`."""

    def context(self, certificate: bytes = b"", key: bytes = b"") -> ssl.SSLContext:
        context = self._verifying() if self.verify else httpx.create_ssl_context(verify=False)
        if certificate:
            _show(context, certificate, key)
        if self.server_name:
            _expect_name(context, self.server_name)
        return context

    def _verifying(self) -> ssl.SSLContext:
        if self.also_public or not self.authority:
            context = httpx.create_ssl_context()
            context.load_default_certs()
        else:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self.authority:
            _add_authority(context, self.authority)
        # Go accepts an intermediate as the authority, and the CAs of older clusters fail Python 3.13's strict checks.
        context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
        return context


def read_authority(ca_cert: str | None) -> bytes:
    """The PEM that a `ca_cert` option holds, or that the file holds which it names."""
    if not ca_cert or "-----" in ca_cert:
        return (ca_cert or "").encode(errors="replace")
    try:
        pem = Path(ca_cert).expanduser().read_bytes()
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", "not a path")
        raise PlatformError(f"cannot read the certificate authority {ca_cert}: {reason}") from None
    if not pem:
        raise PlatformError(f"the certificate authority {ca_cert} is empty")
    return pem


def _add_authority(context: ssl.SSLContext, pem: bytes) -> None:
    try:
        # Not given as PEM, which OpenSSL refuses once a form's field has turned the line breaks into spaces.
        bodies = [base64.b64decode(b"".join(body.split()), validate=True) for body in _CERTIFICATE.findall(pem)]
        context.load_verify_locations(cadata=b"".join(bodies))
    except (ssl.SSLError, ValueError):
        raise PlatformError("the certificate authority is not a PEM certificate") from None


def _show(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    try:
        # OpenSSL takes a key only from a file. Given a password, it does not ask the terminal for one.
        with tempfile.TemporaryDirectory() as directory:
            files = Path(directory, "certificate"), Path(directory, "key")
            files[0].write_bytes(certificate)
            files[1].write_bytes(key or certificate)
            context.load_cert_chain(*files, password="")
    except ssl.SSLError:
        raise PlatformError("the client certificate and its key must match, and be PEM with no passphrase") from None
    except OSError as error:
        raise PlatformError(f"a client certificate needs a temporary directory: {error.strerror}") from None


def _expect_name(context: ssl.SSLContext, name: str) -> None:
    """Not httpcore's `sni_hostname`: in a tunnel, that goes to the proxy and not to the server."""
    wrap_bio = context.wrap_bio

    def wrap_with_name(incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, *_: object, **__: object) -> ssl.SSLObject:
        return wrap_bio(incoming, outgoing, server_hostname=name)

    try:
        wrap_with_name(ssl.MemoryBIO(), ssl.MemoryBIO())
    except (ValueError, TypeError):
        raise PlatformError(f"the TLS server name {name!r} is not a host name") from None
    context.wrap_bio = wrap_with_name  # type: ignore[method-assign]
