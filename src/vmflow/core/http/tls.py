"""TLS contexts: whom to trust, which name to expect, and which certificate to show."""

import re
import ssl
import tempfile
from dataclasses import dataclass
from pathlib import Path

import httpx

from vmflow.core.errors import PlatformError
from vmflow.kube.api.access.entries import decode_base64

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.DOTALL)


@dataclass(frozen=True)
class Trust:
    authority: bytes = b""
    """PEM. Empty: the public authorities and the system's."""
    verify: bool = True
    server_name: str = ""

    def context(self, certificate: bytes = b"", key: bytes = b"") -> ssl.SSLContext:
        context = self._trusting(public=not self.authority)
        if certificate:
            _show(context, certificate, key)
        if self.server_name:
            _expect_name(context, self.server_name)
        return context

    def proxy_context(self) -> ssl.SSLContext:
        return self._trusting(public=True)

    def _trusting(self, *, public: bool) -> ssl.SSLContext:
        if not self.verify:
            return httpx.create_ssl_context(verify=False)
        context = httpx.create_ssl_context() if public else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if public:
            context.load_default_certs()
        if self.authority:
            _add_authority(context, self.authority)
        # Go accepts an intermediate as the authority, and the CAs of older clusters fail Python 3.13's strict checks.
        context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
        return context


def read_file(path: str, what: str, *, show_path: bool = False) -> bytes:
    """Where a secret could have been put in the place of its path, the path is not shown."""
    try:
        return Path(path).expanduser().read_bytes()
    except (OSError, ValueError, RuntimeError) as error:
        named = f"{what} {path}" if show_path and "-----" not in path else f"the file that {what} names"
        raise PlatformError(f"cannot read {named}: {getattr(error, 'strerror', 'not a path')}") from None


def _add_authority(context: ssl.SSLContext, pem: bytes) -> None:
    try:
        # Not given as PEM, which OpenSSL refuses once a form's field has turned the line breaks into spaces.
        context.load_verify_locations(
            cadata=b"".join(decode_base64(body.decode()) for body in _CERTIFICATE.findall(pem))
        )
    except (ssl.SSLError, ValueError):
        raise PlatformError(
            "the certificate authority is not a PEM certificate; `kubectl config view` leaves it out without --flatten"
        ) from None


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
        raise PlatformError(f"the kubeconfig's tls-server-name {name!r} is not a host name") from None
    context.wrap_bio = wrap_with_name  # type: ignore[method-assign]
