"""An HTTP server on loopback, in this process, whose behaviour is chosen by words."""

import ipaddress
import json
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from tempfile import NamedTemporaryFile
from urllib.parse import parse_qsl, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def has(self, *words):
        return not self.server.faults.isdisjoint(words)

    def answer(self, status, body="", **headers):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        if self.has("cors", "reflect"):
            headers["access_control_allow_origin"] = "*" if self.has("cors") else self.headers.get("origin", "")
        if self.has("cookies"):
            headers["access_control_allow_credentials"] = "true"
        for name, value in {"content_type": "application/json", "content_length": len(data), **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def receive(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append((self.command, self.path, self.headers, body[:1000]))
        if url.path in self.server.pages:
            status, page, headers = self.server.pages[url.path]
            return self.answer(status, page, **headers)
        return self.serve(url.path, body)

    do_GET = do_POST = do_DELETE = do_OPTIONS = receive


class Server(ThreadingHTTPServer):
    """With the word "tls" it has a certificate that `tls_contexts` trusts."""

    def __init__(self, handler, faults):
        super().__init__(("127.0.0.1", 0), handler)
        self.faults, self.requests, self.pages = set(faults), [], {}
        self.origin = f"{'https' if 'tls' in faults else 'http'}://127.0.0.1:{self.server_port}"
        if "tls" in faults:
            self.socket = tls_contexts()[0].wrap_socket(self.socket, server_side=True)

    def process_request_thread(self, *connection):
        with suppress(ConnectionError, ssl.SSLError):
            super().process_request_thread(*connection)


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@cache
def tls_contexts():
    """One that serves a self-signed certificate, and one that trusts it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=fixture")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with NamedTemporaryFile(buffering=0) as file:
        file.write(certificate.public_bytes(pem) + private)
        serving.load_cert_chain(file.name)
        trusting.load_verify_locations(file.name)
    return serving, trusting
