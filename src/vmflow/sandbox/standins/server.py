"""The one TLS server, on loopback, behind the webhooks, the aggregated APIs and the upload proxy."""

import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import uvicorn
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Route

LOOPBACK = "127.0.0.1"


def _write_certificate(certificate_file: Path, key_file: Path) -> None:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "vmflow sandbox stand-ins")])
    hosts = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address(LOOPBACK))]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    certificate_file.write_bytes(certificate.public_bytes(pem))
    key_file.touch(mode=0o600)
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))


def discovery(group_version: str, kind: str, verb: str, names: list[str]) -> Route:
    resources = [
        {"name": name, "singularName": "", "namespaced": True, "kind": kind, "verbs": [verb]} for name in names
    ]
    listing = {"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": group_version, "resources": resources}
    return Route(f"/apis/{group_version}", JSONResponse(listing))


class Server(uvicorn.Server):
    def __init__(self, routes: list[BaseRoute], directory: Path) -> None:
        certificate_file, key_file = directory / "stand-ins.crt", directory / "stand-ins.key"
        _write_certificate(certificate_file, key_file)
        self.certificate = certificate_file.read_text()
        # asyncio turns Nagle's algorithm off only on sockets that name their protocol.
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self.socket.bind((LOOPBACK, 0))
        self.socket.listen()
        self.port: int = self.socket.getsockname()[1]
        self.url = f"https://{LOOPBACK}:{self.port}"
        config = uvicorn.Config(
            Starlette(routes=routes),
            ssl_certfile=certificate_file,
            ssl_keyfile=key_file,
            log_level="warning",
            lifespan="off",
            ws="wsproto",
            ws_ping_interval=None,
            # Longer than the API server keeps an idle connection, so that it never sends into one that is closing.
            timeout_keep_alive=600,
        )
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Let a signal end the process at once: nothing here needs saving."""
        yield
