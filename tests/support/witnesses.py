"""Servers on loopback that note who called and by which way: API servers, proxies and an OIDC issuer."""

import base64
import contextlib
import datetime
import ipaddress
import json
import select
import socket
import socketserver
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LOOPBACK = "127.0.0.1"


def b64(text):
    return base64.b64encode(text.encode()).decode()


def id_token(subject, expires=4_000_000_000):
    return jwt.encode({"sub": subject, "exp": expires}, "k" * 32)


class Certificate:
    """Without `names` or an issuer, an authority. `pem` and `key` are text."""

    def __init__(self, common_name, issuer=None, names=()):
        self.private = ec.generate_private_key(ec.SECP256R1())
        self.subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        signer = issuer or self
        draft = x509.CertificateBuilder(
            signer.subject, self.subject, self.private.public_key(), x509.random_serial_number(), now - day, now + day
        ).add_extension(x509.BasicConstraints(ca=issuer is None, path_length=None), critical=True)
        if names:
            known = [x509.IPAddress(ipaddress.ip_address(n)) if n == LOOPBACK else x509.DNSName(n) for n in names]
            draft = draft.add_extension(x509.SubjectAlternativeName(known), critical=False)
        pem = serialization.Encoding.PEM
        self.pem = draft.sign(signer.private, hashes.SHA256()).public_bytes(pem).decode()
        plain = serialization.NoEncryption()
        self.key = self.private.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, plain).decode()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, witnesses, name, handler, tls=None):
        super().__init__((LOOPBACK, 0), handler)
        self.witnesses, self.name, self.tls = witnesses, name, tls
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request, address):
        with contextlib.suppress(OSError):
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
                super().finish_request(connection, address)


class _Http(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


class _Api(_Http):
    def do_GET(self):
        witnesses = self.server.witnesses
        peer = self.connection.getpeercert() if self.server.tls else None
        seen = {
            "server": self.server.name,
            "path": urlsplit(self.path).path,
            "sni": getattr(self.connection, "asked_for", None),
            "certificate": peer["subject"][0][0][1] if peer else None,
            "proxy": witnesses.tunnels.get(self.client_address[1]),
        }
        for name in {name.lower() for name in self.headers} - {"user-agent", "accept", "connection"}:
            if not name.startswith("kubectl-"):
                seen[name] = " | ".join(self.headers.get_all(name)).encode("latin-1").decode()
        witnesses.requests.append(seen)
        is_refused = witnesses.refused & {seen.get("authorization"), seen["certificate"]}
        self.answer(401 if is_refused else 200, {"major": "1", "minor": "0", "gitVersion": "v1.0.0"})


class _Issuer(_Http):
    """Each refresh token works once. The client `public` must name itself in the form, and none may do so twice."""

    def do_GET(self):
        self.answer(200, {"token_endpoint": f"{self.server.url}/token"})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        spent = self.server.witnesses.spent_refresh_tokens
        if "Authorization" in self.headers and "client_secret" in form:
            return self.answer(400, {"error": "invalid_request"})
        is_known = self.headers["Authorization"] == f"Basic {b64('cli:client-s3cret')}"
        if not (is_known or form.get("client_id") == "public") or form["refresh_token"] in spent:
            return self.answer(400, {"error": "invalid_grant", "error_description": form["refresh_token"]})
        spent.append(form["refresh_token"])
        fresh = {"id_token": id_token(form["refresh_token"]), "refresh_token": form["refresh_token"] + "+"}
        return self.answer(200, {"access_token": "unused", "token_type": "Bearer", **fresh})


def _relay(handler, port, note, greeting):
    """Whatever host was asked for, the tunnel leads to loopback."""
    client, tunnels = handler.connection, handler.server.witnesses.tunnels
    with socket.create_connection((LOOPBACK, port)) as upstream:
        upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tunnels[upstream.getsockname()[1]] = " ".join(filter(None, (handler.server.name, *note)))
        client.sendall(greeting)
        while True:
            for source in select.select([client, upstream], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                (upstream if source is client else client).sendall(data)


class _Tunnel(_Http):
    def do_CONNECT(self):
        self.close_connection = True
        host, _, port = self.path.rpartition(":")
        login = self.headers["Proxy-Authorization"]
        if login and login in self.server.witnesses.refused:
            return self.answer(407, {})
        return _relay(self, int(port), (host, login), b"HTTP/1.1 200 OK\r\n\r\n")


class _Socks(socketserver.StreamRequestHandler):
    def handle(self):
        read, login = self.rfile.read, None
        wants_login = 2 in read(read(2)[1])
        self.wfile.write(b"\5\2" if wants_login else b"\5\0")
        if wants_login:
            login = f"{read(read(2)[1]).decode()}:{read(read(1)[0]).decode()}"
            self.wfile.write(b"\1\0")
        host = socket.inet_ntoa(read(4)) if read(4)[3] == 1 else read(read(1)[0]).decode()
        _relay(self, int.from_bytes(read(2)), (host, login), b"\5\0\0\1" + bytes(6))


class Witnesses(contextlib.ExitStack):
    """`requests` is what the API servers saw. They answer 401 to an `Authorization` or a certificate in `refused`."""

    def __init__(self, directory):
        super().__init__()
        self.authority, self.other_authority = Certificate("authority"), Certificate("other authority")
        self.alice, self.bob = Certificate("alice", self.authority), Certificate("bob", self.authority)
        self._directory = directory
        self.forget()
        usual = self._tls(LOOPBACK, "localhost", "cluster.invalid")
        self.dev = self._serve("dev", _Api, usual)
        self.lab = self._serve("lab", _Api, usual)
        self.named = self._serve("named", _Api, self._tls("api.invalid"))
        self.plain = self._serve("plain", _Api)
        self.fallback = self._serve("fallback", _Api)
        self.issuer = self._serve("issuer", _Issuer, usual)
        self.plain_issuer = self._serve("plain-issuer", _Issuer)
        self.proxy = self._serve("proxy", _Tunnel)
        self.tls_proxy = self._serve("tls-proxy", _Tunnel, usual)
        self.socks = self._serve("socks", _Socks)

    def forget(self):
        self.requests, self.tunnels, self.refused, self.spent_refresh_tokens = [], {}, set(), []

    def _tls(self, *names):
        certificate, file = Certificate("server", self.authority, names), self._directory / "server.pem"
        file.write_text(certificate.pem + certificate.key)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        context.load_verify_locations(cadata=self.authority.pem)
        context.verify_mode = ssl.CERT_OPTIONAL
        context.sni_callback = lambda connection, name, _: setattr(connection, "asked_for", name)
        return context

    def _serve(self, *arguments):
        server = self.enter_context(_Server(self, *arguments))
        self.callback(server.shutdown)
        return server
