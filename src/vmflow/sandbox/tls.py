"""A private certificate authority, and the loopback certificate that it signs."""

from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def write_private(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read, and that appears whole or not at all."""
    draft = path.with_name(f".{path.name}")
    draft.touch(0o600)
    draft.write_bytes(content)
    draft.replace(path)


def write_certificates(directory: Path) -> tuple[Path, Path]:
    """Returns the authority's certificate, and one file with the server's key and certificate."""
    authority_key, server_key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer, now = x509.Name.from_rfc4514_string("CN=vmflow sandbox CA"), datetime.now(UTC)

    def sign(subject: x509.Name, key: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType) -> bytes:
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(365)
        )
        # Python 3.13 verifies strictly, and wants the key identifiers.
        return (
            builder.add_extension(x509.BasicConstraints(ca=key is authority_key, path_length=None), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()), False)
            .add_extension(extension, critical=key is authority_key)
            .sign(authority_key, hashes.SHA256())
            .public_bytes(Encoding.PEM)
        )

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    names = x509.SubjectAlternativeName([x509.IPAddress(IPv4Address("127.0.0.1")), x509.DNSName("localhost")])
    authority, server = directory / "ca.pem", directory / "server.pem"
    authority.write_bytes(sign(issuer, authority_key, signs_certificates))
    private = server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    write_private(server, private + sign(x509.Name.from_rfc4514_string("CN=localhost"), server_key, names))
    return authority, server
