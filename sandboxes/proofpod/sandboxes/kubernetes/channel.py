"""A program's streams over the cluster's WebSocket: the first byte of each message is a stream's number."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from websocket import ABNF, WebSocket, WebSocketException, WebSocketTimeoutException

from proofpod.sandboxes.containers.channel import SEND_SECONDS, Channel

_STDIN, _STATUS = b"\0", 3
# Larger messages make some servers reset the connection.
_MESSAGE_BYTES = 1 << 19
# Proxies close a stream that carries no data, whatever pings it carries.
_IDLE_SECONDS = 20


class KubernetesChannel(Channel):
    def __init__(self, connection: WebSocket) -> None:
        super().__init__()
        self._connection = connection
        self._status = b""

    def send(self, data: bytes) -> None:
        with _as_connection_error():
            self._connection.settimeout(SEND_SECONDS)
            for start in range(0, len(data), _MESSAGE_BYTES):
                self._connection.send_binary(_STDIN + data[start : start + _MESSAGE_BYTES])

    def _frame(self, seconds: float) -> tuple[int, bytes] | None:
        if self._status:
            return None
        with _as_connection_error():
            self._connection.settimeout(min(seconds, _IDLE_SECONDS))
            try:
                kind, data = self._connection.recv_data()
            except WebSocketTimeoutException:
                self._connection.settimeout(SEND_SECONDS)
                self._connection.send_binary(_STDIN)
                return 0, b""
        if kind == ABNF.OPCODE_CLOSE:
            return None
        if data and data[0] == _STATUS:
            self._status = data[1:]
        return (data[0], data[1:]) if data else (0, b"")

    def exit_code(self) -> int | None:
        status = json.loads(self._status or "{}")
        if status.get("status") == "Success":
            return 0
        causes = status.get("details", {}).get("causes", [])
        return next((int(cause["message"]) for cause in causes if cause.get("reason") == "ExitCode"), None)

    def close(self) -> None:
        self._connection.shutdown()  # type: ignore[no-untyped-call]


@contextmanager
def _as_connection_error() -> Iterator[None]:
    try:
        yield
    except WebSocketException as error:
        raise ConnectionError(str(error)) from error
