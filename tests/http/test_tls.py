import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from proofpod.model.errors import SubjectUnavailableError
from proofpod.probing import Destination, sender
from tests.support.endpoint import TOKENS, endpoint
from tests.support.probes import failures, probe, statuses


def self_signed():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=fixture")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + private


def as_if_remote(host, port):
    return Destination(["127.0.0.1"], remote=True)


def test_tls_passes_only_with_a_trusted_certificate(tmp_path, monkeypatch):
    (pem := tmp_path / "server.pem").write_bytes(self_signed())
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    serving.load_cert_chain(pem)
    trusting.load_verify_locations(pem)
    with endpoint("token") as server:
        server.get_request = lambda: (serving.wrap_socket(server.socket.accept()[0], server_side=True), ("", 0))
        url = server.url.replace("http:", "https:")
        with pytest.raises(SubjectUnavailableError, match="certificate"):
            probe(url, as_if_remote, tokens=TOKENS)
        assert server.requests == []
        monkeypatch.setattr(sender, "_trust", lambda: trusting)
        report = probe(url, as_if_remote, tokens=TOKENS)
    assert (statuses(report, "http.tls", "http.bind"), failures(report)) == ({"PASS"}, set())
