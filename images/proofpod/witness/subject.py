"""One run of the subject, through the launcher. No read or write here ever waits on the subject's good will."""

import fcntl
import json
import os
import select
import socket
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from proofpod.common.errors import SandboxError
from proofpod.model import layout
from proofpod.model.effects import Effect
from proofpod.model.pod import Limits
from proofpod.model.wire import Process
from proofpod.witness.trace import TraceParser

_CHUNK = 1 << 16
# The largest pipe that the launcher makes. One read of this size empties it.
_PIPE_BYTES = 1 << 20
_STDERR_BYTES = 1 << 16
_LAUNCHER_SECONDS = 60
# The tracer writes line by line. Waking for each costs more than reading it, so its pipe is emptied this often.
_TRACE_SECONDS = 0.01


@dataclass(frozen=True)
class Ending:
    """With neither an exit code nor a limit, the witness ended it."""

    exit_code: int | None = None
    limit: str = ""
    tracer_died: bool = False
    spawned: bool = True


class SubjectProcess:
    def __init__(self, process: Process, limits: Limits, *, fresh: bool = False, blind: bool = False) -> None:
        self.ending: Ending | None = None
        self.stdout = bytearray()
        self._limits = limits
        self._trace = TraceParser()
        self._trace_is_due = 0.0
        self._stderr = bytearray()
        self._unsent = bytearray()
        self._last_written = 0
        # Whether it ended with none of the last message read.
        self.left_unread = False
        self._output_bytes = 0
        self._lost: list[str] = []
        self._answers = bytearray()
        self._control = _connect()
        request = {**process.model_dump(), **limits.model_dump(), "fresh": fresh}
        self._control.sendall(json.dumps(request).encode() + b"\n")
        descriptors = socket.recv_fds(self._control, 1, 4)[1]
        if len(descriptors) != 4:
            raise SandboxError("The launcher did not hand over the subject's streams.")
        for descriptor in descriptors:
            os.set_blocking(descriptor, False)
            os.set_inheritable(descriptor, False)
        stdin, stdout, stderr, self._trace_pipe = descriptors
        self._stdin: int | None = stdin
        self._blind = blind
        self._readers: dict[int, Callable[[bytes], None]] = {
            stdout: self._on_stdout,
            stderr: self._on_stderr,
            self._trace_pipe: self._on_trace,
        }

    def write(self, data: bytes) -> None:
        # What waits for a subject that does not read is bounded too.
        if self._stdin is not None and len(self._unsent) <= self._limits.output_bytes:
            self._unsent += data
            self._last_written = len(data)
            self._flush()

    def close_input(self) -> None:
        if self._stdin is not None:
            os.close(self._stdin)
            self._stdin = None
            self._unsent.clear()

    def wait(self, deadline: float, wake: int | None = None) -> bool:
        """Takes in what happens next; `wake` ends the wait. False once the subject has ended or the time is up."""
        left = deadline - time.monotonic()
        if self.ending or left <= 0:
            return False
        self._pump(left, wake)
        if self._output_bytes > self._limits.output_bytes:
            self.stop(limit="output")
        return True

    def has_ended(self) -> bool:
        if not self.ending:
            self._pump(0)
        return self.ending is not None

    def settle(self) -> None:
        """Takes in all that has happened so far, and has the launcher check the limits."""
        if not self.ending:
            self._answers.clear()
            with suppress(ConnectionError):
                self._control.sendall(b"?")
            self._await_launcher(lambda: bool(self._answers))
            self._read_all()

    def stop(self, limit: str = "") -> None:
        """Returns once no process of the subject's is left."""
        if not self.ending:
            with suppress(OSError):
                self._control.shutdown(socket.SHUT_WR)
            self._await_launcher(lambda: False)
        if limit:
            self.ending = Ending(limit=limit)

    def collect(self) -> tuple[list[Effect], list[str], bytes]:
        """Effects, reasons why some may be missing, and standard error, since the last time."""
        effects, lost = self._trace.collect()
        result = effects, lost + self._lost, bytes(self._stderr)
        self._lost, self._output_bytes = [], 0
        self._stderr.clear()
        return result

    def _await_launcher(self, answered: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _LAUNCHER_SECONDS
        while not (self.ending or answered()):
            if time.monotonic() > deadline:
                raise SandboxError("The launcher does not answer.")
            self._pump(1)

    def _pump(self, seconds: float, wake: int | None = None) -> None:
        poll = select.poll()
        if wake is not None:
            poll.register(wake, select.POLLIN)
        for descriptor in {*self._readers, self._control.fileno()} - {self._trace_pipe}:
            poll.register(descriptor, select.POLLIN)
        if self._unsent and self._stdin is not None:
            poll.register(self._stdin, select.POLLOUT)
        ready = {descriptor for descriptor, _ in poll.poll(min(seconds, _TRACE_SECONDS) * 1000)}
        if time.monotonic() >= self._trace_is_due and self._trace_pipe in self._readers:
            self._trace_is_due = time.monotonic() + _TRACE_SECONDS
            self._read(self._trace_pipe, _PIPE_BYTES)
        for descriptor in ready & self._readers.keys():
            self._read(descriptor, _CHUNK)
        if self._stdin in ready:
            self._flush()
        if self._control.fileno() in ready:
            self._hear_launcher()

    def _read(self, descriptor: int, size: int) -> None:
        with suppress(BlockingIOError):
            if data := os.read(descriptor, size):
                self._readers[descriptor](data)
            else:
                del self._readers[descriptor]
                os.close(descriptor)

    def _read_all(self) -> None:
        for descriptor in select.select(list(self._readers), [], [], 0)[0]:
            self._read(descriptor, _PIPE_BYTES)

    def _flush(self) -> None:
        assert self._stdin is not None
        try:
            del self._unsent[: os.write(self._stdin, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._note_unread()
            self.close_input()

    def _note_unread(self) -> None:
        if self._stdin is not None:
            in_the_pipe = int.from_bytes(fcntl.ioctl(self._stdin, termios.FIONREAD, bytes(4)), sys.byteorder)
            self.left_unread = in_the_pipe + len(self._unsent) >= self._last_written > 0

    def _hear_launcher(self) -> None:
        data = self._control.recv(_CHUNK)
        if not data:
            raise SandboxError("The launcher has ended.")
        self._answers += data
        if self._answers.endswith(b"}\n"):
            self._finish(Ending(**json.loads(self._answers)))

    def _finish(self, ending: Ending) -> None:
        self.ending = ending
        self._read_all()
        self._note_unread()
        self.close_input()
        self._control.close()
        while self._readers:
            os.close(self._readers.popitem()[0])
        if ending.tracer_died:
            self._lost.append("The tracer died.")
        elif ending.exit_code is not None and ending.spawned and not (self._trace.confined or self._blind):
            raise SandboxError(f"The subject's sandbox did not start: {self._stderr.decode(errors='replace')[-1000:]}")

    def _on_stdout(self, data: bytes) -> None:
        self._output_bytes += len(data)
        self.stdout += data

    def _on_stderr(self, data: bytes) -> None:
        self._output_bytes += len(data)
        self._stderr += data
        del self._stderr[_STDERR_BYTES // 2 : -_STDERR_BYTES // 2]

    def _on_trace(self, data: bytes) -> None:
        if not self._blind:
            self._trace.feed(data)


def _connect() -> socket.socket:
    deadline = time.monotonic() + _LAUNCHER_SECONDS
    while True:
        connection = socket.socket(socket.AF_UNIX)
        if connection.connect_ex(layout.LAUNCHER_SOCKET) == 0:
            return connection
        connection.close()
        if time.monotonic() > deadline:
            raise SandboxError("The launcher did not start.")
        time.sleep(0.01)
