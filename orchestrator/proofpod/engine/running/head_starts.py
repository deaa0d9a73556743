"""Starts the worlds' servers while exploring still goes on, on the cores that it leaves idle."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from proofpod.engine.running.recording import Staging
from proofpod.engine.running.session import PodSession
from proofpod.model.plan import Persona

_Begun = Future[tuple[ExitStack, PodSession]]


class HeadStarts:
    """For stages that run in one process. Close it after the last: a pod ends with the thread that opened it."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - 1))
        self._staging: Staging | None = None
        self._begun: dict[Persona, _Begun] = {}

    def begin(self, staging: Staging, personas: Sequence[Persona]) -> None:
        if staging != self._staging:
            self._discard()
            self._staging = staging
            self._begun = {persona: self._threads.submit(_start, staging, persona) for persona in personas}

    @contextmanager
    def session(self, staging: Staging, persona: Persona) -> Iterator[PodSession]:
        """One that is waiting, if the plan came out as was expected. Otherwise a new one."""
        begun = self._begun.pop(persona, None) if staging == self._staging else None
        if begun is None or begun.cancel() or begun.exception():
            with staging.open() as session:
                yield session
            return
        pod, session = begun.result()
        with pod:
            yield session

    def close(self) -> None:
        self._discard()
        self._threads.shutdown()

    def _discard(self) -> None:
        unused, self._begun = self._begun, {}
        for begun in unused.values():
            if not begun.cancel():
                begun.add_done_callback(_end)


def _end(begun: _Begun) -> None:
    if not begun.exception():
        begun.result()[0].close()


def _start(staging: Staging, persona: Persona) -> tuple[ExitStack, PodSession]:
    with ExitStack() as pod:
        session = pod.enter_context(staging.open())
        session.start_ahead(persona)
        return pod.pop_all(), session
