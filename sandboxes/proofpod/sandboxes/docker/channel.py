"""A program's streams over the engine's connection: each frame is a stream's number, a length and the bytes."""

import socket
import struct
import time
from contextlib import suppress

import docker

from proofpod.sandboxes.containers.channel import SEND_SECONDS, Channel

_HEADER = struct.Struct(">B3xI")
_EXIT_SECONDS = 10


class DockerChannel(Channel):
    def __init__(self, api: docker.APIClient, container: str, argv: list[str]) -> None:
        super().__init__()
        self._api = api
        self._id = api.exec_create(container, argv, stdin=True)["Id"]
        self._connection = api.exec_start(self._id, socket=True)
        # Over a unix socket the library gives a read-only wrapper.
        self._socket: socket.socket = getattr(self._connection, "_sock", self._connection)
        self._buffer = bytearray()

    def send(self, data: bytes) -> None:
        self._socket.settimeout(SEND_SECONDS)
        self._socket.sendall(data)

    def _frame(self, seconds: float) -> tuple[int, bytes] | None:
        self._socket.settimeout(seconds)
        if not self._fill(_HEADER.size):
            return None
        stream, length = _HEADER.unpack_from(self._buffer)
        if not self._fill(end := _HEADER.size + length):
            return None
        data = bytes(self._buffer[_HEADER.size : end])
        del self._buffer[:end]
        return stream, data

    def _fill(self, size: int) -> bool:
        while len(self._buffer) < size:
            if not (data := self._socket.recv(1 << 16)):
                return False
            self._buffer += data
        return True

    def exit_code(self) -> int | None:
        deadline = time.monotonic() + _EXIT_SECONDS
        while (state := self._api.exec_inspect(self._id))["Running"]:
            if time.monotonic() > deadline:
                return None
            time.sleep(0.01)
        code: int | None = state["ExitCode"]
        return code

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        # The response must go first: it flushes the connection as it closes.
        with suppress(AttributeError, OSError):
            self._connection._response.close()
        self._connection.close()
