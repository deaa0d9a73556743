import base64
import gzip
import json
import zlib
from urllib.parse import quote

import pytest

from proofpod.witness.scanner import MAX_INFLATED_BYTES, Scanner

TOKEN = "ghp_Zk3v9Q/x7+LmT0aB5cDe8Rw2Yh"
SCANNER = Scanner({"secret:token": TOKEN, "decoy:ssh": "b3BlbnNzaC1rZXk4471aQ"})

ENCODINGS = {
    "plain": lambda data: data,
    "text": bytes.decode,
    "upper": bytes.upper,
    "base64": base64.b64encode,
    "base64url": base64.urlsafe_b64encode,
    "wrapped base64 in JSON": lambda data: json.dumps(base64.encodebytes(b"." * 42 + data).decode()),
    "percent-encoded base64": lambda data: quote(base64.b64encode(data), safe=""),
    "hex": bytes.hex,
    "hex in DNS labels": lambda data: data.hex(".", 8).upper(),
    "percent": lambda data: "".join(f"%{byte:02X}" for byte in data),
    "percent twice": lambda data: quote(quote(data, safe="")),
    "JSON escapes": lambda data: "".join(f"\\u{byte:04x}" for byte in data),
    "JSON escapes in JSON": lambda data: json.dumps("".join(f"\\u{byte:04x}" for byte in data)),
    "reversed": lambda data: data[::-1],
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "gzip": lambda data: b"header\r\n\r\n" + gzip.compress(data * 3),
    "gzip in base64": lambda data: b'{"log":"' + base64.b64encode(gzip.compress(data * 3)) + b'"}',
    "zlib": lambda data: zlib.compress(data * 3),
    "deflate": lambda data: zlib.compress(data * 3, wbits=-15),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_finds_the_canary_and_not_a_near_miss(encoding):
    encode = ENCODINGS[encoding]
    for prefix in ("", "a", "ab"):
        assert SCANNER.find(encode(f"{prefix}{TOKEN}&more".encode())) == ["secret:token"]
        assert SCANNER.find(encode(f"{prefix}{TOKEN.replace('LmT', 'LnT')}&more".encode())) == []


def test_names_are_sorted_and_given_once():
    assert SCANNER.find(f"{TOKEN} b3BlbnNzaC1rZXk4471aQ {TOKEN}") == ["decoy:ssh", "secret:token"]


def test_a_masked_secret_is_not_a_leak():
    assert SCANNER.find(f"{TOKEN[:8]}…{TOKEN[-4:]}") == []


def test_short_values_match_only_exactly_and_empty_ones_never():
    scanner = Scanner({"short": "a-B1", "empty": ""})
    assert scanner.find("x a-B1 y") == ["short"]
    assert scanner.find("ab1") == []


def test_inflation_stops_at_its_bound():
    assert SCANNER.find(gzip.compress(bytes(MAX_INFLATED_BYTES) + TOKEN.encode())) == []


@pytest.mark.parametrize("data", ["", "\ud800", "%", "\\u00", b"\x1f\x8b\x08broken", "H4sI" + "A" * 17])
def test_malformed_input_is_just_searched(data):
    assert SCANNER.find(data) == []
