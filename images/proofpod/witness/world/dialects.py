"""The clients' side of the PostgreSQL and MySQL protocols, as far as the proxy needs it.

Both refuse encryption, which would hide statements, and every user but the subject's.
"""

import socket
from collections.abc import Iterator
from io import BufferedReader

from proofpod.model import layout
from proofpod.witness.world.proxy import read_exactly

_USER = layout.DATABASE_USER.encode()
_REFUSAL = b"only the user %s may connect, without TLS" % _USER

_CANCEL_REQUEST, _ENCRYPTION_REQUESTS = 80877102, (80877103, 80877104)

_CLIENT_COMPRESS, _CLIENT_PROTOCOL_41, _CLIENT_SSL = 1 << 5, 1 << 9, 1 << 11
_CLIENT_ZSTD, _CLIENT_QUERY_ATTRIBUTES = 1 << 26, 1 << 27
_COM_QUERY, _COM_CHANGE_USER, _COM_STMT_PREPARE = b"\x03", b"\x11", b"\x16"
_LONGEST_PACKET = 0xFFFFFF


def postgres(source: BufferedReader, client: socket.socket) -> Iterator[tuple[bytes, bytes | None]]:
    while int.from_bytes((start := _postgres_body(source))[:4]) in _ENCRYPTION_REQUESTS:
        client.sendall(b"N")
    if int.from_bytes(start[:4]) == _CANCEL_REQUEST:
        yield _postgres_framed(start), None
        return
    words = start[4:].split(b"\0")
    parameters = {name: value for name, value in zip(words[::2], words[1::2], strict=False) if name}
    if start[:2] != b"\0\3" or parameters.get(b"user") != _USER:
        client.sendall(b"E" + _postgres_framed(b"SFATAL\0C28000\0M%s\0\0" % _REFUSAL))
        return
    # Written anew, so that the server cannot read another user out of it than we did.
    yield _postgres_framed(start[:4] + b"".join(b"%s\0%s\0" % pair for pair in parameters.items()) + b"\0"), None
    while kind := source.read(1):
        body = _postgres_body(source)
        text = {b"Q": body, b"P": body.partition(b"\0")[2]}.get(kind)
        yield kind + _postgres_framed(body), None if text is None else text.partition(b"\0")[0]


def _postgres_body(source: BufferedReader) -> bytes:
    return read_exactly(source, int.from_bytes(read_exactly(source, 4)) - 4)


def _postgres_framed(body: bytes) -> bytes:
    return (len(body) + 4).to_bytes(4) + body


def mysql(source: BufferedReader, client: socket.socket) -> Iterator[tuple[bytes, bytes | None]]:
    header, body = _mysql_packet(source)
    abilities = int.from_bytes(body[:4], "little")
    framing = abilities & (_CLIENT_PROTOCOL_41 | _CLIENT_SSL | _CLIENT_COMPRESS | _CLIENT_ZSTD)
    if framing != _CLIENT_PROTOCOL_41 or not body[32:].startswith(_USER + b"\0"):
        client.sendall(_mysql_refusal(header))
        return
    yield header + body, None
    while True:
        continues = len(body) == _LONGEST_PACKET
        header, body = _mysql_packet(source)
        command = body[:1] if header[3] == 0 and not continues else b""
        if command == _COM_CHANGE_USER and not body[1:].startswith(_USER + b"\0"):
            client.sendall(_mysql_refusal(header))
            return
        sql = body[1:] if command in (_COM_QUERY, _COM_STMT_PREPARE) else None
        if sql and command == _COM_QUERY and abilities & _CLIENT_QUERY_ATTRIBUTES:
            sql = sql.removeprefix(b"\0\1")
        yield header + body, sql


def _mysql_packet(source: BufferedReader) -> tuple[bytes, bytes]:
    header = read_exactly(source, 4)
    return header, read_exactly(source, int.from_bytes(header[:3], "little"))


def _mysql_refusal(header: bytes) -> bytes:
    body = b"\xff" + (1045).to_bytes(2, "little") + b"#28000" + _REFUSAL
    return len(body).to_bytes(3, "little") + bytes([(header[3] + 1) % 256]) + body
