"""Where the subject listens, as the kernel tells it."""

import ipaddress
import socket
import struct
from contextlib import suppress
from pathlib import Path

from proofpod.witness.seal import direct_socket

_LISTEN = "0A"
_CONNECT_SECONDS = 5


def bound_addresses(port: int) -> list[str]:
    found = set()
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError):
            for row in Path("/proc/net", table).read_text().splitlines()[1:]:
                _, local, _, state = row.split()[:4]
                if state == _LISTEN and local.endswith(f":{port:04X}"):
                    found.add(_address(local.partition(":")[0]))
    return sorted(found)


def _address(digits: str) -> str:
    """The kernel prints each 32-bit word in the machine's byte order."""
    words = (struct.pack("I", int(digits[start : start + 8], 16)) for start in range(0, len(digits), 8))
    address = ipaddress.ip_address(b"".join(words))
    return str(getattr(address, "ipv4_mapped", None) or address)


def connect(scheme: str, host: str, port: int, address: str) -> socket.socket:
    """A connection to a bound address, past the redirect."""
    connection = direct_socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        connection.settimeout(_CONNECT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.connect(({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address), port))
    except OSError:
        connection.close()
        raise
    if scheme == "http":
        return connection
    import ssl

    # Nothing but the subject can be at the other end, and nobody has vouched for its certificate.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context.wrap_socket(connection, server_hostname=host)
